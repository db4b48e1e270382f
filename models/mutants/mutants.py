"""Lists the changes to try: those of cargo-mutants, deleted statements, and written edits."""

import json
import re
import subprocess
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

# These rely on rustfmt's layout.
FUNCTION = re.compile(
    r"^(?P<indent> *)(?:pub\S* )?fn (?P<name>\w+)(?P<signature>[^;{]*)\{\n"
    r"(?P<body>.*?)^(?P=indent)\}$",
    re.MULTILINE | re.DOTALL,
)
STATEMENT = re.compile(r"(?<=[;{}]\n)(?: *//.*\n)* *(?P<text>[\w(*].*;)$", re.MULTILINE)
NO_EFFECT = re.compile(r"let (?!_ =)|use |const |.*cold_path")


class MutantsError(Exception):
    """The run cannot go on, for a reason that the text gives."""


@dataclass(frozen=True)
class Function:
    name: str
    signature: str
    start: int
    end: int


@dataclass(frozen=True)
class Mutant:
    """Replaces the text from `start` to `end`. The name stays the same when lines move."""

    name: str
    kind: str
    file: str
    start: int
    end: int
    text: str
    # What cargo-mutants calls it.
    listed_as: str = ""
    # For a known fault: a scenario that must show it, and under which property.
    scenario: str = ""
    breaks: str = ""

    @property
    def function(self) -> Function | None:
        """None in a constant or a `const fn`."""
        return function_at(self.file, self.start)


@cache
def source(file: str) -> str:
    return (ROOT / file).read_text()


@cache
def functions(file: str) -> list[Function]:
    found = FUNCTION.finditer(source(file))
    return [Function(it["name"], it["signature"], *it.span("body")) for it in found]


def function_at(file: str, offset: int) -> Function | None:
    return next((it for it in functions(file) if it.start <= offset < it.end), None)


def named(file: str, offset: int, change: str) -> str:
    function = function_at(file, offset)
    place = file.removeprefix("core/src/") + (f" {function.name}" if function else "")
    return f"{place}: {' '.join(change.split())}"


def generated() -> Iterator[Mutant]:
    command = ["cargo", "mutants", "--package", "corogate-core", "--list", "--json"]
    listing = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if listing.returncode != 0:
        raise MutantsError("cargo-mutants failed; `cargo install cargo-mutants` installs it")
    for entry in json.loads(listing.stdout):
        file, new = entry["file"], entry["replacement"]
        text = source(file)
        lines = text.splitlines(keepends=True)
        start, end = (
            sum(map(len, lines[: at["line"] - 1])) + at["column"] - 1
            for at in (entry["span"]["start"], entry["span"]["end"])
        )
        if entry["genre"] == "FnValue":
            change = f"return {new}"
        elif entry["genre"] in ("BinaryOperator", "UnaryOperator", "MatchArmGuard"):
            change = (
                text[text.rfind("\n", 0, start) : start] + new + text[end : text.find("\n", end)]
            )
        else:
            change = f"delete {text[start:end].splitlines()[0]}"
        yield Mutant(named(file, start, change), "generated", file, start, end, new, entry["name"])


def deletions(beside: list[Mutant]) -> Iterator[Mutant]:
    """Each statement of one line, in the functions that cargo-mutants changes."""
    for file, function in dict.fromkeys((it.file, it.function) for it in beside):
        for found in STATEMENT.finditer(source(file), 0, function.end) if function else ():
            start, end = found.span("text")
            if function and start >= function.start and not NO_EFFECT.match(found["text"]):
                name = named(file, start, f"delete {found['text']}")
                yield Mutant(name, "deleted", file, start, end, "")


def written() -> Iterator[Mutant]:
    for name, edit in tomllib.loads((HERE / "edits.toml").read_text()).items():
        file = f"core/src/{edit['file']}"
        # Any white space matches any other, and comments are passed over.
        pattern = r"(?:\s|//.*\n)+".join(map(re.escape, edit["old"].split()))
        found = list(re.finditer(pattern, source(file)))
        if len(found) != 1 or function_at(file, found[0].start()) is None:
            raise MutantsError(f"edits.toml: {name}: `old` must be in one function of {file}, once")
        kind = "fault" if "breaks" in edit else "written"
        scenario, breaks = edit.get("scenario", ""), edit.get("breaks", "")
        yield Mutant(name, kind, file, *found[0].span(), edit["new"], "", scenario, breaks)


def all_mutants() -> list[Mutant]:
    listed = list(generated())
    seen: Counter[str] = Counter()
    mutants = []
    for mutant in [*written(), *listed, *deletions(listed)]:
        seen[mutant.name] += 1
        nth = seen[mutant.name]
        mutants.append(mutant if nth == 1 else replace(mutant, name=f"{mutant.name} #{nth}"))
    return mutants


def equivalents(mutants: list[Mutant]) -> set[str]:
    groups = tomllib.loads((HERE / "equivalent.toml").read_text()).get("group", [])
    names = {name for group in groups for name in group["mutants"]}
    if gone := names - {mutant.name for mutant in mutants}:
        raise MutantsError("equivalent.toml names no such mutant:\n  " + "\n  ".join(sorted(gone)))
    return names
