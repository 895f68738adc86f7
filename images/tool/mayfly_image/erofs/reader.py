"""Reads one layer in place. Layers come from this tool or from mkfs.erofs, but may be damaged."""

import os
import stat
import weakref
from collections.abc import Iterator
from dataclasses import dataclass

from ..budget import PATH_BYTES_MAX
from ..manifest import Layer
from ..report import ImageError
from ..status import NS_PER_S, Status
from ..streams import chunks_at
from . import format as erofs
from .format import BLOCK_BYTES, WORD_BYTES


@dataclass(slots=True, eq=False)
class Inode:
    """A file, a folder or a whiteout of one layer. Its data lies in runs, each an offset and a size."""

    file: "LayerFile"
    number: int
    status: Status
    links: int
    runs: list[tuple[int, int]]
    is_opaque: bool

    def chunks(self) -> Iterator[bytes]:
        """Yield the data."""
        for offset, size in self.runs:
            yield from chunks_at(self.file.fd, offset, size)

    def names(self) -> dict[bytes, int]:
        """Return a folder's names, each with the number of its inode."""
        if self.number not in self.file.folders:
            self.file.folders[self.number] = self.file.parse_folder(b"".join(self.chunks()))
        return self.file.folders[self.number]

    def child(self, name: bytes) -> "Inode":
        """Return what a folder holds under one of its names."""
        inode, place = self.file.inode(self.names()[name]), (self.number, name)
        # A walk might never end if a folder could have two names.
        if inode.status.is_folder and self.file.places.setdefault(inode.number, place) != place:
            raise self.file.damaged()
        return inode


class LayerFile:
    """An open layer."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.folders: dict[int, dict[bytes, int]] = {}
        try:
            self.fd = os.open(layer.path, os.O_RDONLY)
        except FileNotFoundError:
            raise self.damaged() from None
        weakref.finalize(self, os.close, self.fd)
        self.size = os.fstat(self.fd).st_size
        fields = erofs.SUPERBLOCK.unpack(self.read(erofs.SUPERBLOCK_OFFSET, erofs.SUPERBLOCK.size))
        magic, _, _, bits, self.root_number, _, seconds, ns, _, metadata, attributes, _, features = fields
        if magic != erofs.MAGIC or bits != erofs.BLOCK_BITS or features & ~erofs.FEATURE_ZERO_PADDING:
            raise self.damaged()
        # The parent and the name of each folder that has been met.
        self.places: dict[int, tuple[int, bytes]] = {self.root_number: (self.root_number, b"")}
        self.built_ns = seconds * NS_PER_S + ns
        self.metadata_offset, self.attributes_offset = metadata * BLOCK_BYTES, attributes * BLOCK_BYTES

    def damaged(self) -> ImageError:
        """Return the error for anything that is wrong with the layer."""
        return ImageError(f"the layer {self.layer.path} is missing or damaged: make its image again")

    def read(self, offset: int, size: int) -> bytes:
        """Return bytes that must be there."""
        if offset + size > self.size:
            raise self.damaged()
        return os.pread(self.fd, size, offset)

    def root(self) -> Inode:
        """Return the top folder."""
        root = self.inode(self.root_number)
        if not root.status.is_folder:
            raise self.damaged()
        return root

    def inode(self, number: int) -> Inode:
        """Read an inode."""
        offset = self.metadata_offset + number * erofs.SLOT_BYTES
        record = self.read(offset, erofs.COMPACT_INODE.size)
        if record[0] & erofs.FORMAT_EXTENDED:
            record = self.read(offset, erofs.EXTENDED_INODE.size)
            fields = erofs.EXTENDED_INODE.unpack(record)
            form, words, mode, size, place, _, user_id, group_id, seconds, ns, links = fields
        else:
            fields, ns = erofs.COMPACT_INODE.unpack(record), self.built_ns
            form, words, mode, links, size, seconds, place, user_id, group_id = fields
        layout, offset = form >> 1 & 7, offset + len(record)
        if stat.S_IFMT(mode) not in erofs.RECORD_TYPES or layout not in (
            erofs.LAYOUT_PLAIN,
            erofs.LAYOUT_INLINE,
        ):
            raise self.damaged()

        status = Status(mode, user_id, group_id, seconds * NS_PER_S + ns, size if stat.S_ISREG(mode) else 0)
        if words:
            end = offset + erofs.ATTRIBUTES_HEADER.size + (words - 1) * WORD_BYTES
            status.attributes, offset = self.read_attributes(offset, end), end
        tail = (size - 1) % BLOCK_BYTES + 1 if size and layout == erofs.LAYOUT_INLINE else 0
        runs = [run for run in [(place * BLOCK_BYTES, size - tail), (offset, tail)] if run[1]]
        if any(sum(run) > self.size for run in runs) or (status.is_link and size > PATH_BYTES_MAX):
            raise self.damaged()
        inode = Inode(self, number, status, links, runs, status.attributes.pop(erofs.OPAQUE, b"") == b"y")
        if status.is_link:
            status.target = b"".join(inode.chunks())
        elif stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
            status.major, status.minor = erofs.decode_device(place)
        return inode

    def read_attribute(self, offset: int, attributes: dict[bytes, bytes]) -> int:
        """Add the attribute at an offset, and return the offset after it."""
        record = erofs.ATTRIBUTE_RECORD
        name_size, prefix, value_size = record.unpack(self.read(offset, record.size))
        data = self.read(offset + record.size, name_size + value_size)
        if prefix in erofs.ATTRIBUTE_PREFIXES:
            attributes[erofs.ATTRIBUTE_PREFIXES[prefix] + data[:name_size]] = data[name_size:]
        return offset + erofs.round_up(record.size + len(data), WORD_BYTES)

    def read_attributes(self, offset: int, end: int) -> dict[bytes, bytes]:
        """Read an inode's attributes: first those that it shares with others, then its own."""
        attributes: dict[bytes, bytes] = {}
        (shared,) = erofs.ATTRIBUTES_HEADER.unpack(self.read(offset, erofs.ATTRIBUTES_HEADER.size))
        offset += erofs.ATTRIBUTES_HEADER.size
        for _ in range(shared):
            place = int.from_bytes(self.read(offset, WORD_BYTES), "little")
            self.read_attribute(self.attributes_offset + place * WORD_BYTES, attributes)
            offset += WORD_BYTES
        while offset < end:
            offset = self.read_attribute(offset, attributes)
        return attributes

    def parse_folder(self, data: bytes) -> dict[bytes, int]:
        """Parse a folder's blocks, each of which holds records and then their names."""
        names = {}
        for start in range(0, len(data), BLOCK_BYTES):
            block = data[start : start + BLOCK_BYTES]
            table_bytes = int.from_bytes(block[8:10], "little")
            if not 0 < table_bytes < len(block) or table_bytes % erofs.FOLDER_RECORD.size:
                raise self.damaged()
            records = list(erofs.FOLDER_RECORD.iter_unpack(block[:table_bytes]))
            ends = [record[1] for record in records[1:]] + [len(block)]
            for (number, offset, _), end in zip(records, ends, strict=True):
                name = block[offset:end].partition(b"\0")[0]
                if not name or b"/" in name:
                    raise self.damaged()
                if name not in (b".", b".."):
                    names[name] = number
        return names
