name: release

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
          - { system: ubuntu-latest, name: linux-x86_64, options: --zig --compatibility manylinux_2_28 }
          - { system: ubuntu-24.04-arm, name: linux-aarch64, options: --zig --compatibility manylinux_2_28 }
          - { system: macos-latest, name: macos-aarch64, options: "" }
          # Windows gets the reviewer's build.
          - { system: windows-latest, name: windows-x86_64, options: --no-default-features }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal
      - run: pip install 'maturin[zig]'
      - run: maturin build --release --out dist ${{ matrix.options }}
      - name: Verify a bundle with the installed wheel
        run: |
          pip install dist/*.whl
          scoreproof verify fixtures/bundles/quiz.zip --trust fixtures/bundles/quiz.policy
      - name: Take the binary out of the wheel
        run: |
          python -m zipfile --extract dist/*.whl wheel
          chmod +x wheel/*.data/scripts/*
          cp LICENSE wheel/*.data/scripts
          tar czf "dist/scoreproof-${{ matrix.name }}.tar.gz" -C wheel/*.data/scripts .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- * >../SHA256SUMS && gh release create "$GITHUB_REF_NAME" --draft -- * ../SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
