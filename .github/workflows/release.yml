name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, name: linux-x86_64 }
          - { os: ubuntu-24.04-arm, name: linux-aarch64 }
          - { os: macos-latest, name: macos-aarch64 }
          - { os: windows-latest, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      PACKAGE: resamp-${{ github.ref_name }}-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install stable --no-self-update && rustup default stable
      - run: cargo install --locked --no-track --path . --root "$PACKAGE"
      - name: Run the main job, and pack
        run: |
          "$PACKAGE/bin/resamp" cv fixtures/auto.csv -y mpg -x horsepower
          cp -r man README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT "$PACKAGE"
          tar -czf "$PACKAGE.tar.gz" "$PACKAGE"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: resamp-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." resamp-*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
