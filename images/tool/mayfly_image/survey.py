"""Asks an image's Python, in a VM, which wheels it can use. The answer is not trusted."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from .archive.documents import Document, parse_json, take, take_list
from .manifest import Manifest
from .report import ImageError, shown
from .runner import NoRunnerError, find_python, last_line, version_of
from .store import Store
from .trial import capture

GUEST_PROGRAMS = Path(__file__).with_name("guest")
LIMITS = ("--timeout=120", "--memory=1024", f"--max-output={16 * 2**20}")
OLD_TAGS = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class Package:
    """An installed package. If it `is_behind`, a new version would come before it on the module path."""

    name: str
    version: str
    requires: list[str]
    extras: list[str]
    folder: str
    is_behind: bool


@dataclass(frozen=True)
class Survey:
    """An image's Python. `c_library` is such as "glibc 2.36", and is empty if the program is static."""

    python: str
    abi: str
    c_library: str
    markers: dict[str, str]
    folders: dict[str, str]
    installed: list[Package]

    def platforms(self) -> list[str]:
        """Return the platform tags of the wheels that it can load, the best first."""
        kind, _, version = self.c_library.partition(" ")
        newest = int(version.partition(".")[2] or 0)
        if kind == "musl":
            return [f"musllinux_1_{minor}_x86_64" for minor in range(newest, -1, -1)]
        if kind == "glibc":
            tags = (tag for n in range(newest, 4, -1) for tag in (f"manylinux_2_{n}", OLD_TAGS.get(n)) if tag)
            return [f"{tag}_x86_64" for tag in (*tags, "linux")]
        return ["any"]

    def usable_wheels(self) -> str:
        """Return the same for a message."""
        kinds = {"musl": "musllinux", "glibc": "manylinux"}
        kind = kinds.get(self.c_library.partition(" ")[0])
        tagged = f" or tagged {kind} x86_64 for {self.c_library} or older" if kind else ""
        return f"wheels for Python {self.markers['python_version']} that are pure Python{tagged}"


def normalized(name: str) -> str:
    """Return the spelling of a package's name that all its spellings share."""
    return re.sub(r"[-_.]+", "-", name).lower()


def checked(text: str, pattern: str) -> str:
    """Return a part of the answer, which must have a form."""
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ImageError(f"the image's Python describes itself with '{shown(text)}', which makes no sense")
    return text


def texts(answer: Document, key: str) -> dict[str, str]:
    """Return a table of texts in the answer."""
    table = take(answer, key, dict)
    return {name: take(table, name, str) for name in table}


def read_packages(answer: Document) -> list[Package]:
    """Return the packages that an import would find. One whose name or version is not sound is left out."""
    packages: dict[str, Package] = {}
    for each in take_list(answer, "installed", dict):
        name, version = normalized(take(each, "name", str)), take(each, "version", str)
        if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,99} [\w.!+-]{1,99}", f"{name} {version}", re.ASCII):
            lists = take_list(each, "requires", str), take_list(each, "extras", str)
            package = Package(name, version, *lists, take(each, "folder", str), bool(each.get("is_behind")))
            packages.setdefault(name, package)
    return list(packages.values())


def take_survey(store: Store, manifest: Manifest, scratch: Path) -> Survey:
    """Ask as the image's user, who may have packages of their own."""
    python = find_python(store, manifest, scratch)
    if not python:
        raise ImageError("the image cannot take packages, since it has no python3 or python on its PATH")
    bare = dataclasses.replace(manifest, runner="", runner_layer="", preload=[])
    source = (GUEST_PROGRAMS / "survey.py").read_text()
    done = capture(store.prefix, bare, scratch, "exec", *LIMITS, "--", python, "-c", source)
    found = re.search(r"^survey: (.*)$", done.stdout, re.MULTILINE)
    if done.returncode != 0 or not found:
        try:
            version_of(store, bare, scratch, python)
            cause = f"its {shown(python)} failed ({last_line(done.stderr)})"
        except NoRunnerError as error:
            cause = str(error)
        raise ImageError(f"the image cannot take packages, since {cause}")
    answer = parse_json(found[1].encode(), dict, "what the image's Python says of itself")
    markers = texts(answer, "markers")
    checked(markers.get("implementation_name", ""), "cpython")
    checked(markers.get("python_version", ""), r"3\.\d\d?")
    checked(markers.get("python_full_version", ""), r"3\.\d\d?\.\d{1,3}[\w+]{0,9}")
    markers["python_full_version"] = markers["python_full_version"].removesuffix("+")
    abi = checked(take(answer, "abi", str), r"cp3\d\d?t?")
    c_library = checked(take(answer, "c_library", str), r"(glibc 2\.\d\d?|musl 1\.\d)?")
    return Survey(python, abi, c_library, markers, texts(answer, "folders"), read_packages(answer))
