"""The context: the host's folder that COPY reads, without what its .dockerignore leaves out."""

import functools
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..budget import DEPTH_MAX
from ..paths import Names, joined
from ..report import ImageError, shown
from ..status import NS_PER_S, Status
from ..store import Store
from ..streams import chunks_at
from .nodes import Files, Node, content_digest, follow, new_folder
from .patterns import Exclusions

# A file that changed more recently than this could change again and keep its times.
SETTLING_NS = 2 * NS_PER_S


class Stamp(NamedTuple):
    """What the host's kernel changes whenever a file's content does."""

    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, found: os.stat_result) -> "Stamp":
        """Return a file's stamp."""
        return cls(found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def unchanged_chunks(path: bytes, stamp: Stamp) -> Iterator[bytes]:
    """Read a file, which must stay as it was listed, or a layer would be cached under another's key."""
    fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if Stamp.of(os.fstat(fd)) == stamp:
            yield from chunks_at(fd, 0, stamp.size)
        if Stamp.of(os.fstat(fd)) != stamp:
            raise ImageError(f"{shown(path)} changed while it was being copied")
    finally:
        os.close(fd)


class Context:
    """Lists the folder anew for each step, so a file may be edited until a step reads it."""

    def __init__(self, store: Store, folder: Path | None, ignore_file: Path | None) -> None:
        self.store, self.folder = store, folder and folder.resolve()
        self.own_folder = bytes(store.own_folder.resolve())
        self.exclusions = Exclusions([])
        try:
            if ignore_file:
                self.exclusions = Exclusions.from_file(ignore_file.read_bytes())
            elif node := follow(self.tree(), (b".dockerignore",)):
                self.exclusions = Exclusions.from_file(b"".join(node.chunks()))
            elif self.folder and (self.folder / ".dockerignore").exists():
                raise ImageError("it leads out of the context")
        except ImageError as error:
            raise ImageError(f"{ignore_file or '.dockerignore'}: {error}") from None

    def tree(self, *, ignoring: bool = True) -> Node:
        """Return the context's root. All its files belong to root."""
        if self.folder is None:
            return new_folder()
        exclusions = self.exclusions if ignoring else Exclusions([])
        return self.node_at(bytes(self.folder), (), self.folder.stat(), exclusions)

    def node_at(self, path: bytes, names: Names, found: os.stat_result, exclusions: Exclusions) -> Node:
        """Return one of the host's files, given its path there and in the context."""
        status = Status(found.st_mode, modified_ns=found.st_mtime_ns)
        if stat.S_ISREG(status.mode):
            status.size, stamp = found.st_size, Stamp.of(found)
            return Node(status, stamp, functools.partial(unchanged_chunks, path, stamp))
        if status.is_link:
            status.target = os.readlink(path)
        status.major, status.minor = os.major(found.st_rdev), os.minor(found.st_rdev)
        return Node(status, read_children=functools.partial(self.read_folder, path, names, exclusions))

    def read_folder(self, path: bytes, names: Names, exclusions: Exclusions) -> dict[bytes, Node]:
        """Return what a folder holds, but for sockets and for the store that this build is writing to."""
        if len(names) > DEPTH_MAX:
            raise ImageError(f"{shown(path)} lies more than {DEPTH_MAX} folders deep")
        children = {}
        for entry in list(os.scandir(path)):
            below = (*names, entry.name)
            is_excluded = exclusions.excludes(below)
            if entry.path == self.own_folder or (is_excluded and not exclusions.may_keep_some_of(below)):
                continue
            try:
                node = self.node_at(entry.path, below, entry.stat(follow_symlinks=False), exclusions)
            except FileNotFoundError:
                continue  # deleted since it was listed
            if not stat.S_ISSOCK(node.status.mode) and (not is_excluded or node.children):
                children[entry.name] = node
        return children

    def explain_absence(self, names: Names) -> str:
        """Say why a path is not in the context."""
        name = joined(names)[1:]
        if self.folder is None:
            return f"{name} cannot be copied, since the build has no context"
        if follow(self.tree(ignoring=False), names):
            return f"{name} is left out of the context by .dockerignore"
        is_outside = os.path.lexists(b"/".join((bytes(self.folder), *names)))
        return f"{name} {'is a link to nothing in' if is_outside else 'is not in'} the context, {self.folder}"

    def digest(self, files: Files) -> str:
        """Return `content_digest`, reading the files only if one has changed since an earlier build."""
        stamps = [node.identity for _, node in files if isinstance(node.identity, Stamp)]
        key = f"context {[(names, node.identity or node.status) for names, node in files]}"
        if known := self.store.recall_text(key):
            return known
        settled_ns = time.time_ns() - SETTLING_NS
        digest = content_digest(files)
        if all(stamp.changed_ns < settled_ns for stamp in stamps):
            self.store.remember_text(key, digest)
        return digest
