#!/bin/sh
# Changes the core in every small way, and fails if the suite misses one; see docs/mutants.md.
exec python3 -B "$(dirname "$0")/run.py" "$@"
