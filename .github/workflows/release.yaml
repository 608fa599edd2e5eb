# A tag vVERSION gives a draft release with a binary for Linux and one for macOS.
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
        runner: [ubuntu-24.04, macos-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - run: cargo build --locked --release
      - name: The binary has the tag's version, and its scenarios pass the check
        run: |
          test "$(target/release/labrig --version)" = "labrig ${GITHUB_REF_NAME#v}"
          target/release/labrig check
      - name: The sandbox says that it needs Linux
        if: runner.os == 'macOS'
        run: target/release/labrig sandbox up 2>&1 | grep Linux
      - name: Pack
        run: |
          name=labrig-$GITHUB_REF_NAME-$(rustc --print host-tuple)
          mkdir -p "dist/$name/completions"
          cp target/release/labrig LICENSE README.md docs/labrig.d.rhai "dist/$name"
          for shell in bash zsh fish; do
            target/release/labrig completions "$shell" >"dist/$name/completions/labrig.$shell"
          done
          tar -C dist -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: "${{ matrix.runner }}", path: dist/*.tar.gz, if-no-files-found: error}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {merge-multiple: true}
      - run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
