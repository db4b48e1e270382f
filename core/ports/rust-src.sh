# shellcheck shell=bash
# Source this to build the standard library from source, with `cargo … -Zbuild-std`.
#
# It exports RUST_SRC, the library's folder, and the two variables that make a stable cargo use it.
# It looks in the sysroot, then at $RUST_SRC, and then installs conda-forge's rust-src in the target
# folder.

find_rust_src() {
  local library=lib/rustlib/src/rust/library version prefix folder
  version=$(rustc --version | cut -d ' ' -f 2)
  prefix=$(realpath -m "${CARGO_TARGET_DIR:-$(dirname "${BASH_SOURCE[0]}")/../../target}")
  prefix+=/rust-src-$version
  for folder in "$(rustc --print sysroot)/$library" "${RUST_SRC:-}" "$prefix/$library"; do
    if [[ -f $folder/core/Cargo.toml ]]; then
      realpath "$folder"
      return
    fi
  done
  if ! command -v micromamba >/dev/null; then
    echo "rust-src is missing: run 'rustup component add rust-src', set RUST_SRC, or install micromamba" >&2
    return 1
  fi
  # Without its dependencies, which are a whole second compiler.
  micromamba create --quiet --yes --no-deps --prefix "$prefix" --override-channels \
    --channel conda-forge "rust-src=$version" >&2 && echo "$prefix/$library"
}

RUST_SRC=$(find_rust_src) || return
export RUST_SRC RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$RUST_SRC
