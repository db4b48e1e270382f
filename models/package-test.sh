#!/usr/bin/env bash
# Packages the workspace, and uses the result as a new user would, outside the checkout.
#
#   package-test.sh                   compile, test and install the packages
#   package-test.sh --brief BINARY    compile nothing: make the packages, and try this corogate
set -euo pipefail
# A fault is planted here, and must not show in the annotations or the summary of a green job.
unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY
root=$(realpath "$(dirname "$0")/..")
# A new folder each time: cargo would verify a second run against its copy of the first.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# One target folder and one profile, so that each dependency is built once. A package does not have
# the workspace's profile, and its tests are slow without optimisation.
export CARGO_TARGET_DIR=$work/target CARGO_INCREMENTAL=0
export CARGO_PROFILE_DEV_OPT_LEVEL=1 CARGO_PROFILE_DEV_DEBUG=false

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

fail() {
  echo "package-test: $1" >&2
  exit 1
}

# Fails unless the command exits with code $1, and prints the text $2.
expect() {
  local code=$1 text=$2 output status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  if [ "$status" != "$code" ] || ! grep -qF -- "$text" <<<"$output"; then
    echo "$output"
    fail "'$*' must exit with $code and print '$text'; it exited with $status"
  fi
}

# Runs the installed binary $1 in an empty folder.
try_binary() (
  cd "$(mktemp -d "$work/empty.XXXX")"
  expect 0 holds "$1" check wake-before-block backend-futex --producers 1
  expect 1 no-lost-wake "$1" check --fault doorbell-not-retained --engine stateright --out found
  local traces=(found/*.json)
  "$1" trace export "${traces[0]}" --format html --out trace.html
  grep -qF 'gate.request' trace.html || fail "the page of $1 lacks the core's steps"
  grep -qF 'self.slot.word' trace.html || fail "the page of $1 lacks the core's source"
  cp "$work/source/traces/scenarios/sleep-handshake.seq" own.seq
  expect 0 holds "$1" check own.seq --engine stateright
)

# Makes the crate $1 with the dependencies $2, and enters it.
new_crate() {
  cargo new --quiet --vcs none "$work/user/$1"
  cd "$work/user/$1"
  echo "$2" >>Cargo.toml
}

built='' verify=()
if [[ $# == 2 && $1 == --brief ]]; then
  built=$(realpath "$2") verify=(--no-verify)
elif (($#)); then
  fail "usage: package-test.sh [--brief BINARY]"
fi

step "A repository of the checkout's files"
mkdir "$work/source"
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -C "$root" --null --ignore-failed-read -T - -c | tar -C "$work/source" -x
cd "$work/source"
git init --quiet
git add --all
git -c user.name=test -c user.email=test@example.invalid commit --quiet --no-gpg-sign -m snapshot

step "cargo package --workspace"
cargo package --workspace --locked "${verify[@]}"
version=$(cargo pkgid corogate-core | sed 's/.*[@#]//')
mkdir -p "$work/user/.cargo" "$work/user/packages"
echo '[patch.crates-io]' >"$work/user/.cargo/config.toml"
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -C "$work/user/packages" -xzf "$crate"
  folder=$work/user/packages/$(basename "$crate" .crate)
  cmp "$root/LICENSE" "$folder/LICENSE"
  [ -s "$folder/README.md" ] || fail "$crate has no README"
  echo "$(basename "$crate" "-$version.crate").path = '$folder'" >>"$work/user/.cargo/config.toml"
done
package=$work/user/packages/corogate-$version

if [[ -n $built ]]; then
  step "The binary, outside the checkout"
  try_binary "$built"
  exit
fi

for folder in "$work"/user/packages/*; do
  step "cargo test in $(basename "$folder")"
  # This also points the lock file at the unpacked siblings, and keeps every other version.
  (cd "$folder" && cargo test --quiet)
done
# In the workspace these turn their own features on for their tests, which a package cannot do.
for name in core engine ffi; do
  step "cargo test --all-features in corogate-$name"
  (cd "$work/user/packages/corogate-$name-$version" && cargo test --quiet --all-features)
done

step "The binary, from the packages"
cd "$package"
cargo install --debug --locked --path . --root "$work/from-packages"
try_binary "$work/from-packages/bin/corogate"

step "The binary, from a git URL"
cd "$work"
cargo install --debug --locked --git "file://$work/source" --root "$work/from-git" corogate
try_binary "$work/from-git/bin/corogate"

step "The core alone"
new_crate embedder "corogate-core = { version = '$version', features = ['std'] }"
echo 'fn main() { println!("{}", corogate_core::futures::block_on(async { 6 * 7 })); }' >src/main.rs
expect 0 42 cargo run --quiet
crates=$(cargo tree --quiet --prefix none | cut -d' ' -f1 | xargs)
[ "$crates" = "embedder corogate-core" ] || fail "the core pulls in more: $crates"

step "The explorer and the backend check, from a new crate"
new_crate own-code "corogate = '$version'"$'\n'"corogate-core = '$version'"
cp "$package/Cargo.lock" .
cp "$package/examples/parker.rs" src/main.rs
mkdir tests
cp "$package/examples/porting.rs" tests/
cargo test
expect 0 'parker: holds' cargo run --quiet
expect 1 no-deadlock cargo run --quiet -- wrong

step "Done"
