#!/usr/bin/env bash
# Runs one libFuzzer target, or each in turn, on stable Rust.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=fuzz/common.sh
source common.sh

usage="usage: fuzz/run.sh [TARGET|all] [SECONDS]   fuzz for that long each (default: all 10)
targets: ${targets[*]}"

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  echo "$usage"
  exit
fi
(($# <= 2)) || fail "too many arguments"$'\n'"$usage"

select_target "${1:-all}"
seconds=${2:-10}
# libFuzzer takes 0 to mean for ever.
[[ $seconds =~ ^[1-9][0-9]{0,7}$ ]] ||
  fail "SECONDS must be a whole number from 1 to 99999999, not $(printf %q "$seconds")"

without_noise() {
  sed -e '/^#* Recommended dictionary/,/^#* End of recommended/d' -e '/^WARNING: Failed to find function/d'
}

build_targets
for target in "${targets[@]}"; do
  # New inputs go to the first folder, so the committed seeds stay as they are.
  folders=("corpus/$target")
  if [[ -d seeds/$target ]]; then folders+=("seeds/$target"); fi
  if [[ $target == seq ]]; then folders+=(../models/seq/tests/sequences); fi
  if [[ $target == scenario ]]; then folders+=(../traces/scenarios); fi
  mkdir -p "corpus/$target" "artifacts/$target"
  echo "fuzzing $target"
  "$built/$target" "${folders[@]}" -max_total_time="$seconds" -artifact_prefix="artifacts/$target/" \
    -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 2>&1 | without_noise || {
    echo "$target failed. Its input is in fuzz/artifacts/$target." >&2
    echo "To run it again: fuzz/$built/$target FILE" >&2
    exit 1
  }
done
