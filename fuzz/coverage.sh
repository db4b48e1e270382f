#!/usr/bin/env bash
# Measures which lines of the core's protocol code the committed seeds run, and fails under 95%.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=fuzz/common.sh
source common.sh

least_percent=95
# The layers above the protocol, and the texts of its errors.
not_protocol='^(backend/|dispatch/|futures/|notify[.]rs|token[.]rs|error[.]rs)'

(($# == 0)) || fail "usage: fuzz/coverage.sh"

# The tools must be of the same LLVM as rustc.
if [[ -z ${LLVM_COV:-} || -z ${LLVM_PROFDATA:-} ]]; then
  tools=$(rustc --print sysroot)/lib/rustlib/$host/bin
  [[ -x $tools/llvm-cov ]] || rustup component add llvm-tools ||
    fail "set LLVM_COV and LLVM_PROFDATA to the tools of $(rustc -vV | grep LLVM)"
  LLVM_COV=$tools/llvm-cov LLVM_PROFDATA=$tools/llvm-profdata
fi

# With --target, build scripts stay uninstrumented.
RUSTFLAGS='-C instrument-coverage' CARGO_PROFILE_DEV_DEBUG=false \
  cargo build --bins --target-dir target/coverage --target "$host"

objects=()
for target in "${targets[@]}"; do
  program=target/coverage/$host/debug/$target
  [[ -d seeds/$target ]] || fail "the target $target has no seeds"
  LLVM_PROFILE_FILE=$scratch/$target.profraw "$program" "seeds/$target"/* 2>"$scratch/log" ||
    { cat "$scratch/log" >&2 && exit 1; }
  objects+=(-object "$program")
done

core=$(cd ../core/src && pwd -P)
"$LLVM_PROFDATA" merge -sparse "$scratch"/*.profraw -o "$scratch/all.profdata"
mkdir -p coverage
"$LLVM_COV" export -format=lcov -instr-profile "$scratch/all.profdata" "${objects[@]}" \
  -sources "$core" >coverage/lcov.info

CORE=$core/ SKIP=$not_protocol awk -F '[:,]' -v least="$least_percent" '
  /^SF:/ { file = substr($0, length("SF:" ENVIRON["CORE"]) + 1); lines = ran = 0; missed = "" }
  /^DA:/ { lines++; if ($3 > 0) ran++; else missed = missed " " $2 }
  /^end_of_record/ && file !~ ENVIRON["SKIP"] {
    printf "%-24s %4d of %4d%s\n", file, ran, lines, missed ? "  not run:" missed : ""
    all_lines += lines; all_ran += ran
  }
  END {
    percent = all_lines ? 100 * all_ran / all_lines : 0
    printf "The seeds run %d of %d protocol lines: %.1f%%, of at least %d%%.\n", all_ran, all_lines, percent, least
    exit percent < least
  }' coverage/lcov.info
