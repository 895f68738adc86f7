"""Runs `pip download` for an image's Python: confined_pip.py PIP_ZIP SURVEY NOTES ARGUMENT...

--only-binary does not stop pip from building a folder, an archive or a repository that is named outright, and
a requirements file can undo it. But pip runs a package's code only in a child process, so with none allowed,
no such code runs whatever is asked for.

pip has flags for another Python's wheel tags, but not for its markers or for the packages that it has. Those
are taken from the JSON file SURVEY, and set inside pip, whose version is pinned with Mayfly's CPython. What
the user should know of the result is written to the file NOTES, a line each.
"""

import collections
import contextlib
import functools
import importlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

STARTS_A_PROGRAM = {"subprocess.Popen", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"}
REFUSAL = "Mayfly builds no package on the host"


def refuse_programs(event: str, _details: tuple[object, ...]) -> None:
    """Refuse with a PermissionError, which pip ignores where it only asks a program for its version."""
    if event in STARTS_A_PROGRAM:
        raise PermissionError(REFUSAL)


def internal(name: str) -> Any:
    """Return one of pip's own modules."""
    return importlib.import_module(f"pip._internal.{name}")


def packaging(name: str) -> Any:
    """Return a module of the library `packaging` that pip includes."""
    return importlib.import_module(f"pip._vendor.packaging.{name}")


def requirements_of(package: dict[str, Any]) -> Iterator[Any]:
    """Yield what an installed package needs. An image does not get to name an address for pip to fetch."""
    for text in package["requires"]:
        with contextlib.suppress(ValueError):
            requirement = packaging("requirements").Requirement(text)
            if not requirement.url and str(requirement).isprintable():
                yield requirement


def show_installed(packages: list[dict[str, Any]], folder: Path) -> None:
    """Make pip take the packages for installed, by descriptions of them in a new folder on its path."""
    folder.mkdir()
    for package in packages:
        with contextlib.suppress(ValueError):
            name, version = package["name"], packaging("version").Version(package["version"])
            lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            lines += [f"Requires-Dist: {requirement}" for requirement in requirements_of(package)]
            lines += [f"Provides-Extra: {extra}" for extra in package["extras"] if extra.isprintable()]
            description = folder / f"{name.replace('-', '_')}-{version}.dist-info"
            description.mkdir()
            (description / "METADATA").write_text("\n".join([*lines, ""]), encoding="utf-8")
    sys.path.append(str(folder))
    command = internal("commands.download").DownloadCommand
    command.make_resolver = staticmethod(functools.partial(command.make_resolver, ignore_installed=False))


def watch(owner: Any, method: str, note: Callable[..., None]) -> None:
    """Call `note` with the result and the arguments of each call of a method."""
    original = getattr(owner, method)

    def watched(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        note(result, *arguments, **keywords)
        return result

    setattr(owner, method, watched)


class Offers:
    """What pip saw of each project: its versions, those with a usable wheel, and the ranges asked for."""

    def __init__(self, python_version: str) -> None:
        self.python_version = python_version
        self.released: dict[str, set[Any]] = collections.defaultdict(set)
        self.usable: dict[str, set[Any]] = collections.defaultdict(set)
        self.ranges: dict[str, list[Any]] = collections.defaultdict(list)
        finding = internal("index.package_finder")
        watch(finding.LinkEvaluator, "evaluate_link", self.note_file)
        watch(finding.PackageFinder, "find_best_candidate", self.note_range)

    def note_file(self, verdict: tuple[Any, str], _evaluator: object, link: Any) -> None:
        """Note a file of the index, unless its release is withdrawn or is for other versions of Python."""
        found = re.fullmatch(r"(.+?)-(\d[^-]*)(-.+\.whl|\.tar\.gz|\.zip)", link.filename)
        with contextlib.suppress(ValueError):
            pythons = packaging("specifiers").SpecifierSet(link.requires_python or "")
            if found and not link.is_yanked and self.python_version in pythons:
                name = packaging("utils").canonicalize_name(found[1])
                kept = self.usable if verdict[0].name == "candidate" else self.released
                kept[name].add(packaging("version").Version(found[2]))

    def note_range(self, *_: object, project_name: str, specifier: Any, **_others: object) -> None:
        """Note the versions that the requirements so far allow."""
        self.ranges[project_name].append(specifier)

    def fallbacks(self, chosen: dict[str, Any]) -> Iterator[str]:
        """Yield a line for each package that would be newer if its newest release had a usable wheel."""
        for name, version in chosen.items():
            ranges = [each for each in self.ranges[name] if each.contains(version, prereleases=True)]
            allowed = [
                other
                for other in self.released[name] | self.usable[name]
                if other > version and not other.is_prerelease and all(other in each for each in ranges)
            ]
            if ranges and allowed and not self.usable[name].intersection(allowed):
                yield f"took {name} {version}, since {max(allowed)} has no wheel that the image can use"


def conflicts(packages: list[dict[str, Any]], chosen: dict[str, Any]) -> Iterator[str]:
    """Yield a line for each need of a package that stays which a new version does not meet."""
    for package in (package for package in packages if package["name"] not in chosen):
        for requirement in requirements_of(package):
            name = packaging("utils").canonicalize_name(requirement.name)
            if name in chosen and not requirement.specifier.contains(chosen[name], prereleases=True):
                with contextlib.suppress(ValueError):
                    if not requirement.marker or requirement.marker.evaluate():
                        yield f"{package['name']} needs {requirement}, but gets {chosen[name]}"


def main(pip_zip: str, survey_file: str, notes_file: str, *arguments: str) -> int:
    """Download into the folder of the notes, and return pip's status."""
    sys.path.append(pip_zip)
    importlib.import_module("pip")
    sys.path.remove(pip_zip)  # or pip would take itself for one of the image's packages
    # pip would run the dynamic loader that this file names to learn the platform, which its flags give.
    sys.executable = os.devnull
    sys.addaudithook(refuse_programs)
    survey, notes = json.loads(Path(survey_file).read_bytes()), Path(notes_file)
    packaging("markers").default_environment = survey["markers"].copy
    show_installed(survey["installed"], notes.with_name("image"))
    offers = Offers(survey["markers"]["python_full_version"])
    status: int = internal("cli.main").main(["download", f"--dest={notes.parent}", *arguments])
    chosen = dict(
        packaging("utils").parse_wheel_filename(path.name)[:2] for path in notes.parent.glob("*.whl")
    )
    lines = sorted([*offers.fallbacks(chosen), *conflicts(survey["installed"], chosen)])
    notes.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
