name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    name: ${{ matrix.parts }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # Together, what `.ci/run` does with no argument. Parts of one job share a build.
        parts: [lint, test, check package, core, viewer]
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/rust
        with:
          cache-key: ${{ matrix.parts }}
      - if: matrix.parts == 'lint'
        uses: mamba-org/setup-micromamba@v3
      - run: bash .ci/run ${{ matrix.parts }}
      - name: Keep the counterexamples
        if: failure() && contains(matrix.parts, 'check')
        uses: actions/upload-artifact@v7
        with:
          name: counterexamples
          overwrite: true
          path: corogate-out/
          if-no-files-found: ignore
