"""Reads recipes.ini, and gives each recipe the key that names its result in the cache.

The key covers all that the result depends on: the recipe's files, its sources, what it needs and the
compiler. So a result never changes once built, and clones at different commits share what they can.
"""

import configparser
import hashlib
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .sources import Source, read_sources

# Recipes use the system's own tools, whatever the user's PATH puts before them.
RECIPE_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


@dataclass(frozen=True)
class Recipe:
    """One section of recipes.ini."""

    name: str
    folder: Path
    sources: tuple[Source, ...]
    needs: tuple["Recipe", ...]
    key: str
    key_for_linking: str

    @property
    def entry(self) -> str:
        """The name of the result's folder in the cache."""
        return f"{self.name}-{self.key}"


def digest(parts: Iterable[str]) -> str:
    """Return a short hash of a list of strings."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def describe_files(folder: Path) -> list[str]:
    """Return the name and checksum of each file under a folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return [f"{path.relative_to(folder)} {hashlib.sha256(path.read_bytes()).hexdigest()}" for path in files]


def read_recipes(images: Path) -> dict[str, Recipe]:
    """Read the recipes in a folder laid out like images/. A recipe comes after those that it needs."""
    all_sources = read_sources(images / "sources.ini")
    table = configparser.ConfigParser(interpolation=None)
    table.read_string((images / "recipes.ini").read_text())
    compiler = subprocess.check_output(["gcc", "-dumpfullversion"], env={"PATH": RECIPE_PATH}, text=True)
    common = (images / "recipes" / "common.sh").read_text()

    recipes: dict[str, Recipe] = {}
    for name in table.sections():
        section = table[name]
        folder = images / "recipes" / name
        sources = tuple(all_sources[source] for source in section.get("sources", "").split())
        needs = tuple(recipes[need] for need in section.get("needs", "").split())
        assembles = section.getboolean("assembles", False)
        pins = [source.sha256 for source in sources]
        need_keys = [need.key if assembles else need.key_for_linking for need in needs]
        key = digest([compiler, common, *describe_files(folder), *pins, *need_keys])
        key_for_linking = digest(pins) if section.getboolean("stable_abi", False) else key
        recipes[name] = Recipe(name, folder, sources, needs, key, key_for_linking)
    return recipes
