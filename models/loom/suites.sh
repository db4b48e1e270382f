#!/usr/bin/env bash
# Runs the tests of published crates on corogate-loom and on loom, and compares their CPU time.
#
#   suites.sh [SUITE]...   by default loom concurrent-queue oneshot diatomic-waker
#   suites.sh all          those, tokio, and the others that `describe` knows
#
# CHECKERS     "corogate loom" by default, or one of them
# TEST_SECONDS the CPU time for each test, 60 by default
# TESTS        a regular expression; only tests whose names match it run
#
# The crates come from the registry and are built under target/. It fails if a test does not pass on
# corogate-loom, unless suites-differences.txt gives the reason.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
out=$(realpath -m "${CARGO_TARGET_DIR:-$here/../../target}")/loom-suites
read -ra checkers <<<"${CHECKERS:-corogate loom}"
seconds=${TEST_SECONDS:-60}
# The same flags for nearly all suites, so that they share the builds of the checkers.
common_flags="--cap-lints allow --cfg loom"
for crate in async_event diatomic_waker multishot oneshot st3; do
  common_flags+=" --cfg ${crate}_loom"
done
export RUST_BACKTRACE=0

# describe SUITE: sets its `version`, the dev-dependencies to `keep`, what to `build`, which tests
# it has (`names`), and the bound that its own CI uses.
describe() {
  keep='loom' names='.' bound=''
  export RUSTFLAGS=$common_flags
  case $1 in
    loom) version=0.7.3 build=(--tests) ;;
    concurrent-queue) version=2.5.0 build=(--features loom --test loom) ;;
    oneshot) version=0.2.1 build=(--features 'std async loom' --test loom --test sync --test future) ;;
    diatomic-waker) version=0.2.3 keep='loom|waker-fn' build=(--lib) ;;
    async-event) version=0.2.1 keep='waker-fn' build=(--lib) bound=2 ;;
    async-lock) version=3.5.0 build=(--features loom --test loom) ;;
    boxcar) version=0.2.14 build=(--features loom --test loom --test loom_buckets) bound=2 ;;
    bytes) version=1.12.2 build=(--lib) ;;
    cordyceps) version=0.3.5 keep='pin-project|proptest|tracing|tracing-subscriber' names=loom build=(--lib) bound=2 ;;
    crossbeam-epoch)
      version=0.9.21 build=(--features loom --test loom) bound=2
      RUSTFLAGS+=' --cfg crossbeam_loom --cfg crossbeam_sanitize'
      ;;
    event-listener) version=5.4.2 keep='waker-fn' build=(--features loom --test loom) ;;
    haphazard) version=0.1.8 build=(--test loom) bound=2 ;;
    left-right) version=0.11.8 build=(--test loom) bound=3 ;;
    maitake-sync)
      version=0.3.0 keep='loom|futures|futures-util|tokio-test|tracing|tracing-subscriber' bound=2
      build=(--lib)
      ;;
    multishot) version=0.3.2 build=(--lib) ;;
    parking) version=2.2.1 build=(--features loom --test loom) ;;
    sharded-slab) version=0.1.7 keep='loom|proptest|indexmap' names=loom build=(--features loom --lib) bound=2 ;;
    st3) version=0.4.1 build=(--test integration) bound=3 ;;
    nexosim) version=1.0.0 keep='loom|waker-fn|futures-executor|futures-util' names=loom build=(--lib) ;;&
    tachyonix) version=0.3.1 keep='loom|waker-fn' build=(--lib) ;;&
    # Their dependencies must not use loom.
    nexosim | tachyonix) RUSTFLAGS='--cap-lints allow --cfg nexosim_loom --cfg tachyonix_loom' ;;
    tokio)
      version=1.55.1 keep='loom|futures|tokio-test|rand' names='^sync::' bound=2
      build=(--features 'full test-util' --lib --config profile.release.package.tokio.debug-assertions=true)
      ;;
    *) echo "no suite is named $1" >&2 && exit 2 ;;
  esac
}

# manifest NAME DEPENDENCY...: prints the manifest of an empty package.
manifest() {
  printf '[package]\nname = "%s"\nedition = "2018"\n[lib]\npath = "empty.rs"\ntest = false\n' "$1"
  printf '%s\n' '[features]' 'default = ["futures"]' 'futures = []' '[workspace]' '[dependencies]' "${@:2}"
}

# fetch SUITE FOLDER: copies the published package, without what its tests under loom do not need.
fetch() {
  mkdir -p "$out/fetch" "$2"
  touch "$out/fetch/empty.rs"
  manifest fetch "$1 = \"=$version\"" >"$out/fetch/Cargo.toml"
  local source
  source=$(cargo metadata --quiet --format-version 1 --manifest-path "$out/fetch/Cargo.toml" |
    grep -o "\"manifest_path\":\"[^\"]*/$1-$version/Cargo.toml" | cut -d '"' -f 4)
  source=$(dirname "$source")
  if [[ $1 == loom ]]; then
    cp -r "$source/tests" "$out/fetch/empty.rs" "$2"
    manifest loom-tests "loom = { version = \"=$version\", features = [\"futures\"] }" \
      'futures-util = { version = "0.3", default-features = false }' >"$2/Cargo.toml"
    return
  fi
  cp -r "$source/." "$2"
  rm -f "$2/Cargo.lock"
  awk -v keep="dev-dependencies\\\\.($keep)]" '
    /^\[/ { skip = /dev-dependencies/ && $0 !~ keep; is_loom = /dependencies\.loom/ }
    is_loom && /^version/ { $0 = "version = \"0.7\"" }
    !skip
    END { print "[workspace]" }' "$source/Cargo.toml" >"$2/Cargo.toml"
}

# programs SUITE CHECKER: builds the tests, and prints the path of each program.
programs() {
  local folder=$out/$2/$1-$version patch=()
  [[ -f $folder/Cargo.toml ]] || fetch "$1" "$folder"
  [[ $2 == loom ]] || patch=(--config "patch.crates-io.loom.path='$here/patch'")
  cargo test --quiet --release --no-run --manifest-path "$folder/Cargo.toml" "${patch[@]}" \
    --target-dir "$out/target" "${build[@]}" --message-format json-render-diagnostics |
    grep -o '"executable":"[^"]*' | cut -d '"' -f 4
}

# run_test PROGRAM NAME LOG: prints the verdict and the CPU time.
run_test() {
  local TIMEFORMAT='%3U %3S' status=0 times verdict
  times=$({ time (
    ulimit -t "$seconds" -c 0 -v 8000000
    [[ -z $bound ]] || export LOOM_MAX_PREEMPTIONS=${LOOM_MAX_PREEMPTIONS:-$bound}
    timeout $((seconds * 10)) "$1" --include-ignored --exact "$2" >"$3" 2>&1
  ); } 2>&1) || status=$?
  case $status in
    0) grep -q 'cut short' "$3" && verdict=cut-short || verdict=pass ;;
    124 | 137 | 152) verdict=timeout ;;
    *) verdict=FAIL ;;
  esac
  tail -n 1 <<<"$times" | awk -v verdict="$verdict" '{ print verdict, $1 + $2 }'
}

suites=("$@")
[[ ${1:-all} != all ]] || suites=(loom concurrent-queue oneshot diatomic-waker)
[[ ${1:-} != all ]] || suites+=(
  tokio async-event async-lock boxcar bytes cordyceps crossbeam-epoch event-listener haphazard
  left-right maitake-sync multishot nexosim parking sharded-slab st3 tachyonix
)
mkdir -p "$out/logs"
: >"$out/results"
for suite in "${suites[@]}"; do
  describe "$suite"
  for checker in "${checkers[@]}"; do
    built=$(programs "$suite" "$checker")
    while read -r program; do
      file=$(basename "${program%-*}")
      for name in $("$program" --list --format terse | sed -n 's/: test$//p'); do
        [[ $name =~ $names && $name =~ ${TESTS:-.} ]] || continue
        result=$(run_test "$program" "$name" "$out/logs/$checker-$suite-$file-$name")
        echo "$suite/$file/$name $checker $result" >>"$out/results"
      done
    done <<<"$built"
  done
done

awk -v limit="$seconds" -v logs="$out/logs" '
  FNR == NR { if (/^[a-z]/) listed[$1]; next }
  !($1 in seen) { seen[$1]; tests[++count] = $1 }
  { verdict[$1, $2] = $3; time[$1, $2] = $4; counts[$2 " " $3]++ }
  END {
    row = "%-90s %-9s %7s  %-9s %7s\n"
    printf row, "tests that do not pass, or need over 0.1 s", "corogate", "CPU s", "loom", "CPU s"
    for (i = 1; i <= count; i++) {
      test = tests[i]; ours = verdict[test, "corogate"]; theirs = verdict[test, "loom"]
      our_time = time[test, "corogate"]; their_time = time[test, "loom"]
      if (ours theirs !~ /^(pass)+$/ || our_time > 0.1 || their_time > 0.1)
        printf row, test, ours, our_time, theirs, their_time
      if (ours != "" && ours != "pass" && !(test in listed)) unlisted++
      if (ours == "pass" && their_time > 1 && theirs != "FAIL") {
        slow++; sum += log(their_time / (our_time > 0.001 ? our_time : 0.001))
      }
    }
    for (key in counts) print key ": " counts[key] | "sort"
    close("sort")
    if (slow) printf "On the %d tests that take loom over 1 s, it needs %.1f times the CPU time " \
      "(geometric mean, with a timeout as %d s).\n", slow, exp(sum / slow), limit
    if (unlisted) { print unlisted " tests do not pass and are not listed; see " logs; exit 1 }
  }' "$here/suites-differences.txt" "$out/results"
