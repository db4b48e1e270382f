#!/usr/bin/env bash
# Checks the HTML view: types, lint, and its behaviour in a headless browser. Needs Node 20 and npm.
#
#   check-viewer.sh [TRACE]...    check the samples, and these traces too
#   check-viewer.sh --screenshot TRACE OUT.png [light|dark] [WIDTHxHEIGHT]
#
# VIEWER_BROWSER names a Chrome, a Chromium or a Firefox to use in place of the one on PATH.
set -euo pipefail

fail() {
  echo "check-viewer.sh: $1" >&2
  exit 2
}

here=$(cd "$(dirname "$0")" && pwd)
target=${CARGO_TARGET_DIR:-$here/../target}
work=$target/viewer
if [[ -n ${VIEWER_BROWSER:-} ]]; then
  found=$(command -v "$VIEWER_BROWSER") || fail "VIEWER_BROWSER names no program: $VIEWER_BROWSER"
else
  # Chrome comes first, because GitHub's runners give Chromium no usable sandbox.
  found=$(command -v google-chrome || command -v chromium || command -v chromium-browser) ||
    fail "neither google-chrome nor chromium is on PATH; set VIEWER_BROWSER"
fi
[[ $found == /* ]] || found=$PWD/$found
export VIEWER_BROWSER=$found
command -v npm >/dev/null || fail "npm is not on PATH"

picture=
if [[ ${1:-} == --screenshot ]]; then
  scheme=${4:-light}
  size=${5:-1280x800}
  [[ $# -ge 3 && $scheme =~ ^(light|dark)$ && $size =~ ^[0-9]+x[0-9]+$ ]] ||
    fail "usage: --screenshot TRACE OUT.png [light|dark] [WIDTHxHEIGHT]"
  picture=$(cd "$(dirname "$3")" && pwd)/$(basename "$3")
  set -- "$2"
fi

rm -rf "$work/pages" "$work"/*.js
mkdir -p "$work/pages"
# With the whole workspace, so that this shares the build of its tests.
cargo build --quiet --manifest-path "$here/../Cargo.toml" --workspace --example pages
"$target/debug/examples/pages" "$work/pages" "$@"
cp "$here"/viewer/* "$here"/src/html/*.js "$work"
cd "$work"
if ! cmp -s package.json node_modules/installed.json; then
  npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error
  cp package.json node_modules/installed.json
fi

if [[ -n $picture ]]; then
  exec node screenshot.js given-0 "$picture" "$scheme" "$size"
fi
node_modules/.bin/tsc --checkJs
node_modules/.bin/eslint --max-warnings 0 ./*.js
node --test --test-reporter=spec viewer.test.js
