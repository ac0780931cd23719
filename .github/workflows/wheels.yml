# Builds the wheels of each release, tests them on every version of Python, and attaches them to the release.
name: Wheels

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/wheel 3.10 3.11 abi3
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl

  test:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: test
          create-args: >-
            python=${{ matrix.python }} pip numpy ml_dtypes pytest markdown-it-py "pytorch-cpu>=2.11" cuda-nvcc
      - run: pip install --no-index --find-links dist warpsmith
      - run: python -m pytest --noconftest tests/package
      - run: python -m pytest tests/numpy/test_{fuse,large_arrays}.py

  attach:
    if: github.event_name == 'release'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheels
      - run: gh release upload "$GITHUB_REF_NAME" ./*.whl --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
