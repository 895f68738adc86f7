"""Unpacks wheels into a root tree, as the wheel specification says, under the prefix /usr.

A wheel is untrusted: each of its files becomes a plain file inside the tree, whatever its name claims.
"""

import configparser
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from .report import ImageError

SITE_PACKAGES = "usr/lib/python3.13/site-packages"
SCRIPTS = "usr/bin"
DATA_FOLDERS = {
    "purelib": SITE_PACKAGES,
    "platlib": SITE_PACKAGES,
    "scripts": SCRIPTS,
    "headers": "usr/include/python3.13",
    "data": "usr",
}
INTERPRETER_LINE = "#!/usr/bin/python3"
SCRIPT = """{interpreter_line}
import sys
from {module} import {first_name}

if __name__ == "__main__":
    sys.exit({function}())
"""


def name_and_version(file_name: str) -> tuple[str, str]:
    """Return the normalized name and the version in a wheel's or a .dist-info folder's name."""
    name, _, rest = file_name.removesuffix(".dist-info").partition("-")
    return re.sub(r"[-_.]+", "-", name).lower(), rest.partition("-")[0]


def installed_versions(trees: list[Path]) -> dict[str, str]:
    """Return the version of each package in some root trees."""
    found = (path for tree in trees for path in (tree / SITE_PACKAGES).glob("*-*.dist-info"))
    return dict(name_and_version(path.name) for path in found)


def destination(member: str) -> PurePosixPath:
    """Return where a wheel's file belongs, relative to the root."""
    path = PurePosixPath(member)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"the path {member!r} leads out of the package")
    top, *rest = path.parts
    if top.endswith(".data") and len(rest) >= 2 and rest[0] in DATA_FOLDERS:
        return PurePosixPath(DATA_FOLDERS[rest[0]], *rest[1:])
    return SITE_PACKAGES / path


def write_script(path: Path, content: bytes) -> None:
    """Write an executable file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)


def write_entry_points(text: str, tree: Path) -> None:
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
                interpreter_line=INTERPRETER_LINE, module=found[1], function=found[2], first_name=found[3]
            )
            write_script(tree / SCRIPTS / name, script.encode())


def install_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, tree: Path) -> None:
    """Write one of a wheel's files."""
    path = tree / destination(member.filename)
    if path.parent == tree / SCRIPTS:
        write_script(path, re.sub(rb"\A#!pythonw?", INTERPRETER_LINE.encode(), archive.read(member)))
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    path.chmod(0o755 if member.external_attr >> 16 & 0o111 else 0o644)
    if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", member.filename):
        write_entry_points(path.read_text(encoding="utf-8"), tree)


def install_wheel(wheel: Path, tree: Path) -> None:
    """Unpack a wheel into a tree that holds no symbolic link."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                if not member.is_dir():
                    install_member(archive, member, tree)
    except (ValueError, zipfile.BadZipFile, zlib.error, configparser.Error) as error:
        raise ImageError(f"{wheel.name} is not a sound wheel: {error}") from None
