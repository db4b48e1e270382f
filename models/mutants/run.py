"""Changes the core in every small way, and fails if the suite misses a change.

Exit codes: 0 all caught or listed as equivalent, 1 not so, 2 the run could not be made.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from mutants import ROOT, Mutant, MutantsError, all_mutants, equivalents
from switchboard import SCRATCH, VARIABLE, build, plant

STAGES = ["calls", "tests", "check", "rebuilt"]
KINDS = ["fault", "written", "generated", "deleted"]
ENGINES = {"calls": "calls", "check": "stateright,loom,shuttle,actors,graph"}
CORE_TESTS = ["defects", "dispatcher", "executor", "limits", "long_life", "refusals", "steps"]
TEST_CPU_SECONDS = 10
# A check that is cut short exits with 3, which does not count as caught.
CHECK = ["check", "--fail-fast", "--threads", "1", "--max-time", "900", "--json"]
RESULTS = SCRATCH / "results.jsonl"


@cache
def corogate() -> Path:
    return build("--package", "corogate")[0]


@cache
def core_tests() -> list[Path]:
    return build("--package", "corogate-core", *(f"--test={name}" for name in CORE_TESTS))


def environment(number: int) -> dict[str, str]:
    return {**os.environ, VARIABLE: str(number), "RUST_BACKTRACE": "0"}


def run_check(number: int, *arguments: str) -> tuple[int, list[dict[str, Any]]]:
    """The exit code and the checks."""
    line, env = [str(corogate()), *CHECK, *arguments], environment(number)
    ran = subprocess.run(line, cwd=SCRATCH, env=env, capture_output=True, check=False)
    return ran.returncode, json.loads(ran.stdout or "{}").get("checks", [])


def check(number: int, *arguments: str) -> str | None:
    """The scenario and the property that fail first."""
    code, checks = run_check(number, *arguments)
    if code != 1:
        return None
    failed = [it for it in checks if it["verdict"] == "violated"]
    first = (failed or [it for it in checks if it["verdict"] == "vacuous"])[0]
    return f"{first['scenario']}: {first['property'] or 'vacuous'}"


@cache
def parts(stage: str) -> list[tuple[str, str]]:
    """Each scenario and engine of a stage, those first that the unchanged core passes soonest."""
    code, checks = run_check(0, "--engine", ENGINES[stage])
    if code != 0:
        raise MutantsError(f"`corogate check` exits with {code} on the unchanged core")
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    for it in checks:
        seconds[it["scenario"], it["engine"]] += it["seconds"]
    # Stateright catches nearly all that the other engines of its stage do.
    return sorted(seconds, key=lambda part: (part[1] != "stateright", seconds[part]))


def test(number: int) -> str | None:
    """The first test program that fails, or does not end."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (TEST_CPU_SECONDS, TEST_CPU_SECONDS))

    for program in core_tests():
        name = program.name.split("-")[0]
        try:
            env = environment(number)
            subprocess.run(
                program, env=env, preexec_fn=limit, capture_output=True, timeout=60, check=True
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
            return name
    return None


def run_stage(stage: str, number: int) -> str | None:
    if stage not in ENGINES:
        return test(number) if stage == "tests" else None
    found = (check(number, scenario, "--engine", engine) for scenario, engine in parts(stage))
    return next(filter(None, found), None)


def judge(number: int, mutant: Mutant, stages: list[str]) -> tuple[str, str]:
    """The stage that catches it and how, or else "missed"."""
    if mutant.kind == "fault":
        found = check(number, mutant.scenario, "--engine", "stateright")
        is_right = found == f"{mutant.scenario}: {mutant.breaks}"
        return "check" if is_right else "missed", found or ""
    for stage in stages:
        # A written edit stands for what `corogate check` must catch alone.
        if (stage, mutant.kind) != ("tests", "written") and (found := run_stage(stage, number)):
            return stage, found
    return "missed", ""


def rebuild_each(mutants: list[Mutant]) -> dict[str, tuple[str, str]]:
    """A constant cannot sit behind a switch, so cargo-mutants builds and tests these itself."""
    if not mutants:
        return {}
    line = [
        "cargo",
        "mutants",
        "--package",
        "corogate-core",
        "--output",
        str(SCRATCH),
        "--timeout",
        "120",
    ]
    line += [f"--re=^{re.escape(mutant.listed_as)}$".replace("\\ ", " ") for mutant in mutants]
    line += [
        "--cargo-arg=--config=profile.dev.opt-level=0",
        "--cargo-arg=--config=profile.dev.debug=false",
    ]
    line += ["--cargo-arg=--lib", *(f"--cargo-arg=--test={name}" for name in CORE_TESTS)]
    # It adds every deleted field whatever `--re` says, so its own summary would mislead.
    ran = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, check=False)
    if ran.returncode not in (0, 2, 3):
        raise MutantsError(f"cargo-mutants could not test the constants:\n{ran.stdout}{ran.stderr}")
    fates = {"caught": "rebuilt", "timeout": "rebuilt", "unviable": "unviable", "missed": "missed"}
    lists = {
        name: (SCRATCH / "mutants.out" / f"{name}.txt").read_text().splitlines() for name in fates
    }
    return {
        it.name: (fates[name], "")
        for it in mutants
        for name in fates
        if it.listed_as in lists[name]
    }


def shard(text: str) -> tuple[int, int]:
    index, count = map(int, text.split("/"))
    if not 1 <= index <= count:
        raise ValueError(text)
    return index, count


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="just mutants", description=__doc__)
    parser.add_argument(
        "words",
        nargs="*",
        metavar="WORD",
        help="only mutants whose name has one, or of that kind: fault, written, generated, deleted",
    )
    parser.add_argument(
        "--shard", type=shard, default=(1, 1), metavar="I/N", help="only part I of N"
    )
    parser.add_argument("--stage", action="append", choices=STAGES, help="only these stages")
    parser.add_argument("--resume", action="store_true", help="keep what earlier runs caught")
    parser.add_argument("--thorough", action="store_true", help="check equivalent mutants in full")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    return parser.parse_args()


def matches(word: str, mutant: Mutant) -> bool:
    return word == mutant.kind if word in KINDS else word in mutant.name


def earlier_catches() -> dict[str, str]:
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    fates = {name: fate for name, fate, _ in map(json.loads, lines)}
    return {name: fate for name, fate in fates.items() if fate in STAGES}


def main() -> int:
    asked, mutants = options(), all_mutants()
    equivalent, (index, count) = equivalents(mutants), asked.shard
    chosen = [
        it for it in mutants if not asked.words or any(matches(word, it) for word in asked.words)
    ]
    if not chosen:
        raise MutantsError("no mutant has such a name; --list prints them")
    chosen = chosen[index - 1 :: count]
    if asked.list:
        print("\n".join(mutant.name for mutant in chosen))
        return 0

    print(f"Planting {len(mutants)} mutants in {SCRATCH}, to run {len(chosen)}.", flush=True)
    viable = plant({number: it for number, it in enumerate(mutants, 1) if it.function})
    numbers = {mutant.name: number for number, mutant in viable.items()}
    stages = asked.stage or STAGES
    if "tests" in stages and (failed := test(0)):
        raise MutantsError(f"the unchanged core fails the test {failed}")

    kept = earlier_catches() if asked.resume else {}
    fates = {it.name: kept[it.name] for it in chosen if it.name in kept}
    with RESULTS.open("a" if asked.resume else "w", buffering=1) as results:

        def record(mutant: Mutant, fate: str, how: str) -> None:
            if mutant.name in equivalent:
                fate = "equivalent" if fate == "missed" else "wrongly listed"
            elif fate == "unviable" and mutant.kind in ("fault", "written"):
                fate, how = "missed", "it does not compile"
            fates[mutant.name] = fate
            print(json.dumps([mutant.name, fate, how]), file=results)
            if fate != "unviable":
                print(f"{fate:10} {mutant.name}" + (f"  [{how}]" if how else ""), flush=True)

        left = [mutant for mutant in chosen if mutant.name not in fates]
        for mutant in (it for it in left if it.function):
            # The full check of each equivalent mutant would take longer than all the rest.
            own = [
                it
                for it in stages
                if it != "check" or asked.thorough or mutant.name not in equivalent
            ]
            number = numbers.get(mutant.name)
            record(mutant, *(judge(number, mutant, own) if number else ("unviable", "")))
        constants = [it for it in left if not it.function and "rebuilt" in stages]
        rebuilt = rebuild_each(constants)
        for mutant in constants:
            record(mutant, *rebuilt.get(mutant.name, ("missed", "it was not run")))

    tally = Counter(fates.get(mutant.name, "not run") for mutant in chosen)
    print(
        f"\n{len(chosen)} mutants: " + ", ".join(f"{n} {fate}" for fate, n in tally.most_common())
    )
    failures = [name for name, fate in fates.items() if fate in ("missed", "wrongly listed")]
    for name in failures:
        print(f"{fates[name].upper()}: {name}")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MutantsError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
