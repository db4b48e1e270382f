#!/usr/bin/env bash
# Runs one libFuzzer target, or each in turn, on stable Rust.
set -euo pipefail
cd "$(dirname "$0")"

usage() {
  echo "error: $1" >&2
  echo "usage: fuzz/run.sh [TARGET|all] [SECONDS]; the targets are: ${targets[*]}" >&2
  exit 2
}

targets=()
for source in fuzz_targets/*.rs; do
  targets+=("$(basename "$source" .rs)")
done

wanted=${1:-all}
seconds=${2:-10}
# libFuzzer takes 0 to mean for ever.
[[ $seconds =~ ^[1-9][0-9]{0,7}$ ]] || usage "SECONDS must be a whole number from 1, not '$seconds'"
if [[ $wanted != all ]]; then
  [[ -f fuzz_targets/$wanted.rs ]] || usage "there is no target '$wanted'"
  targets=("$wanted")
fi

cargo fuzz --version >/dev/null 2>&1 || cargo install cargo-fuzz --version '^0.13' --locked --debug

for target in "${targets[@]}"; do
  # New inputs go to the first folder, so the committed seeds stay as they are.
  folders=("corpus/$target")
  if [[ -d seeds/$target ]]; then folders+=("seeds/$target"); fi
  mkdir -p "corpus/$target"
  echo "fuzzing $target for $seconds s"
  # Sanitizers need nightly. Debug assertions and overflow checks are on.
  cargo fuzz run --fuzz-dir . --sanitizer none --codegen-units 16 "$target" "${folders[@]}" -- \
    -max_total_time="$seconds" -max_len=4096 -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1
done
