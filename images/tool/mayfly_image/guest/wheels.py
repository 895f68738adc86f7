"""Installs the wheels that lie beside it, as the wheel specification says and as plan.json there directs.

The plan has `folders`, where each kind of file belongs, and `replaced`, the name and folder of each package
to remove first. A failure's last line names its cause.
"""

from __future__ import annotations

import base64
import configparser
import contextlib
import csv
import hashlib
import json
import os
import py_compile
import re
import sys
import warnings
import zipfile
import zlib
from importlib import metadata
from pathlib import Path, PurePosixPath

SCRIPT = """#!{python}
import sys
from {module} import {first_name}

if __name__ == "__main__":
    sys.exit({function}())
"""


def files_of(package: metadata.Distribution, folder: Path) -> list[Path] | None:
    """Return an installed package's files, if it says which they are. Only a wheel leaves a RECORD."""
    if record := package.read_text("RECORD"):
        return [folder / row[0] for row in csv.reader(record.splitlines()) if row]
    description = Path(package._path)  # type: ignore[attr-defined]
    if listed := package.read_text("installed-files.txt"):
        tops = [description / line for line in listed.splitlines() if not (description / line).is_dir()]
    elif (modules := package.read_text("top_level.txt")) and not package.read_text("namespace_packages.txt"):
        names = filter(str.isidentifier, modules.split())
        tops = [path for name in names for end in ("", ".py", ".*so") for path in folder.glob(name + end)]
    else:
        return None
    return [path for top in [*tops, description] for path in (top, *top.rglob("*"))]


def remove(name: str, folder: str) -> None:
    """Remove an installed package's files, their bytecode, and the folders that this leaves empty."""
    for package in list(metadata.distributions(name=name, path=[folder])):
        files = files_of(package, Path(folder))
        if files is None:
            sys.exit(f"{name} in {folder} cannot be replaced, since it has no list of its files")
        paths = [Path(os.path.normpath(path)) for path in files]
        paths += [
            compiled
            for path in paths
            if path.suffix == ".py"
            for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc")
        ]
        for path in paths:
            if not path.is_dir():
                path.unlink(missing_ok=True)
        above = {parent for path in paths for parent in path.parents if Path(folder) in parent.parents}
        for parent in sorted(above, reverse=True):
            with contextlib.suppress(OSError):
                parent.rmdir()


def compile_module(path: Path) -> str | None:
    """Return the path of a file's new bytecode. Templates and test data often are not valid Python."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return py_compile.compile(str(path), doraise=True)
        except py_compile.PyCompileError:
            return None


def take_owner(path: Path) -> None:
    """Give a new file to the owner of its folder, so that this user's pip can replace it."""
    above = path.parent.stat()
    os.chown(path, above.st_uid, above.st_gid)


def make_folder(path: Path) -> None:
    """Make a folder and those above it, if they are missing."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir()
        take_owner(path)


class Wheel:
    """A wheel that is being installed. `written` has the digest and the size of each file so far."""

    def __init__(self, archive: zipfile.ZipFile, folders: dict[str, str]) -> None:
        self.archive, self.folders = archive, {kind: Path(path) for kind, path in folders.items()}
        tops = {name.partition("/")[0] for name in archive.namelist()}
        descriptions = [top for top in tops if top.endswith(".dist-info")]
        if len(descriptions) != 1:
            raise ValueError("it must have exactly one .dist-info folder")
        self.description = descriptions[0]
        is_pure = re.search(rb"(?mi)^Root-Is-Purelib: *true", archive.read(f"{self.description}/WHEEL"))
        self.root = self.folders["purelib" if is_pure else "platlib"]
        self.folders["headers"] /= self.description.partition("-")[0]
        self.written: dict[Path, tuple[str, str]] = {}

    def destination(self, member: str) -> Path:
        """Return where one of its files belongs."""
        path = PurePosixPath(member)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError(f"the path {member!r} leads out of the package")
        top, *rest = path.parts
        if top.endswith(".data") and len(rest) >= 2 and rest[0] in self.folders:
            return self.folders[rest[0]].joinpath(*rest[1:])
        return self.root / path

    def write(self, path: Path, content: bytes, *, is_program: bool = False) -> None:
        """Write a new file, and so never through a link."""
        make_folder(path.parent)
        path.unlink(missing_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755 if is_program else 0o644), "wb") as file:
            file.write(content)
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        self.written[path] = f"sha256={digest}", str(len(content))

    def write_commands(self, text: str) -> None:
        """Write the commands that an entry_points.txt declares."""
        table = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
        table.optionxform = str  # type: ignore[assignment, method-assign]
        table.read_string(text)
        for section in {"console_scripts", "gui_scripts"}.intersection(table):
            for name, target in table[section].items():
                found = re.fullmatch(r"([\w.]+)\s*:\s*((\w+)[\w.]*)\s*(\[.*\])?", target)
                if not found or "/" in name or name in (".", ".."):
                    raise ValueError(f"the command {name!r} is not declared as NAME = MODULE:FUNCTION")
                script = SCRIPT.format(
                    python=sys.executable, module=found[1], function=found[2], first_name=found[3]
                )
                self.write(self.folders["scripts"] / name, script.encode(), is_program=True)

    def write_member(self, member: zipfile.ZipInfo) -> None:
        """Write one of its files, and what follows from it."""
        path, content = self.destination(member.filename), self.archive.read(member)
        is_script = path.parent == self.folders["scripts"]
        if is_script:
            content = re.sub(rb"\A#!pythonw?", lambda _: b"#!" + os.fsencode(sys.executable), content)
        self.write(path, content, is_program=is_script or bool(member.external_attr >> 16 & 0o111))
        if member.filename == f"{self.description}/entry_points.txt":
            self.write_commands(content.decode())
        # A package's own tests are much of its code, and are seldom imported.
        is_module = path.suffix == ".py" and not is_script and "/tests/" not in member.filename
        if is_module:
            make_folder(path.parent / "__pycache__")
            if compiled := compile_module(path):
                self.written[Path(compiled)] = "", ""

    def install(self) -> None:
        """Write all its files, and the list of them by which pip can remove it."""
        for member in self.archive.infolist():
            if not member.is_dir():
                self.write_member(member)
        self.write(self.root / self.description / "INSTALLER", b"mayfly\n")
        record = self.root / self.description / "RECORD"
        self.written[record] = "", ""
        with record.open("w", encoding="utf-8", newline="") as file:
            rows = ((os.path.relpath(path, self.root), *facts) for path, facts in self.written.items())
            csv.writer(file).writerows(rows)
        for path in self.written:
            take_owner(path)


def main() -> None:
    """Carry out the plan."""
    here = Path(__file__).parent
    plan = json.loads((here / "plan.json").read_bytes())
    os.umask(0o022)
    for name, folder in plan["replaced"]:
        remove(name, folder)
    for path in sorted(here.glob("*.whl")):
        print("Installing", *path.name.split("-")[:2], flush=True)
        try:
            with zipfile.ZipFile(path) as archive:
                Wheel(archive, plan["folders"]).install()
        except (ValueError, KeyError, zipfile.BadZipFile, zlib.error, configparser.Error) as error:
            sys.exit(f"{path.name} is not a sound wheel: {error}")


if __name__ == "__main__":
    main()
