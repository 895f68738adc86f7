"""The files of a saved image: a folder, or a tar archive that is read in place."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from .. import paths
from ..budget import LINKS_FOLLOWED_MAX, Budget
from ..report import ImageError, Meter, shown
from ..streams import chunks_at, chunks_of, file_of, write_sparsely
from .compression import MAGIC_BYTES, compression_of, decompressed
from .tar import TarReader


@dataclass(frozen=True)
class Blob:
    """A run of bytes in an open file."""

    fd: int
    offset: int
    size: int

    def chunks(self) -> Iterator[bytes]:
        """Yield the bytes."""
        return chunks_at(self.fd, self.offset, self.size)


class Source(Protocol):
    """Files by their paths."""

    def find(self, path: str) -> Blob | None:
        """Return a regular file, or None if there is none."""


def split(path: str) -> paths.Names:
    """Return the names along a path that a document gives."""
    if "\0" in path:
        raise ImageError(f"the path {shown(path)} holds a NUL")
    return paths.split(path.encode(errors="replace"))


@dataclass
class Folder:
    """An OCI layout, or an unpacked `docker save` archive."""

    path: Path
    open_files: contextlib.ExitStack
    blobs: dict[str, Blob] = field(default_factory=dict)

    def find(self, path: str) -> Blob | None:
        """Return a regular file, or None if there is none."""
        root = os.path.realpath(self.path)
        real = os.path.realpath(os.path.join(root, *map(os.fsdecode, split(path))))
        if os.path.commonpath([root, real]) != root:
            raise ImageError(f"{shown(path)} is a link that leads out of the folder")
        if real not in self.blobs and os.path.isfile(real):
            fd = os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            self.open_files.callback(os.close, fd)
            self.blobs[real] = Blob(fd, 0, os.fstat(fd).st_size)
        return self.blobs.get(real)


@dataclass
class Archive:
    """A plain tar file, and where its members lie."""

    whole: Blob = Blob(-1, 0, 0)
    blobs: dict[paths.Names, Blob] = field(default_factory=dict)
    links: dict[paths.Names, bytes] = field(default_factory=dict)
    top_names: set[bytes] = field(default_factory=set)

    def note_members(self, reader: TarReader, fd: int, start: int) -> None:
        """Note where each member lies in a file, in which the archive begins at `start`."""
        for member in reader:
            names = paths.split(member.path)
            self.top_names.update(names[:1])
            self.blobs.pop(names, None)
            self.links.pop(names, None)
            if member.hard_link is not None:
                if blob := self.blobs.get(paths.split(member.hard_link)):
                    self.blobs[names] = blob
            elif member.status.is_link:
                self.links[names] = member.status.target
            elif stat.S_ISREG(member.status.mode) and member.extents is None:
                self.blobs[names] = Blob(fd, start + reader.position, member.status.size)

    def find(self, path: str) -> Blob | None:
        """Return a regular file, or None if there is none. `docker save` links a layer that it repeats."""
        names = split(path)
        for _ in range(LINKS_FOLLOWED_MAX):
            count = next((count for count in range(1, len(names) + 1) if names[:count] in self.links), 0)
            if not count:
                return self.blobs.get(names)
            target = self.links[names[:count]]
            joined = b"/".join([*names[: count - 1], target, *names[count:]])
            if target.startswith(b"/") or os.path.normpath(joined).split(b"/")[0] == b"..":
                raise ImageError(f"{shown(path)} is a link that leads out of the archive, to {shown(target)}")
            names = paths.split(joined)
        raise ImageError(f"{shown(path)} leads through a loop of symbolic links")


def read_in_place(file: BinaryIO) -> Archive:
    """Return a plain archive that starts at a regular file's position."""
    fd, start = file.fileno(), file.tell()
    archive = Archive(Blob(fd, start, os.fstat(fd).st_size - start))
    archive.note_members(TarReader(file, Budget()), fd, start)
    return archive


def read_through(chunks: Iterable[bytes], copy: BinaryIO) -> Archive:
    """Return an archive that can be read only once, after copying its plain bytes to an empty file."""

    def copied() -> Iterator[bytes]:
        for chunk in decompressed(chunks):
            write_sparsely(copy, chunk)
            yield chunk

    archive, reader = Archive(), TarReader(file_of(copied()), Budget())
    archive.note_members(reader, copy.fileno(), 0)
    reader.finish()
    archive.whole = Blob(copy.fileno(), 0, copy.truncate())
    return archive


@contextlib.contextmanager
def open_source(path: str, scratch: Path) -> Iterator[Archive | Folder]:
    """Open a folder, an archive, or the standard input if the path is `-`."""
    with contextlib.ExitStack() as stack:
        if path != "-" and os.path.isdir(path):
            yield Folder(Path(path), stack)
            return
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if file.isatty():
            raise ImageError("it is a terminal, not an archive")
        status = os.fstat(file.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        if size and not compression_of(os.pread(file.fileno(), MAGIC_BYTES, file.tell())):
            yield read_in_place(file)
            return
        copy = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
        with Meter("Reading the archive", size) as meter:
            archive = read_through(meter.counted(chunks_of(file)), copy)
        yield archive
