#!/usr/bin/env bash
# Replaces the seeds by a small set, out of the seeds and the local corpus, that reaches the same code.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=fuzz/common.sh
source common.sh

(($# <= 1)) || fail "usage: fuzz/minimise.sh [TARGET|all]"
select_target "${1:-all}"
build_targets
for target in "${targets[@]}"; do
  # A parser keeps its few whole files: a mutation soon finds its error paths, which take hundreds.
  if compgen -G "seeds/$target/*.*" >/dev/null; then
    echo "$target: its seeds are sample files, and stay"
    continue
  fi
  mkdir -p "$scratch/$target" "seeds/$target" "corpus/$target"
  "$built/$target" -set_cover_merge=1 -use_counters=0 "$scratch/$target" "seeds/$target" "corpus/$target" \
    2>"$scratch/log" || { cat "$scratch/log" >&2 && exit 1; }
  # The old seeds move to the corpus, so that none is lost.
  find "seeds/$target" -type f -exec mv {} "corpus/$target/" \;
  cp -R "$scratch/$target" seeds/
  echo "$target: $(find "seeds/$target" -type f | wc -l) seeds"
done
