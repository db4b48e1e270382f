#!/usr/bin/env bash
# Builds and runs the C and C++ clients of the static library, under sanitizers.
#
#   check.sh          run the clients, and lint them; `cargo test` checks the header
#   check.sh header   regenerate include/corogate.h
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=core/ports/tools.sh
source "$here/../ports/tools.sh"
target=$(realpath -m "${CARGO_TARGET_DIR:-$here/../../target}")
out=$target/c-clients
cd "$here"

[[ $* == "" || $* == header ]] || fail "usage: check.sh [header]"
need_host_linker

# Unoptimised, because optimising cbindgen takes far longer than running it.
if [[ $* == header ]]; then
  COROGATE_WRITE_HEADER=1 exec cargo test --quiet --locked --target-dir "$out" \
    --config profile.dev.opt-level=0 --test header
fi

need clang++ clang
need clang-tidy clang-tidy
need clang-format clang-format
need "$(clang --print-runtime-dir)/libclang_rt.asan-$(uname -m).a" libclang-rt-dev

# The library is instrumented too, and shares clang's sanitizer runtime with the clients.
host=$(rustc --print host-tuple)
RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=address -Zexternal-clangrt" \
  cargo build --quiet --locked --target-dir "$out" --target "$host"

flags=(-Iinclude -D_POSIX_C_SOURCE=200809L -Wall -Wextra -Wpedantic -Werror)
build=(-g -O1 "-fsanitize=address,undefined" -fno-sanitize-recover=all)
library=("$out/$host/debug/libcorogate_ffi.a" -pthread -ldl -lm)
for name in example service; do
  clang -std=c99 "${flags[@]}" "${build[@]}" "client/$name.c" "${library[@]}" -o "$out/$name"
done
clang++ -std=c++20 "${flags[@]}" "${build[@]}" client/*.cpp "${library[@]}" -o "$out/client"

export ASAN_OPTIONS=detect_leaks=1
timeout 60 "$out/example"
timeout 60 "$out/service"
echo "ok the C99 examples"
timeout 120 "$out/client"

# reports PLANT TEXT: the client with that bug fails, and a sanitizer says this.
reports() {
  if timeout 60 "$out/client" "$1" &>"$out/$1.log" || ! grep -q "$2" "$out/$1.log"; then
    fail "the planted $1 was not reported; see $out/$1.log"
  fi
  echo "ok a planted $1 is reported"
}
reports double-destroy "AddressSanitizer: heap-use-after-free"
reports leak "LeakSanitizer: detected memory leaks"
reports freed-inbox "AddressSanitizer: heap-use-after-free"

clang-format --dry-run --Werror client/*
clang-tidy --quiet client/*.c -- -std=c99 "${flags[@]}"
clang-tidy --quiet client/*.cpp -- -std=c++20 "${flags[@]}"
echo "ok lint"
