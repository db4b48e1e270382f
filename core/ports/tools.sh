# shellcheck shell=bash
# What the scripts of the C interface and the ports share. Source it.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# need COMMAND-OR-FILE PACKAGE...: installs the Debian packages unless the first exists.
need() {
  local wanted=$1 as_root=()
  shift
  if [[ -e $wanted ]] || command -v "$wanted" >/dev/null; then
    return
  fi
  command -v apt-get >/dev/null || fail "$wanted is missing, and there is no apt-get to install $*"
  [[ $EUID == 0 ]] || as_root=(sudo)
  echo "installing $*" >&2
  # CI installs from several processes, and apt-get does not wait for its lists.
  as_root+=(flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Cargo links build scripts and tests for the host with `cc`.
need_host_linker() {
  need cc gcc libc6-dev
}
