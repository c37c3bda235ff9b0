name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.job }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: debian:bookworm
      # The crash tests need killed servers to be reaped.
      options: --init
    strategy:
      fail-fast: false
      matrix:
        job: [lint, "15", "16", "17", "18", sanitize, cassert, packages]
    steps:
      - name: Install what the actions need
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          # The upgrade test builds the previous release from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - run: bash .ci/run ${{ matrix.job }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ matrix.job }}
          path: build/output
