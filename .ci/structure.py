"""Holds the workspace to its layout: what a crate may depend on, and imports that point one way."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A path from the root of a crate, such as ("cli", "pool").
ItemPath = tuple[str, ...]


@dataclass(frozen=True)
class Limit:
    """What a user compiles for one crate, the crate included."""

    selection: str
    # Matches the whole name of a package that must not be among them.
    forbidden: str
    most_packages: int | None = None


LIMITS = [
    Limit("corogate-engine --all-features", r"corogate(?!-engine$|-trace$).*"),
    Limit(
        "corogate --no-default-features",
        r"clap.*|loom|shuttle|corogate-(actors|peers|suite)",
        most_packages=65,
    ),
    Limit("corogate-loom --all-features", r"loom|stateright", most_packages=25),
]

COMMENT_OR_STRING = re.compile(r"""//[^\n]*|'\\?"'|r#".*?"#|"(?:\\.|[^"\\])*\"""", re.DOTALL)
UNIT_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\n(?:pub\S* )?mod (\w+);", re.MULTILINE)
USE = re.compile(r"^\s*(?:pub\S* )?use ([^;]+);", re.MULTILINE)
QUALIFIED = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def dependency_problems(limit: Limit) -> Iterator[str]:
    command = "cargo tree --locked --edges normal,build --prefix none --package"
    tree = subprocess.check_output([*command.split(), *limit.selection.split()], cwd=ROOT)
    packages = {tuple(line.split()[:2]) for line in tree.decode().splitlines()}
    print(f"{limit.selection}: {len(packages)} packages")
    if limit.most_packages is not None and len(packages) > limit.most_packages:
        yield f"{limit.selection} may have at most {limit.most_packages} packages"
    for name, _ in sorted(packages):
        if re.fullmatch(limit.forbidden, name):
            yield f"{limit.selection} must not depend on {name}"


def leaves(tree: str) -> Iterator[ItemPath]:
    """The paths of a `use` tree: `a::{b, c::d}` has `a::b` and `a::c::d`."""
    prefixes: list[ItemPath] = [()]
    path: ItemPath = ()
    for token in re.findall(r"\w+|[{},]", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = ()
        elif token in ",}":
            if path:
                yield tuple(name for name in prefixes[-1] + path if name != "self")
            if token == "}":
                prefixes.pop()
            path = ()
        else:
            path += (token,)


def absolute(module: ItemPath, path: ItemPath) -> ItemPath:
    """A path that `module` writes, from the root. One into another crate stays below `module`."""
    if path[0] == "crate":
        return path[1:]
    while path and path[0] == "super":
        module, path = module[:-1], path[1:]
    return module + path


def read_imports(source: Path) -> dict[ItemPath, set[ItemPath]]:
    """For each module of a crate, the paths that it names. Unit tests may name any."""
    imports: dict[ItemPath, set[ItemPath]] = defaultdict(set)
    tests: set[ItemPath] = set()
    for file in source.rglob("*.rs"):
        module = file.relative_to(source).with_suffix("").parts
        if module[-1] == "mod" or module in (("lib",), ("main",)):
            module = module[:-1]
        code = UNIT_TESTS.sub("", COMMENT_OR_STRING.sub("", file.read_text()))
        tests |= {(*module, name) for name in TEST_MODULE.findall(code)}
        trees = USE.findall(code) + QUALIFIED.findall(USE.sub("", code))
        imports[module] |= {absolute(module, path) for tree in trees for path in leaves(tree)}
    return {
        module: paths
        for module, paths in imports.items()
        if not any(module[: len(test)] == test for test in tests)
    }


def cycles(graph: dict[str, set[str]]) -> Iterator[list[str]]:
    """Takes one edge of each cycle out of `graph`, until there is none."""
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        graph[cycle[0]].remove(cycle[1])
        yield cycle


def import_problems(source: Path) -> Iterator[str]:
    """Cycles among the top modules of a crate, and among those of the command."""
    imports = read_imports(source)
    for parent in ((), ("cli",)):
        depth = len(parent)
        # A name that the parent has from a child stands for that child.
        owners = {path[-1]: path[depth] for path in imports.get(parent, ()) if len(path) > depth}
        owners |= {module[depth]: module[depth] for module in imports if len(module) > depth}
        graph: dict[str, set[str]] = defaultdict(set)
        for module, paths in imports.items():
            for path in paths:
                if all(it[:depth] == parent and len(it) > depth for it in (module, path)):
                    graph[module[depth]] |= {owners.get(path[depth], path[depth])} - {module[depth]}
        folder = source.relative_to(ROOT).joinpath(*parent)
        for cycle in cycles(graph):
            yield f"{folder}: imports go in a circle: {' -> '.join(cycle)}"


def main() -> int:
    problems = [problem for limit in LIMITS for problem in dependency_problems(limit)]
    for source in [ROOT / "models/src", *sorted(ROOT.glob("models/*/src"))]:
        problems += import_problems(source)
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
