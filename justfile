set positional-arguments

# List the recipes
help:
    @just --list --unsorted

# Run the model checks, such as `just check --profile deep`
check *OPTIONS:
    cargo run --release -- check "$@"

# Run the tests
test:
    cargo test --workspace

# Run CI, or these parts of it: lint test check core viewer package
ci *PARTS:
    .ci/run "$@"

# Run one libFuzzer target, or each in turn
fuzz TARGET="all" SECONDS="60":
    fuzz/run.sh "$1" "$2"

# Measure which lines of the protocol the fuzz seeds run
coverage:
    fuzz/coverage.sh

# Change the core's source in many small ways, and see each change caught
mutants *OPTIONS:
    models/mutants/run.sh "$@"

# Rewrite the kept trace of each fault, and their table in the docs
faults:
    traces/faults/update.sh

# Run the core on wasm, WASI, Cortex-M, FreeRTOS and three other Linux targets
ports *TARGETS:
    core/ports/run.sh "$@"

# Race real threads through a million closes and a hundred million wakes on each backend
soak:
    core/checks.sh endurance

# Run the loom tests of published crates on corogate-loom and on loom: four, these, or `all`
loom-suites *SUITES:
    models/loom/suites.sh "$@"

# Measure the checker and the core beside their peers
bench: bench-checker bench-core

# Measure the checker beside SPIN, loom and shuttle. Parts: verdicts spin stateless threads largest
bench-checker *PARTS:
    bash -c 'source core/ports/tools.sh && need spin spin && need_host_linker'
    cargo bench -p corogate --bench peers -- "$@"

# Measure the core beside tokio, embassy and async-executor
bench-core *ROWS:
    cargo bench --manifest-path core/bench/Cargo.toml -- "$@"
