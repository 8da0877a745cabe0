# Remakes the guide's figures by running the guide's own commands: make -C docs

RESAMP_DIR ?= $(abspath ../target/release)

figures:
	scratch=$$(mktemp -d) && ln -s $(abspath ../fixtures) $$scratch/fixtures && \
	awk '/^```/ { inside = $$0 == "```sh"; next } inside' guide.md > $$scratch/guide.sh && \
	(cd $$scratch && PATH="$(RESAMP_DIR):$$PATH" sh -e guide.sh > /dev/null) && \
	rm -f figures/*.svg && mv $$scratch/*.svg figures/ && rm -r $$scratch

.PHONY: figures
