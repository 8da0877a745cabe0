# A pipeline: choose a model, bootstrap a statistic, and score an outside program on written folds.
# Run it with `make -j`.

DATA := ../fixtures/auto.csv
FOLDS := 1 2 3 4 5

all: out/selected.csv out/interval.json out/tree.csv

out/selected.csv: $(DATA)
	resamp select $< -y mpg -m linear,lasso,knn --nested --out-dir out --plot out/curve.svg

out/interval.json: $(DATA)
	mkdir -p out
	resamp bootstrap $< --stat 'cor(mpg,weight)' -o $@

out/folds/written: $(DATA)
	resamp split $< -y mpg -k $(words $(FOLDS)) --out-dir out/folds
	touch $@

# Any program can take over from here. This one prints each test row's error.
out/folds/%-errors.txt: out/folds/written
	Rscript -e 'read <- function(part) read.csv(sprintf("out/folds/$*-%s.csv", part))' \
	  -e 'fit <- rpart::rpart(mpg ~ weight + year, read("train")); test <- read("test")' \
	  -e 'writeLines(format(test$$mpg - predict(fit, test)))' > $@

out/tree.csv: $(FOLDS:%=out/folds/fold%-errors.txt)
	(echo error; cat $^) | resamp bootstrap --stat 'mse=mean(error^2)' -o $@

.PHONY: all
.DELETE_ON_ERROR:
