"""Reads the folder `data` as a tree of groups and tests."""

from __future__ import annotations

import base64
import posixpath
from dataclasses import dataclass, field
from typing import Any

from settings import Package, Settings, words
from tree import RefusalError, text_of


@dataclass
class Test:
    path: str  # without its ending
    settings: Settings


@dataclass
class Group:
    path: str
    own: Settings
    settings: Settings  # with those that it inherits
    items: list[Group | Test] = field(default_factory=list)

    def tests(self) -> list[Test]:
        return [test for item in self.items for test in (item.tests() if isinstance(item, Group) else [item])]

    def groups(self) -> list[Group]:
        """Gives this group and all those under it."""
        return [self, *(group for item in self.items if isinstance(item, Group) for group in item.groups())]


def read_group(package: Package, path: str = "data", inherited: Settings | None = None) -> Group:
    tree = package.tree
    own = package.read_yaml(f"{path}/testdata.yaml") | package.read_yaml(f"{path}/test_group.yaml")
    group = Group(path, own, (inherited or {}) | own)
    for child in tree.children(path):
        stem, ending = posixpath.splitext(child)
        if path == "data" and child not in ("data/sample", "data/secret"):
            continue
        if ending == ".files":
            raise RefusalError(f"a test's own files, such as {child}, are not supported")
        if tree.is_folder(child):
            group.items.append(read_group(package, child, group.settings))
        elif ending == ".in":
            group.items.append(Test(stem, group.settings | package.read_yaml(f"{stem}.yaml")))
        elif ending == ".ans" and not tree.is_file(f"{stem}.in"):
            raise RefusalError(f"{child} has no input file")
    group.items = [item for item in group.items if isinstance(item, Test) or item.items]
    return group


def _contents(data: bytes) -> str | dict[str, str]:
    try:
        return text_of(data)
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def read_test(package: Package, test: Test, needs_answer: bool) -> dict[str, Any]:
    if test.settings.get("args"):
        raise RefusalError(f"arguments for the submission, as {test.path} has, are not supported")
    answer = f"{test.path}.ans"
    return {
        "name": test.path.removeprefix("data/"),
        "input": _contents(package.tree.read(f"{test.path}.in")),
        "output": _contents(package.tree.read(answer))
        if needs_answer or package.tree.is_file(answer)
        else "",
        "arguments": words(package.settings, "validator_flags")
        + (words(test.settings, "output_validator_args") or words(test.settings, "output_validator_flags")),
    }
