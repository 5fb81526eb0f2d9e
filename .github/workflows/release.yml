name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    strategy:
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: tests/run "unit sandbox"
      - run: |
          cmake --preset release
          cmake --build build/release --target package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: build/release/cordon[-_][0-9]*

  publish:
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Add the source and the Homebrew formula, and draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          source=cordon-${GITHUB_REF_NAME#v}.tar.gz
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          git archive --prefix=cordon/ --output="dist/$source" HEAD
          sed -e "s|@HOMEPAGE@|$home|" -e "s|@URL@|$home/releases/download/$GITHUB_REF_NAME/$source|" \
            -e "s|@SHA256@|$(sha256sum <"dist/$source" | cut -d ' ' -f 1)|" packaging/homebrew/cordon.rb.in >dist/cordon.rb
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
