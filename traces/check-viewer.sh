#!/usr/bin/env bash
# Checks the HTML view: types, lint, and its behaviour in headless Chromium. Needs Node 20 and npm.
#
#   check-viewer.sh [TRACE]...                               check the samples, and these traces too
#   check-viewer.sh --screenshot TRACE OUT.png [light|dark]  save a picture of one trace's page
set -euo pipefail

fail() {
  echo "check-viewer.sh: $1" >&2
  exit 2
}

here=$(cd "$(dirname "$0")" && pwd)
work=${CARGO_TARGET_DIR:-$here/../target}/viewer
CHROMIUM=$(command -v chromium || command -v chromium-browser || command -v google-chrome) ||
  fail "chromium is not on PATH"
export CHROMIUM
command -v npm >/dev/null || fail "npm is not on PATH"

picture=
if [[ ${1:-} == --screenshot ]]; then
  scheme=${4:-light}
  [[ $# -ge 3 && $scheme =~ ^(light|dark)$ ]] || fail "usage: --screenshot TRACE OUT.png [light|dark]"
  picture=$(cd "$(dirname "$3")" && pwd)/$(basename "$3")
  set -- "$2"
fi

rm -rf "$work/pages"
mkdir -p "$work/pages"
cargo run --quiet --manifest-path "$here/Cargo.toml" --example pages -- "$work/pages" "$@"
cp "$here"/viewer/* "$here/src/html/viewer.js" "$work"
cd "$work"
if ! cmp -s package.json node_modules/installed.json; then
  npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error
  cp package.json node_modules/installed.json
fi

if [[ -n $picture ]]; then
  exec node screenshot.js given-0 "$picture" "$scheme"
fi
node_modules/.bin/tsc --checkJs
node_modules/.bin/eslint --max-warnings 0 ./*.js
node --test --test-reporter=spec viewer.test.js
