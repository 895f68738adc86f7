"""Writes a layer in one pass: the superblock, then files' data as it comes, then all the metadata together.

A VM pays for each piece of a layer that it touches, so inodes, folders and links lie in one run at the end.
Every regular file starts at a block, so that the guest maps it in place.
"""

import hashlib
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from ..budget import Allowance
from ..status import NS_PER_S, Status
from ..streams import ZEROS, write_sparsely
from . import format as erofs
from .format import BLOCK_BYTES, SLOT_BYTES, WORD_BYTES, round_up
from .reader import Inode

ATTRIBUTES_BYTES_MAX = 255 * 1024  # An inode has room for a little more, which the opaque mark may need.
FIRST_INODE_OFFSET = 2 * SLOT_BYTES  # Programs take the number 0 for no file.


@dataclass(slots=True, eq=False)
class Node:
    """A file or a folder that is to be written. One that has several names is a hard link.

    A regular file's data is either written already, at `block`, or is to be copied from `source`.
    """

    status: Status
    block: int = 0
    source: Inode | None = None
    children: dict[bytes, "Node"] = field(default_factory=dict)
    is_opaque: bool = False


@dataclass(slots=True)
class Place:
    """Where a node goes. `size` and `block` are those of its data, whose last `tail` bytes are inline."""

    parent: Node
    links: int = 0
    offset: int = 0
    size: int = 0
    block: int = 0
    tail: int = 0


def encode_attributes(node: Node) -> bytes:
    """Return the extended attributes as they follow the inode."""
    attributes = node.status.attributes | {erofs.OPAQUE: b"y"} if node.is_opaque else node.status.attributes
    records = [erofs.ATTRIBUTES_HEADER.pack(0)] if attributes else []
    for name, value in sorted(attributes.items()):
        index, prefix = next(item for item in erofs.ATTRIBUTE_PREFIXES.items() if name.startswith(item[1]))
        name = name.removeprefix(prefix)
        record = erofs.ATTRIBUTE_RECORD.pack(len(name), index, len(value)) + name + value
        records.append(record + ZEROS[: -len(record) % WORD_BYTES])
    return b"".join(records)


def names_by_block(folder: Node) -> Iterator[list[bytes]]:
    """Yield a folder's names in order, as many at a time as fit in a block."""
    names: list[bytes] = []
    room = BLOCK_BYTES
    for name in sorted([b".", b"..", *folder.children]):
        size = erofs.FOLDER_RECORD.size + len(name)
        if size > room:
            yield names
            names, room = [], BLOCK_BYTES
        names.append(name)
        room -= size
    yield names


def encode_folder(folder: Node, places: dict[Node, Place]) -> bytes:
    """Return a folder's data. Its size does not depend on the places."""
    nodes = folder.children | {b".": folder, b"..": places[folder].parent}
    data = bytearray()
    for names in names_by_block(folder):
        data += ZEROS[: -len(data) % BLOCK_BYTES]
        offset = erofs.FOLDER_RECORD.size * len(names)
        for name in names:
            record_type = erofs.RECORD_TYPES[stat.S_IFMT(nodes[name].status.mode)]
            data += erofs.FOLDER_RECORD.pack(places[nodes[name]].offset // SLOT_BYTES, offset, record_type)
            offset += len(name)
        data += b"".join(names)
    return bytes(data)


def own_data(node: Node, places: dict[Node, Place]) -> bytes:
    """Return the data that belongs with the metadata: a folder's names, or a link's target."""
    return encode_folder(node, places) if node.status.is_folder else node.status.target


def gather(root: Node) -> dict[Node, Place]:
    """Return every node, with the files of each folder next to each other, and count their links."""
    places, folders = {root: Place(root, links=1)}, [root]
    while folders:
        folder = folders.pop()
        places[folder].links += 1
        below = []
        for _, node in sorted(folder.children.items()):
            places.setdefault(node, Place(folder)).links += 1
            if node.status.is_folder:
                places[folder].links += 1
                below.append(node)
        folders += reversed(below)
    return places


def lay_out(places: dict[Node, Place], first_block: int) -> int:
    """Place the inodes from a block on, then the data that is not inline. Return the bytes that all take."""
    end = FIRST_INODE_OFFSET
    for node, place in places.items():
        size = erofs.EXTENDED_INODE.size + len(encode_attributes(node))
        place.size = len(own_data(node, places))
        if size + place.size % BLOCK_BYTES <= BLOCK_BYTES:
            place.tail = place.size % BLOCK_BYTES
        size += place.tail
        # Inline data must not cross the end of a block.
        place.offset = round_up(end, BLOCK_BYTES) if size <= BLOCK_BYTES < end % BLOCK_BYTES + size else end
        end = round_up(place.offset + size, SLOT_BYTES)
    end = round_up(end, BLOCK_BYTES)
    for place in places.values():
        if place.size > place.tail:
            place.block = first_block + end // BLOCK_BYTES
            end += round_up(place.size - place.tail, BLOCK_BYTES)
    return end


def encode_inode(node: Node, place: Place, serial: int) -> bytes:
    """Return an inode with its attributes."""
    status, attributes = node.status, encode_attributes(node)
    inode = erofs.EXTENDED_INODE.pack(
        erofs.FORMAT_EXTENDED | (erofs.LAYOUT_INLINE if place.tail else erofs.LAYOUT_PLAIN) << 1,
        (len(attributes) - erofs.ATTRIBUTES_HEADER.size) // WORD_BYTES + 1 if attributes else 0,
        status.mode,
        status.size or place.size,
        node.block or place.block or erofs.encode_device(status.major, status.minor),
        serial,
        status.user_id,
        status.group_id,
        *divmod(status.modified_ns, NS_PER_S),
        place.links,
    )
    return inode + attributes


def encode_metadata(places: dict[Node, Place], first_block: int, size: int) -> bytearray:
    """Return all that `lay_out` placed."""
    metadata = bytearray(size)
    for serial, (node, place) in enumerate(places.items(), 1):
        data, whole = own_data(node, places), place.size - place.tail
        record = encode_inode(node, place, serial) + data[whole:]
        metadata[place.offset : place.offset + len(record)] = record
        if whole:
            offset = (place.block - first_block) * BLOCK_BYTES
            metadata[offset : offset + whole] = data[:whole]
    return metadata


class LayerWriter:
    """Writes a layer into an empty file, and spends an allowance of bytes on it."""

    def __init__(self, file: BinaryIO, room: Allowance) -> None:
        self.file, self.room = file, room
        self.position = 0  # the file's, which is slow to ask for
        self.end = 0
        self.reserve(BLOCK_BYTES)

    def reserve(self, size: int) -> int:
        """Return the first of the next blocks, enough of them for a size."""
        start, size = self.end, round_up(size, BLOCK_BYTES)
        self.room.spend(size)
        self.end += size
        return start // BLOCK_BYTES

    def move_to(self, offset: int) -> None:
        """Go forward. Padding is written, since a seek would flush the file's buffer."""
        if offset - self.position <= BLOCK_BYTES:
            self.file.write(ZEROS[: offset - self.position])
        else:
            self.file.seek(offset)
        self.position = offset

    def add_data(self, size: int, chunks: Iterable[tuple[int, bytes]]) -> int:
        """Write a file's data, given as chunks with rising offsets, and return its first block."""
        block = self.reserve(size)
        for offset, chunk in chunks:
            self.move_to(block * BLOCK_BYTES + offset)
            write_sparsely(self.file, chunk)
            self.position += len(chunk)
        return block if size else 0

    def copy_data(self, source: Inode) -> int:
        """Write the data of another layer's file, and return its first block."""

        def chunks() -> Iterator[tuple[int, bytes]]:
            offset = 0
            for chunk in source.chunks():
                yield offset, chunk
                offset += len(chunk)

        return self.add_data(source.status.size, chunks())

    def finish(self, root: Node, data_digest: bytes) -> None:
        """Write the tree. `data_digest` is a cryptographic hash that covers all that `add_data` was given.

        The hash that names a layer is not cryptographic. But the volume's identifier is made here from one
        that is, and changes with any byte, so nobody can craft a tar whose layer takes another's name.
        """
        places, identity = gather(root), hashlib.sha256(data_digest)
        for node in places:
            if node.source and node.status.size:
                node.block = self.copy_data(node.source)
                identity.update(f"{node.source.file.layer.hash} {node.source.number}\n".encode())
        first_block = self.end // BLOCK_BYTES
        size = lay_out(places, first_block)
        self.reserve(size)
        metadata = encode_metadata(places, first_block, size)
        identity.update(metadata)
        self.move_to(first_block * BLOCK_BYTES)
        self.file.write(metadata)

        root_number, blocks = places[root].offset // SLOT_BYTES, self.end // BLOCK_BYTES
        start = (erofs.MAGIC, 0, erofs.FEATURE_MODIFIED_TIMES, erofs.BLOCK_BITS, root_number, len(places))
        self.file.seek(erofs.SUPERBLOCK_OFFSET)
        self.file.write(
            erofs.SUPERBLOCK.pack(*start, 0, 0, blocks, first_block, 0, identity.digest()[:16], 0)
        )
