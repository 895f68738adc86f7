"""A package's files, in a folder or an archive. Nothing is unpacked, and no link leads out of the package."""

from __future__ import annotations

import os
import posixpath
import stat
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

ARCHIVE_ENDINGS = (".zip", ".kpp")
BYTES_MAX = 1 << 30
LOOKS_MAX = 1_000_000  # links to folders can make a small package endless
DEPTH_MAX = 32
LINKS_MAX = 40


class RefusalError(Exception):
    """Says why a package cannot be graded."""


class Folder:
    def __init__(self, root: str) -> None:
        self._root = root

    def kind(self, path: str) -> int:
        """Gives one of stat's S_IF values, or 0 if there is nothing."""
        whole = os.path.join(self._root, path)
        return stat.S_IFMT(os.lstat(whole).st_mode) if os.path.lexists(whole) else 0

    def names(self, path: str) -> list[str]:
        return os.listdir(os.path.join(self._root, path))

    def target(self, path: str) -> str:
        return os.readlink(os.path.join(self._root, path))

    def open(self, path: str) -> IO[bytes]:
        return open(os.path.join(self._root, path), "rb")


class Archive:
    def __init__(self, path: str) -> None:
        self._zip = zipfile.ZipFile(path)
        self._files: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, set[str]] = {"": set()}
        for member in self._zip.infolist():
            parts = [part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".")]
            if len(parts) > DEPTH_MAX or ".." in parts:
                raise RefusalError(f"the archive has a member named {member.filename[:100]}")
            for depth, part in enumerate(parts):
                self._folders.setdefault("/".join(parts[:depth]), set()).add(part)
            if member.is_dir():
                self._folders.setdefault("/".join(parts), set())
            else:
                self._files["/".join(parts)] = member

    def kind(self, path: str) -> int:
        if path in self._folders:
            return stat.S_IFDIR
        if path not in self._files:
            return 0
        return stat.S_IFLNK if stat.S_ISLNK(self._files[path].external_attr >> 16) else stat.S_IFREG

    def names(self, path: str) -> list[str]:
        return list(self._folders[path])

    def target(self, path: str) -> str:
        with self.open(path) as file:
            return os.fsdecode(file.read(4096))

    def open(self, path: str) -> IO[bytes]:
        return self._zip.open(self._files[path])


class Tree:
    """Takes paths from the top of one package, which is the folder `top` of its store."""

    def __init__(self, store: Folder | Archive, top: str = "") -> None:
        self._store, self._top = store, top
        self._bytes = self._looks = 0

    def _resolve(self, path: str) -> str:
        self._looks += 1
        if self._looks > LOOKS_MAX or path.count("/") > DEPTH_MAX:
            raise RefusalError("it has too many files, or its folders are nested too deeply")
        done = [self._top] if self._top else []
        floor, left, links = len(done), path.split("/"), 0
        while left:
            part = left.pop(0)
            if part in ("", "."):
                continue
            if part == ".." and len(done) == floor:
                raise RefusalError(f"{path} is a link that leads out of the package")
            done = done[:-1] if part == ".." else [*done, part]
            if self._store.kind("/".join(done)) == stat.S_IFLNK:
                target = self._store.target("/".join(done))
                links += 1
                if target.startswith("/") or links > LINKS_MAX:
                    raise RefusalError(f"{path} is a link that is absolute or goes round in a circle")
                done, left = done[:-1], target.split("/") + left
        return "/".join(done)

    def is_folder(self, path: str) -> bool:
        return self._store.kind(self._resolve(path)) == stat.S_IFDIR

    def is_file(self, path: str) -> bool:
        return self._store.kind(self._resolve(path)) == stat.S_IFREG

    def children(self, path: str) -> list[str]:
        """Gives the paths in a folder, in order, without hidden ones. A missing folder has none."""
        names = self._store.names(self._resolve(path)) if self.is_folder(path) else []
        return [posixpath.join(path, name) for name in sorted(names) if not name.startswith(".")]

    def files_under(self, path: str) -> list[str]:
        if not self.is_folder(path):
            return [path]
        return [file for child in self.children(path) for file in self.files_under(child)]

    def read(self, path: str) -> bytes:
        if not self.is_file(path):
            raise RefusalError(f"{path} is missing, or is not a regular file")
        pieces = []
        try:
            with self._store.open(self._resolve(path)) as file:
                while piece := file.read(1 << 20):
                    self._bytes += len(piece)
                    if self._bytes > BYTES_MAX:
                        raise RefusalError(f"its files hold more than {BYTES_MAX >> 30} GiB")
                    pieces.append(piece)
        except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise RefusalError(f"cannot read {path}: {error}") from None
        return b"".join(pieces)


def text_of(data: bytes, errors: str = "strict") -> str:
    """Text that was saved on Windows becomes what it would be on Linux."""
    return data.decode("utf-8-sig", errors).replace("\r\n", "\n")


def _packages_in(path: str, may_hold_archives: bool) -> Iterator[tuple[str, Tree]]:
    store = Folder(path) if os.path.isdir(path) else Archive(path)
    name = os.path.basename(os.path.abspath(path))
    if store.kind("problem.yaml"):
        yield name if isinstance(store, Folder) else os.path.splitext(name)[0], Tree(store)
        return
    for child in sorted(each for each in store.names("") if not each.startswith((".", "__MACOSX"))):
        whole = os.path.join(path, child)
        if isinstance(store, Archive):
            if store.kind(f"{child}/problem.yaml"):
                yield child, Tree(store, child)
        elif os.path.lexists(os.path.join(whole, "problem.yaml")):
            yield child, Tree(Folder(whole))
        elif may_hold_archives and child.lower().endswith(ARCHIVE_ENDINGS) and os.path.isfile(whole):
            try:
                yield from _packages_in(whole, False)
            except (zipfile.BadZipFile, RefusalError) as error:
                raise RefusalError(f"{child}: {error}") from None


def find_packages(path: str) -> Iterator[tuple[str, Tree]]:
    """Gives the name and the files of the package at `path`, or of each that is directly in it."""
    found = False
    for package in _packages_in(path, True):
        found = True
        yield package
    if not found:
        raise RefusalError("there is no problem.yaml in it, or in a folder or archive directly under it")
