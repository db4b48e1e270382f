#!/usr/bin/env bash
# Plants every fault on every engine. Rewrites the traces in this folder and the table in
# docs/faults.md. COROGATE names a binary to use in place of a fresh release build.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -n ${COROGATE:-} ]]; then
  corogate=("$COROGATE")
else
  corogate=(cargo run --quiet --release -p corogate --)
fi

TABLE=$("${corogate[@]}" faults --matrix --out traces/faults | grep '^|')
export TABLE

page=$(awk '
  /^\| fault / { print ENVIRON["TABLE"]; in_table = 1 }
  !/^\|/ { in_table = 0 }
  !in_table
' docs/faults.md)
printf '%s\n' "$page" > docs/faults.md
printf '%s\n' "$TABLE"
