"""Finds the languages of an image: the stock ones whose programs it has, and those that it declares."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .manifest import Manifest
from .programs import find_program
from .report import ImageError, shown
from .view import View

OWN_ROWS = "/etc/mayfly/languages"
ROW_BYTES_MAX = 2**16
COMMANDS = ("compile", "warm", "check", "run")
PLACEHOLDERS = ("file", "stem", "sources", "flags", "out", "helpers", "heap_mib")


def is_text(value: object) -> bool:
    """Say whether a value can be a word of a command."""
    return isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value)


def is_words(value: object) -> bool:
    """Say whether a value is a list of such words."""
    return isinstance(value, list) and all(map(is_text, value))


def is_command(value: Any) -> bool:
    """Say whether a value is a command, none of whose words starts with a misspelt placeholder."""
    if not (is_words(value) and value and value[0]):
        return False
    return all(not (found := re.match(r"\{(\w+)\}(/|$)", word)) or found[1] in PLACEHOLDERS for word in value)


def programs_of(row: dict[str, Any]) -> list[str]:
    """Return what a row says that it needs, and the programs of its commands that no compiler makes."""
    parts = [row, *(row.get(variant) or {} for variant in VARIANTS)]
    firsts = [part[key][0] for part in parts for key in COMMANDS if part.get(key)]
    return [*(row.get("needs") or ()), *(word for word in firsts if re.fullmatch(r"/[^{]*|[^/{]+", word))]


Rule = tuple[Callable[[Any], object], str]
WORDS: Rule = (is_words, "a list of strings")
COMMAND: Rule = (is_command, f"a list of a program and its arguments, with no placeholder but {PLACEHOLDERS}")
MEMBERS: dict[str, Rule] = {
    "name": (
        lambda value: is_text(value) and re.fullmatch(r"[a-z][a-z0-9_+#.-]{0,39}", value),
        "a word in lower case",
    ),
    "extensions": (
        lambda value: is_words(value) and all(re.fullmatch(r"\.[^./]+", each) for each in value),
        'a list such as [".rb"]',
    ),
    "file": (lambda value: is_text(value) and re.fullmatch(r"\w[\w.-]{0,99}", value), "a plain file name"),
    "environment": (
        lambda value: isinstance(value, dict)
        and all(re.fullmatch(r"\w+", name) and is_text(text) for name, text in value.items()),
        "an object of variables",
    ),
    **dict.fromkeys(["aliases", "needs", "flags", "out_of_memory", "uncaught"], WORDS),
    **dict.fromkeys(["reads_input", "writes_output", "shows_use", "chance"], WORDS),
    **dict.fromkeys(["starts", "checks", "wrong_answer", "blames_test", "stubs", "missing_library"], WORDS),
    **dict.fromkeys(["empty_program", "comment", "quotes"], (is_text, "a string")),
    "stands_alone": (lambda value: isinstance(value, bool), "true or false"),
    **dict.fromkeys(COMMANDS, COMMAND),
}
# These hold members that replace the row's own, for one kind of program.
VARIANTS = ("contest", "tests")


def check_members(row: object, variants: tuple[str, ...]) -> None:
    """Raise ValueError unless a row, or one of its variants, has only known members of the right types."""
    if not isinstance(row, dict):
        raise ValueError("a row and its variants must be JSON objects")
    for key, value in row.items():
        if key in variants:
            check_members(value, ())
        elif key not in MEMBERS:
            raise ValueError(f'"{shown(key)}" is not one of {", ".join([*MEMBERS, *variants])}')
        elif value is not None and not MEMBERS[key][0](value):
            raise ValueError(f'"{key}" must be {MEMBERS[key][1]}')


def own_rows(view: View, stock: dict[str, Any]) -> dict[str, Any]:
    """Return the rows that an image declares, by name."""
    folder, rows = view.lookup(OWN_ROWS), {}
    for name in view.list(folder) if folder else ():
        file = view.lookup(f"{OWN_ROWS}/{name}")
        if not file or not name.endswith(".json"):
            continue
        try:
            row = json.loads(file.read(ROW_BYTES_MAX))
            check_members(row, VARIANTS)
            row["name"] = row.get("name") or name.removesuffix(".json")
            whole = stock.get(row["name"], {}) | row
            check_members({"name": row["name"]}, ())
            if not (whole.get("file") and whole.get("run")):
                raise ValueError('it needs "file" and "run"')
            if row["name"] in rows:
                raise ValueError(f"another file declares {row['name']} too")
        except (ValueError, RecursionError, ImageError) as error:
            raise ImageError(f"the image's {OWN_ROWS}/{shown(name)} is not a language: {error}") from None
        rows[row["name"]] = row
    return rows


def languages_of(prefix: Path, manifest: Manifest) -> list[str]:
    """Return the manifest's entries: each is a stock row's name, or the JSON of the image's own row."""
    paths = sorted((prefix / "libexec/mayfly/languages").glob("*.json"))
    stock = {path.stem: json.loads(path.read_bytes()) for path in paths}
    view = View(manifest.layers)
    own = own_rows(view, stock)

    def lacking(programs: list[str]) -> list[str]:
        return [program for program in programs if not find_program(view, manifest, program)]

    for name, row in own.items():
        if missing := lacking(programs_of(row)):
            raise ImageError(f"the image declares the language {name}, but lacks {shown(missing[0])}")
    usable = [name for name, row in stock.items() if name not in own and not lacking(row["needs"])]
    return [*map(json.dumps, own.values()), *usable]
