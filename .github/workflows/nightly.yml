name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # What takes too long for every change.
  slow:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        part: [spin, planted, fuzz, install, ports, soak, loom-builds, loom-aarch64, loom-suites]
    env:
      COROGATE_RUSTUP: 1
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/rust
        with:
          cache-key: ${{ matrix.part }}
      - run: bash .ci/run ${{ matrix.part }}
      - name: Keep the inputs that failed
        if: failure() && matrix.part == 'fuzz'
        uses: actions/upload-artifact@v7
        with:
          name: fuzz-artifacts
          overwrite: true
          path: fuzz/artifacts/

  # One binary for all shards, because `report` refuses to merge different versions of the code.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/rust
      - run: cargo build --release --locked -p corogate
      - uses: actions/upload-artifact@v7
        with:
          name: corogate
          path: target/release/corogate

  shard:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: corogate
      # The limits are below the runner's, so that a shard always leaves its results.
      # Each run starts 1000 seeds further on, and so tries new schedules.
      - name: Check
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          chmod +x corogate
          ./corogate check --profile deep --shard "$SHARD/$SHARDS" --seed "${GITHUB_RUN_NUMBER}000" \
            --max-time 6600 --max-memory 6000 --json > "shard-$SHARD.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          overwrite: true
          path: |
            shard-*.json
            corogate-out/

  report:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: corogate
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Merge the shards
        run: |
          chmod +x corogate
          ./corogate report shard-*.json --junit junit.xml
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          overwrite: true
          path: |
            junit.xml
            corogate-out/
