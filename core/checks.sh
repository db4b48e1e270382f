#!/usr/bin/env bash
# The core's checks that `cargo test` cannot make.
#   checks.sh [codegen] [soak] [tsan] [asan]    all four by default
#   checks.sh endurance                         the full soak
#   checks.sh planted                           tsan must report two weakened orderings
# tsan and planted build the standard library; see ports/rust-src.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# shellcheck source=core/ports/tools.sh
source core/ports/tools.sh

# Fails unless exactly $2 lines of the code $1 match $3.
expect() {
  local found
  found=$(grep -cE "$3" <<<"$1" || true)
  [ "$found" = "$2" ] || fail "$4: $found lines match '$3', not $2"
}

check_codegen() {
  local folder=$target/codegen ir safepoint
  # Cargo would skip a build that is fresh, even if its IR is gone.
  cargo clean -q --release -p corogate-core --target-dir "$folder"
  cargo rustc -q --release -p corogate-core --lib --target-dir "$folder"
  rustc --edition 2024 --crate-type lib -Copt-level=3 -Ccodegen-units=1 --emit llvm-ir \
    --extern "corogate_core=$folder/release/libcorogate_core.rlib" \
    -o "$folder/probe.ll" core/examples/codegen.rs
  # These two calls are hints to the optimiser, and become no instruction.
  ir=$(grep -vE '@llvm\.(assume|experimental\.noalias)' "$folder/probe.ll")
  # The probes reach no other such operation than the commit, without and with the stop flag.
  expect "$ir" 2 'cmpxchg .* seq_cst seq_cst' "commit-sleep"
  safepoint=$(sed -n '/^define .*@probe_safepoint(/,/^}/p' <<<"$ir")
  expect "$safepoint" 1 'load atomic' "safepoint"
  expect "$safepoint" 0 '^ +(%[^ ]+ = )?(tail )?(cmpxchg|atomicrmw|fence|store|call|invoke) ' "safepoint"
  echo "codegen: commit-sleep is a seq_cst cmpxchg, and the safepoint is one atomic load"
}

check_soak() {
  cargo run -q --release -p corogate-core --example soak -- 20000 2000000
}

check_endurance() {
  cargo run -q --release -p corogate-core --example soak
}

soak_under_tsan() {
  RUSTFLAGS=-Zsanitizer=thread TSAN_OPTIONS=halt_on_error=1 \
    cargo run -q -Zbuild-std --target "$(rustc --print host-tuple)" \
    --target-dir "$target/tsan" -p corogate-core --example soak -- 3000 100000
}

# futures_under SANITIZER OPTION...: the tests of the futures layer, less one that only takes time
# and one that leaks a panic's payload on purpose.
futures_under() {
  RUSTFLAGS=-Zsanitizer=$1 TSAN_OPTIONS=halt_on_error=1 \
    cargo test -q "${@:2}" --target "$(rustc --print host-tuple)" \
    -p corogate-core --test futures -- --skip a_million --skip unfinished_tasks
}

# reports_relaxed FILE SITE: in a copy where that Release is Relaxed, the sanitizer sees a race.
reports_relaxed() {
  local copy=$target/tsan/planted said
  rm -rf "$copy" && mkdir -p "$copy"
  tar -c --exclude target Cargo.* core models traces | tar -xm -C "$copy"
  sed -i "s/\"$2\", Release/\"$2\", Relaxed/" "$copy/core/src/$1"
  ! cmp -s "core/src/$1" "$copy/core/src/$1" || fail "$1 has no Release at $2"
  said=$(cd "$copy" && soak_under_tsan 2>&1) || true
  grep -q 'ThreadSanitizer: data race' <<<"$said" || fail "a Relaxed $2 was not reported: $said"
  echo "tsan: a planted Relaxed $2 is reported"
}

check_tsan() {
  # shellcheck source=core/ports/rust-src.sh
  source core/ports/rust-src.sh
  soak_under_tsan
  futures_under thread -Zbuild-std --target-dir "$target/tsan"
}

check_planted() {
  # shellcheck source=core/ports/rust-src.sh
  source core/ports/rust-src.sh
  reports_relaxed mailbox.rs posted.push
  reports_relaxed admission.rs admission.leave
}

# Unoptimised, because the tests run for a small part of the time that optimising would take.
check_asan() {
  RUSTC_BOOTSTRAP=1 futures_under address --target-dir "$target/asan" --config profile.dev.opt-level=0
}

(($#)) || set -- codegen soak tsan asan
for check; do
  declare -F "check_$check" >/dev/null ||
    fail "there is no check '$check'; choose from: codegen soak tsan asan endurance planted"
done
need_host_linker
for check; do
  # In a subshell, so that one check's variables do not reach the next.
  ("check_$check")
done
