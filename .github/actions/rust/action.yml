name: Rust
description: Installs the toolchain, and restores the dependencies that this job has built before

inputs:
  cache-key:
    description: Tells the jobs of one matrix apart
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt,rust-src
        rustup default 1.95
    - uses: Swatinem/rust-cache@v2.9.2
      with:
        key: ${{ inputs.cache-key }}
        cache-on-failure: true
