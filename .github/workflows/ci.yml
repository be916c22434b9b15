# `scripts/check workflow` checks this file. It has not run on GitHub yet.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    # The code is formatted and linted with Debian 12's tools. This image of it has git, without
    # which the checkout would be no repository. Tests of killed processes need an init.
    container:
      image: buildpack-deps:bookworm-scm
      options: --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/tosa-assay/tidy
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - name: Let git use a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  wheels:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # pyproject.toml has the settings.
      - run: pipx run --spec cibuildwheel==4.4.0 cibuildwheel --archs ${{ matrix.arch }}
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.arch }}
          path: wheelhouse/*.whl
          if-no-files-found: error
