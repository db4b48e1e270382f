# shellcheck shell=bash
# What the scripts in this folder share. They run with this folder as the current one.

# Each file in fuzz_targets is a target.
targets=()
for source in fuzz_targets/*.rs; do
  targets+=("$(basename "$source" .rs)")
done

fail() {
  echo "error: $1" >&2
  exit 2
}

# Narrows `targets` to the one that is named, unless that is `all`.
select_target() {
  local target
  [[ $1 != all ]] || return 0
  for target in "${targets[@]}"; do
    if [[ $target == "$1" ]]; then
      targets=("$1")
      return
    fi
  done
  fail "there is no target $(printf %q "$1"); choose all, or one of: ${targets[*]}"
}

host=$(rustc --print host-tuple)

# Builds the targets into `$built`, with debug assertions and overflow checks. Sanitizers need nightly.
build_targets() {
  local target
  cargo fuzz --version >/dev/null 2>&1 || cargo install cargo-fuzz --version '^0.13' --locked --debug
  for target in "${targets[@]}"; do
    cargo fuzz build --fuzz-dir . --target-dir target --target "$host" --sanitizer none \
      --codegen-units 16 --release --debug-assertions "$target"
  done
  # shellcheck disable=SC2034
  built=target/$host/release
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
