"""Reads a package's YAML files, and fills its constants into the files that may use them."""

from __future__ import annotations

import math
import re
from typing import Any

import yaml
from tree import RefusalError, Tree, text_of

Settings = dict[str, Any]


class Package:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._constants: dict[str, str] = {}
        self.settings = self.read_yaml("problem.yaml")
        self.version = word(self.settings.get("problem_format_version") or "legacy", "the format's version")
        self.is_legacy = self.version.startswith("legacy")
        for name, value in mapping(self.settings, "constants").items():
            for variant, text in (value if isinstance(value, dict) else {"value": value}).items():
                self._constants[f"{name}.{variant}"] = word(text, f"the constant {name}")

    def fill(self, text: str) -> str:
        return re.sub(
            r"\{\{(\w+)(?:\.(\w+))?\}\}",
            lambda found: self._constants.get(f"{found[1]}.{found[2] or 'value'}", found[0]),
            text,
        )

    def read_source(self, path: str) -> str:
        return self.fill(text_of(self.tree.read(path), "replace"))

    def read_yaml(self, path: str) -> Settings:
        """A file that is absent or empty has no settings."""
        try:
            settings = yaml.safe_load(self.read_source(path)) if self.tree.is_file(path) else None
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise RefusalError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(settings, dict | None):
            raise RefusalError(f"{path} is not a map of settings")
        return {key: value for key, value in (settings or {}).items() if value is not None}


def mapping(settings: Settings, key: str) -> Settings:
    value = settings.get(key) or {}
    if not isinstance(value, dict):
        raise RefusalError(f"{key} must be a map")
    return value


def word(value: object, what: str) -> str:
    if isinstance(value, list | dict):
        raise RefusalError(f"{what} must be a single value")
    return str(value)


def words(settings: Settings, key: str) -> list[str]:
    """The older formats write words in one string, and the newer as a list."""
    value = settings.get(key, [])
    return [word(each, key) for each in value] if isinstance(value, list) else word(value, key).split()


def number(value: object, what: str, may_be_infinite: bool = False) -> float:
    try:
        result = float(word(value, what))
    except ValueError:
        result = math.nan
    if math.isnan(result) or (math.isinf(result) and not may_be_infinite):
        raise RefusalError(f"{what} must be a number")
    return result
