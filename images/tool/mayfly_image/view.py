"""An image's files as the guest sees them, read from its layers without unpacking any."""

import stat
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast

from . import paths
from .erofs.reader import Inode, LayerFile
from .manifest import Layer
from .report import ImageError, size_text
from .status import Status
from .streams import file_of

READ_BYTES_MAX = 16 * 2**20


def split(path: str) -> list[bytes]:
    """Return the names along a path."""
    return path.encode(errors="surrogateescape").split(b"/")


def text_of(name: bytes) -> str:
    """Return a name, or a path, in the form that the view takes."""
    return name.decode(errors="surrogateescape")


class File:
    """A file or a folder. A folder has an inode in each layer that adds to it, the uppermost first."""

    __slots__ = ("folders", "inodes", "status")

    def __init__(self, inodes: list[Inode]) -> None:
        self.inodes = inodes
        self.status = inodes[0].status if inodes else Status(stat.S_IFDIR | 0o755)
        self.folders: dict[bytes, File] = {}

    @property
    def links(self) -> int:
        """The number of names that its layer gives it."""
        return self.inodes[0].links if self.inodes else 2

    @property
    def identity(self) -> tuple[int, int]:
        """Equal for the names of one file, and only for those, within one view."""
        return (self.inodes[0].file.fd, self.inodes[0].number) if self.inodes else (-1, 0)

    def child(self, name: bytes) -> "File | None":
        """Return what a folder holds under a name."""
        if name in self.folders or not self.status.is_folder:
            return self.folders.get(name)
        found: list[Inode] = []
        for folder in self.inodes:
            if name not in folder.names():
                continue
            inode = folder.child(name)
            if not inode.status.is_folder:
                if found:
                    break
                return None if inode.status.is_whiteout else File([inode])
            found.append(inode)
            if inode.is_opaque:
                break
        return self.folders.setdefault(name, File(found)) if found else None

    def children(self) -> dict[bytes, "File"]:
        """Return all that a folder holds, in order."""
        names = {name for inode in self.inodes if self.status.is_folder for name in inode.names()}
        return {name: file for name in sorted(names) if (file := self.child(name))}

    def descendants(self, above: paths.Names = ()) -> Iterator[tuple[paths.Names, "File"]]:
        """Yield all that lies under a folder, each folder before what it holds."""
        paths.check_size(above)
        for name, file in self.children().items():
            yield (*above, name), file
            if file.status.is_folder:
                yield from file.descendants((*above, name))

    def open(self) -> BinaryIO:
        """Return a regular file's bytes as a stream."""
        return file_of(self.inodes[0].chunks() if self.status.size else [])

    def read(self, most: int = READ_BYTES_MAX) -> bytes:
        """Return a regular file's bytes."""
        if self.status.size > most:
            raise ImageError(f"a file in the image is larger than {size_text(most)}, too large for its kind")
        return self.open().read()


class View:
    """The merged files of some layers, which are listed bottom first. No link leads out of them."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.root = File([LayerFile(layer).root() for layer in layers][::-1])

    def lookup(self, path: str, follow: bool = True) -> File | None:
        """Return what is at a path. A link at its very end is followed only with `follow`."""
        return cast(File | None, paths.resolve(self.root, split(path), follow=follow)[1])

    def resolve(self, path: str, follow: bool = True) -> str:
        """Return the absolute path that a path leads to, whether or not anything is there."""
        return "/" + text_of(b"/".join(paths.resolve(self.root, split(path), follow=follow)[0]))

    def list(self, folder: File) -> dict[str, File]:
        """Return what a folder holds, in order."""
        return {text_of(name): file for name, file in folder.children().items()}

    def walk(self, folder: File) -> Iterator[tuple[str, File]]:
        """Yield all that lies under a folder, by its path from there, each folder before what it holds."""
        return ((text_of(b"/".join(names)), file) for names, file in folder.descendants())

    def read_text(self, path: str) -> str | None:
        """Return a regular file's text, or None if there is no such file."""
        file = self.lookup(path)
        return text_of(file.read()) if file and stat.S_ISREG(file.status.mode) else None
