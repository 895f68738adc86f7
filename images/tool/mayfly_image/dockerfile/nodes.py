"""Trees of files, which look the same whether they are an image, the context or an archive.

A path is a tuple of names from a tree's root. Symbolic links are followed here, within the tree, and never by
the host's kernel, so no link and no `..` leads out of it.
"""

import functools
import hashlib
import stat
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from .. import paths, view
from ..manifest import Layer
from ..paths import Names
from ..status import NS_PER_S, Status
from ..streams import chunks_of

Owner = tuple[int, int]


@dataclass(eq=False)
class Node:
    """A file of any type. Hard links share `identity` and `group`. A folder is read when it is needed."""

    status: Status
    identity: Hashable = None
    chunks: Callable[[], Iterable[bytes]] = tuple
    read_children: Callable[[], "dict[bytes, Node]"] = dict
    group: object = None

    @functools.cached_property
    def children(self) -> "dict[bytes, Node]":
        """What a folder holds, by name."""
        return self.read_children() if self.is_folder else {}

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder itself, and not a link to one."""
        return self.status.is_folder

    def child(self, name: bytes) -> "Node | None":
        """Return what a folder holds under a name."""
        return self.children.get(name)


Files = list[tuple[Names, Node]]


def new_folder(permissions: int = 0o755, owner: Owner = (0, 0)) -> Node:
    """Return an empty folder."""
    return Node(Status(stat.S_IFDIR | permissions, *owner, int(time.time()) * NS_PER_S))


def new_file(text: str, permissions: int) -> Node:
    """Return a file of root's."""
    content = text.encode(errors="surrogateescape")
    status = Status(stat.S_IFREG | permissions, modified_ns=int(time.time()) * NS_PER_S, size=len(content))
    return Node(status, chunks=lambda: [content])


def image_tree(layers: Sequence[Layer]) -> Node:
    """Return the root of an image's files."""

    def node_of(file: view.File) -> Node:
        return Node(
            file.status,
            file.identity,
            lambda: chunks_of(file.open()),
            lambda: {name: node_of(child) for name, child in file.children().items()},
        )

    return node_of(view.View(layers).root)


def split(path: str) -> Names:
    """Return the names in a path."""
    return tuple(name for name in view.split(path) if name not in (b"", b"."))


def find(root: Node, names: Names) -> Node | None:
    """Return the file at a path, following no link."""
    node = root
    for name in names:
        if name not in node.children:
            return None
        node = node.children[name]
    return node


def resolve(root: Node, names: Names) -> Names:
    """Return the path without links that a path stands for. Its last names need not exist."""
    return paths.resolve(root, names)[0]


def follow(root: Node, names: Names) -> Node | None:
    """Return the file that a path leads to."""
    return find(root, resolve(root, names))


def walk(node: Node, names: Names = ()) -> Iterator[tuple[Names, Node]]:
    """Yield a file and all below it, in order and with parents first."""
    yield names, node
    if node.children:
        paths.check_size(names)
    for name in sorted(node.children):
        yield from walk(node.children[name], (*names, name))


def content_digest(files: Files) -> str:
    """Return a hash of all that a copy keeps of files, but for their times."""
    digest = hashlib.sha256()
    first_names: dict[Hashable, Names] = {}
    for names, node in files:
        status = node.status
        facts = status.mode, status.user_id, status.group_id, status.size, status.major, status.minor
        first = first_names.setdefault((node.group, node.identity), names) if node.identity else names
        digest.update(repr((names, first, facts, status.target, status.attributes)).encode())
        for chunk in node.chunks() if status.size else ():
            digest.update(chunk)
    return digest.hexdigest()
