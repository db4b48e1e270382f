"""Builds a copy of the workspace whose core holds every mutant, each behind a number.

A function's body becomes a `match` with one arm for each of its mutants. One build then serves
them all, where a build for each would take a day.
"""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from mutants import ROOT, Function, Mutant, MutantsError, source

VARIABLE = "COROGATE_MUTANT"
SCRATCH = ROOT / "target" / "mutants"
COPY = SCRATCH / "workspace"

SWITCH = f"""
extern crate std as host;

fn mutant() -> usize {{
    static NUMBER: host::sync::OnceLock<usize> = host::sync::OnceLock::new();
    *NUMBER.get_or_init(|| host::env::var("{VARIABLE}").map_or(0, |it| it.parse().unwrap()))
}}
"""
LINTS = "#![allow(warnings, arithmetic_overflow, unconditional_panic)]"
# As in a release build, arithmetic wraps: a panic must not do the work of a property.
SETTINGS = ["profile.dev.debug=false", "profile.dev.package.corogate-core.overflow-checks=false"]


def cargo(command: str, *arguments: str) -> tuple[bool, list[dict[str, Any]]]:
    """Whether it succeeded, and its messages."""
    settings = [word for setting in SETTINGS for word in ("--config", setting)]
    options = ["--message-format=json", "--target-dir", str(SCRATCH / "target"), *settings]
    line = ["cargo", command, "--quiet", *options, *arguments]
    ran = subprocess.run(line, cwd=COPY, capture_output=True, text=True, check=False)
    messages = [json.loads(message) for message in ran.stdout.splitlines()]
    if ran.returncode != 0 and not errors(messages):
        raise MutantsError(f"cargo {command} failed:\n{ran.stderr}")
    return ran.returncode == 0, messages


def errors(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    said = (it["message"] for it in messages if it["reason"] == "compiler-message")
    return [it for it in said if it["level"] == "error" and it["spans"]]


def write(file: str, content: bytes) -> None:
    """Leaves an unchanged file alone, so that cargo does too."""
    path = COPY / file
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def arm(pattern: str, function: Function, body: str) -> str:
    item = re.search(r"-> impl (Iterator<.*>)", function.signature)
    if item:
        box = "crate::host::boxed::Box"
        return f"{pattern} => {box}::new({{\n{body}}}) as {box}<dyn {item[1]} + '_>,\n"
    return f"{pattern} => {{\n{body}}}\n"


def switched(file: str, numbered: dict[int, Mutant]) -> tuple[str, dict[int, int]]:
    """The file's new text, and for each line of an arm the number of its mutant."""
    text, by_function = source(file), defaultdict(list)
    for number, mutant in numbered.items():
        if mutant.file == file and mutant.function:
            by_function[mutant.function].append((number, mutant))
    out, lines, done = "", {}, 0
    for function in sorted(by_function, key=lambda it: it.start):
        out += text[done : function.start] + "match crate::mutant() {\n"
        for number, it in by_function[function]:
            first = out.count("\n") + 1
            body = text[function.start : it.start] + it.text + text[it.end : function.end]
            out += arm(str(number), function, body)
            lines.update(dict.fromkeys(range(first, out.count("\n") + 1), number))
        out += arm("_", function, text[function.start : function.end]) + "}\n"
        done = function.end
    return re.sub(r"#\[inline.*\]", "", out + text[done:]), lines


def copy_workspace(except_for: set[str]) -> None:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    files = set(subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"))
    files = {file for file in files if (ROOT / file).is_file()}
    for path in COPY.rglob("*"):
        if path.is_file() and str(path.relative_to(COPY)) not in files:
            path.unlink()
    for file in files - except_for - {"core/src/lib.rs"}:
        write(file, (ROOT / file).read_bytes())
    library = source("core/src/lib.rs").replace("#![no_std]", f"#![no_std]\n{LINTS}")
    write("core/src/lib.rs", (library + SWITCH).encode())


def plant(numbered: dict[int, Mutant]) -> dict[int, Mutant]:
    """Writes the copy, and returns those of the mutants that compile."""
    files = {mutant.file for mutant in numbered.values()}
    copy_workspace(files)
    stamp, planted = SCRATCH / "planted.json", SCRATCH / "viable.json"
    wanted = json.dumps([[*map(repr, numbered.items())], [source(it) for it in sorted(files)]])
    if stamp.exists() and stamp.read_text() == wanted:
        numbered = {number: numbered[number] for number in json.loads(planted.read_text())}
    while True:
        owners = {}
        for file in files:
            text, owners[file] = switched(file, numbered)
            write(file, text.encode())
        is_sound, messages = cargo("check", "--package", "corogate-core", "--features", "std")
        if is_sound:
            planted.write_text(json.dumps(list(numbered)))
            stamp.write_text(wanted)
            return numbered
        unviable = {blamed(error, owners) for error in errors(messages)} - {None}
        if not unviable:
            raise MutantsError("the copy does not compile:\n" + errors(messages)[0]["rendered"])
        numbered = {number: it for number, it in numbered.items() if number not in unviable}


def blamed(error: dict[str, Any], owners: dict[str, dict[int, int]]) -> int | None:
    span = next(span for span in error["spans"] if span["is_primary"])
    while span["expansion"] and span["file_name"] not in owners:
        span = span["expansion"]["span"]
    return owners.get(span["file_name"], {}).get(span["line_start"])


def build(*arguments: str) -> list[Path]:
    """The programs that `cargo build` makes in the copy."""
    is_built, messages = cargo("build", *arguments)
    if not is_built:
        raise MutantsError("the copy does not compile:\n" + errors(messages)[0]["rendered"])
    return [Path(it["executable"]) for it in messages if it.get("executable")]
