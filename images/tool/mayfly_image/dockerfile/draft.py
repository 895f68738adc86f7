"""A layer in the making: changes to an image's tree, which are then written out."""

import dataclasses
import hashlib
import stat
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ..archive.tar import Member
from ..budget import Budget
from ..changeset import OPAQUE_MARKER, WHITEOUT_PREFIX, Changeset, Entry
from ..convert import entry_of, hashed
from ..erofs.writer import LayerWriter
from ..layers import new_layer
from ..manifest import Layer
from ..paths import Names, check_size, joined
from ..report import ImageError
from ..status import Status
from ..view import View
from .nodes import Files, Node, Owner, find, follow, image_tree, new_folder, resolve, split


def with_offsets(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each chunk of a file with its place in the file."""
    offset = 0
    for chunk in chunks:
        yield offset, chunk
        offset += len(chunk)


class Draft:
    """`root` is the image as it will be. The methods take paths without links, unless they say otherwise."""

    def __init__(self, lower: Sequence[Layer]) -> None:
        self.lower, self.root = lower, image_tree(lower)
        self.changed: set[Names] = set()
        # Where a folder, should there be one in the end, must hide what the image had.
        self.emptied: set[Names] = set()

    def put(self, names: Names, node: Node) -> None:
        """Put a copy of a file at a path. A folder comes without its content, and keeps any that is there."""
        if not names or not (parent := find(self.root, names[:-1])) or not parent.is_folder:
            raise ImageError(f"cannot make {joined(names)}, since {joined(names[:-1])} is not a folder")
        if names[-1].startswith(WHITEOUT_PREFIX) or node.status.is_whiteout:
            raise ImageError(f"an image cannot hold {joined(names)}, which would stand for a deletion")
        old = parent.child(names[-1])
        if old and old.is_folder and node.is_folder:
            old.status = node.status
        else:
            parent.children[names[-1]] = Node(node.status, node.identity, node.chunks, group=node.group)
            if old:
                self.emptied.add(names)
        self.changed.add(names)

    def remove(self, names: Names) -> None:
        """Remove a file or a whole folder, if it is there."""
        parent = find(self.root, names[:-1])
        if parent and parent.children.pop(names[-1], None):
            self.changed.add(names)
            self.emptied.add(names)

    def graft(self, names: Names, files: Files) -> None:
        """Replace what is at a path with a file, or with a folder and its content."""
        self.remove(names)
        for below, node in files:
            self.put(names + below, node)

    def apply(self, entries: Files) -> None:
        """Make the changes that a layer's tar lists, in which each folder comes before its content."""
        opaque = {names[:-1] for names, _ in entries if names[-1:] == (OPAQUE_MARKER,)}
        for names, node in entries:
            if not names or names[-1] == OPAQUE_MARKER:
                continue
            if names[-1].startswith(WHITEOUT_PREFIX):
                self.remove((*names[:-1], names[-1].removeprefix(WHITEOUT_PREFIX)))
            elif names in opaque:
                self.graft(names, [((), node)])
            else:
                self.put(names, node)

    def make_folders(self, path: Names, owner: Owner = (0, 0), permissions: int = 0o755) -> Names:
        """Follow a path's links, make each folder that is missing, and return the path without links."""
        names = resolve(self.root, path)
        check_size(names)
        for depth in range(1, len(names) + 1):
            node = find(self.root, names[:depth])
            if not node:
                self.put(names[:depth], new_folder(permissions, owner))
            elif not node.is_folder:
                raise ImageError(f"{joined(names[:depth])} is not a folder")
        return names

    def make_volumes(self, volumes: Iterable[str]) -> None:
        """Make the folder of each volume that the image lacks, as Docker does when it starts a container."""
        for volume in volumes:
            if not follow(self.root, split(volume)):
                self.make_folders(split(volume))

    def changes(self) -> Iterator[tuple[Names, Node]]:
        """Yield the changes as an OCI layer lists them."""
        marker = Node(Status(stat.S_IFREG))
        for names in sorted(self.changed):
            parent = find(self.root, names[:-1])
            if not parent or not parent.is_folder:
                continue
            if node := parent.child(names[-1]):
                yield names, node
                if node.is_folder and names in self.emptied:
                    yield (*names, OPAQUE_MARKER), marker
            else:
                yield (*names[:-1], WHITEOUT_PREFIX + names[-1]), marker

    def write(self, file: BinaryIO) -> None:
        """Write the layer."""
        budget, digest = Budget(), hashlib.sha256()
        writer = LayerWriter(file, budget.layer_bytes)
        entries: list[Entry] = []
        first_names: dict[Hashable, Names] = {}
        for names, node in self.changes():
            entry = entry_of(Member(b"/".join(names), dataclasses.replace(node.status)), {})
            if node.identity and not node.is_folder:
                first = first_names.setdefault((node.group, node.identity), names)
                entry.hard_link = None if first == names else first
            if entry.status.size and not entry.hard_link:
                chunks = with_offsets(hashed(node.chunks(), digest.update))
                entry.block = writer.add_data(entry.status.size, chunks)
            entries.append(entry)
        writer.finish(Changeset(View(self.lower).root, budget).apply(entries), digest.digest())

    def to_layers(self, scratch: Path) -> list[Layer]:
        """Return the layer, which lies in the scratch folder, or none if nothing was changed."""
        return [new_layer(scratch, self.write)] if self.changed else []
