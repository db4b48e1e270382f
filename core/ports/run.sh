#!/usr/bin/env bash
# Builds and runs the ports, and installs the Debian packages that they need.
#
#   run.sh [TARGET]...   wasm32 wasi cortex-m freertos size armv7 aarch64 riscv64; by default all
#   run.sh lint          formatters, linters and the type checker
#
# A target that rustup has not installed is built from source; see rust-src.sh. Set
# COROGATE_RUSTUP=1 to try `rustup target add` first.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=core/ports/tools.sh
source "$here/tools.sh"
target=$(realpath -m "${CARGO_TARGET_DIR:-$here/../../target}")
export CARGO_TARGET_DIR=$target
out=$target/ports
cd "$here"

ALL=(wasm32 wasi cortex-m freertos size armv7 aarch64 riscv64)
# A port needs a fraction of a second. One that is silent for this long after its sleep hangs.
HANG_SECONDS=3

# use_target TRIPLE STD-CRATES: sets `triple`, `from_source`, and `flags` for cargo.
use_target() {
  triple=$1 from_source=false flags=(--locked --target "$1" --target-dir "$out")
  local libraries
  libraries=$(rustc --print target-libdir --target "$triple")
  if [[ ! -d $libraries && ${COROGATE_RUSTUP:-} == 1 ]]; then
    timeout 60 rustup target add "$triple" || echo "rustup could not add $triple" >&2
  fi
  if [[ ! -d $libraries ]]; then
    # shellcheck source=core/ports/rust-src.sh
    source "$here/rust-src.sh"
    from_source=true flags+=("-Zbuild-std=$2")
  fi
}

# configure KEY VALUE: a setting of cargo for the current target, in TOML.
configure() {
  flags+=(--config "target.$triple.$1=$2")
}

# expect_hang COMMAND...: it stays in its first sleep, and does not exit.
expect_hang() {
  local log=$out/hang.log job
  : >"$log"
  timeout 60 "$@" &>"$log" </dev/null &
  job=$!
  while kill -0 "$job" 2>/dev/null && ! grep -q '^asleep' "$log"; do sleep 0.1; done
  sleep "$HANG_SECONDS"
  kill "$job" 2>/dev/null || fail "without its ring the program still ended: $(<"$log")"
  wait "$job" || true
  [[ $(grep -E '^(asleep|closed)' "$log") == asleep ]] ||
    fail "without its ring the program did not stay in its first sleep: $(<"$log")"
}

# run_program PORT FILE RUNNER...: the program closes, and hangs when its ring is removed.
run_program() {
  local port=$1 command=("${@:3}" "$out/$triple/release/$2") said
  local build=(cargo build --quiet --release "${flags[@]}" --package "port-$port")
  "${build[@]}"
  said=$(timeout 60 "${command[@]}" 2>&1 </dev/null) || fail "$port failed or hung: $said"
  grep '^closed' <<<"$said" || fail "$port did not close: $said"
  "${build[@]}" --features port-program/no-ring
  expect_hang "${command[@]}"
  echo "without its ring, it hangs"
}

port_wasm32() {
  need node nodejs
  use_target wasm32-unknown-unknown core
  run_program wasm32 port_wasm32.wasm node wasm32/host.mjs
}

port_wasi() {
  local libc=/usr/lib/wasm32-wasi
  need node nodejs
  use_target wasm32-wasip1 std,panic_abort
  if $from_source; then
    need "$libc/libc.a" wasi-libc
    configure rustflags "['-Clink-self-contained=no', '-L$libc', '-Clink-arg=$libc/crt1-command.o']"
  fi
  run_program wasi port-wasi.wasm node wasi/host.mjs
}

use_cortex_m() {
  use_target thumbv7m-none-eabi core,alloc
  configure rustflags "['-Clink-arg=-Tlink.x', '-Clink-arg=-L$here']"
}

# With -icount the board's time follows its instructions, so a busy host changes nothing.
run_on_board() {
  need qemu-system-arm qemu-system-arm
  use_cortex_m
  run_program "$1" "port-$1" qemu-system-arm -M mps2-an385 -icount shift=0 -display none \
    -serial none -monitor none -nic none -semihosting-config enable=on,target=native -kernel
}

port_cortex-m() {
  run_on_board cortex-m
}

port_freertos() {
  need clang clang
  run_on_board freertos
}

port_size() {
  need size binutils
  use_cortex_m
  cargo build --quiet --release "${flags[@]}" --package port-cortex-m --bin size
  size -A "$out/$triple/release/size" | grep -E '^\.(text|rodata|data|bss) ' | awk '{ print $1, $2, "bytes" }'
}

# test_under_qemu TRIPLE GNU-TRIPLE DEBIAN-ARCH QEMU: the core's own tests.
test_under_qemu() {
  need "$2-gcc" "gcc-$2"
  need "/usr/$2/lib/libc.a" "libc6-dev-$3-cross"
  need "$4" qemu-user
  use_target "$1" std
  configure linker "'$2-gcc'"
  configure runner "['$4', '-L', '/usr/$2']"
  timeout 1800 cargo test --quiet "${flags[@]}" --manifest-path ../Cargo.toml --all-features --tests
}

port_armv7() {
  test_under_qemu armv7-unknown-linux-gnueabihf arm-linux-gnueabihf armhf qemu-arm
}

port_aarch64() {
  test_under_qemu aarch64-unknown-linux-gnu aarch64-linux-gnu arm64 qemu-aarch64
}

port_riscv64() {
  test_under_qemu riscv64gc-unknown-linux-gnu riscv64-linux-gnu riscv64 qemu-riscv64
}

# Works on a copy, to keep node_modules out of the source tree.
lint_javascript() (
  local tools=$out/javascript
  need npm npm
  mkdir -p "$tools"
  cp --parents ./*/host.mjs eslint.config.mjs tsconfig.json package.json "$tools"
  cd "$tools"
  if ! cmp -s package.json node_modules/installed.json; then
    npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error
    cp package.json node_modules/installed.json
  fi
  node_modules/.bin/tsc --checkJs
  node_modules/.bin/eslint --max-warnings 0 .
)

port_lint() {
  need clang clang
  need clang-format clang-format
  cargo fmt --check
  clang-format --style=file:../ffi/.clang-format --dry-run --Werror freertos/kernel/*
  # One at a time, or the WASI port's `std` feature would reach the others.
  for port in wasm32 wasi; do
    cargo clippy --quiet --locked --target-dir "$out" --package "port-$port" -- -D warnings
  done
  use_cortex_m
  cargo clippy --quiet --release "${flags[@]}" --package port-cortex-m --package port-freertos -- -D warnings
  lint_javascript
  echo "no findings"
}

(($#)) || set -- "${ALL[@]}"
for port; do
  declare -F "port_$port" >/dev/null || fail "there is no target '$port'; choose from: ${ALL[*]} lint"
done
need_host_linker
mkdir -p "$out"
for port; do
  echo "== $port"
  # In a subshell, so that one port's variables do not reach the next.
  ("port_$port")
done
