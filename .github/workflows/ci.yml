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
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
      - name: Keep the counterexamples
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: counterexamples
          path: corogate-out/
          if-no-files-found: ignore
