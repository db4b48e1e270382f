#!/usr/bin/env bash
# The core's checks that `cargo test` cannot make.
#   checks.sh [codegen] [soak] [tsan]    all three by default
# tsan builds the standard library, from rust-src or else from the folder in $RUST_SRC.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}

fail() {
  echo "checks.sh: $*" >&2
  exit 1
}

# Fails unless exactly $2 lines of the code $1 match $3.
expect() {
  local found
  found=$(grep -cE "$3" <<<"$1" || true)
  [ "$found" = "$2" ] || fail "$4: $found lines match '$3', not $2"
}

codegen() {
  local folder=$target/codegen ir safepoint
  # Cargo would skip a build that is fresh, even if its IR is gone.
  cargo clean -q --release -p corogate-core --target-dir "$folder"
  cargo rustc -q --release -p corogate-core --lib --target-dir "$folder"
  rustc --edition 2024 --crate-type lib -Copt-level=3 -Ccodegen-units=1 --emit llvm-ir \
    --extern "corogate_core=$folder/release/libcorogate_core.rlib" \
    -o "$folder/probe.ll" core/examples/codegen.rs
  ir=$(cat "$folder/probe.ll")
  # The commit is the only sequentially consistent operation that the probes reach.
  expect "$ir" 1 'cmpxchg .* seq_cst seq_cst' "commit-sleep"
  safepoint=$(sed -n '/^define .*@probe_safepoint(/,/^}/p' <<<"$ir")
  expect "$safepoint" 1 'load atomic' "safepoint"
  expect "$safepoint" 0 '^ +(%[^ ]+ = )?(tail )?(cmpxchg|atomicrmw|fence|store|call|invoke) ' "safepoint"
  echo "codegen: commit-sleep is a seq_cst cmpxchg, and the safepoint is one atomic load"
}

soak() {
  cargo run -q --release -p corogate-core --example soak -- 20000 2000000
}

tsan() {
  local host source
  host=$(rustc --print host-tuple)
  source=$(rustc --print sysroot)/lib/rustlib/src/rust/library
  [ -d "$source" ] || source=${RUST_SRC:-}
  [ -d "$source" ] || fail "tsan needs rust-src: install it, or set RUST_SRC to its library folder"
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source RUSTFLAGS=-Zsanitizer=thread \
    TSAN_OPTIONS=halt_on_error=1 cargo run -q -Zbuild-std --target "$host" \
    --target-dir "$target/tsan" -p corogate-core --example soak -- 3000 100000
}

[ $# -gt 0 ] || set -- codegen soak tsan
for check in "$@"; do
  case $check in
    codegen) codegen ;;
    soak) soak ;;
    tsan) tsan ;;
    *) fail "unknown check '$check'; choose from codegen, soak and tsan" ;;
  esac
done
