"""Reads a tar archive as Docker does: the ustar, pax and GNU formats, with GNU's four kinds of sparse file.

Python's tarfile is not used because it is not made for hostile input. It reads a header of any size into
memory, some headers take it quadratic time or for ever, and it takes a damaged header for the archive's end.
"""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from ..budget import HEADER_BYTES_MAX, TRAILER_BYTES_MAX, Budget, LimitError
from ..report import ImageError, shown, size_text
from ..status import NS_PER_S, Status
from ..streams import CHUNK_BYTES
from .tar_fields import (
    BLOCK_BYTES,
    Extents,
    check_extents,
    has_right_sum,
    number,
    pax_extents,
    pax_number,
    pax_records,
    pax_time_ns,
    text,
)

END_BLOCK = bytes(BLOCK_BYTES)
HARD_LINK, OLD_SPARSE, PAX, GLOBAL_PAX, LONG_NAME, LONG_TARGET = b"1", b"S", b"x", b"g", b"L", b"K"
TYPES = {
    **dict.fromkeys([b"\0", b"0", b"7", HARD_LINK, OLD_SPARSE], stat.S_IFREG),
    b"2": stat.S_IFLNK,
    b"3": stat.S_IFCHR,
    b"4": stat.S_IFBLK,
    b"5": stat.S_IFDIR,
    b"6": stat.S_IFIFO,
}
ATTRIBUTE_PREFIX = b"SCHILY.xattr."


@dataclass(slots=True)
class Member:
    """One entry. A hard link's status has only an owner, permissions, a time and attributes."""

    path: bytes
    status: Status
    hard_link: bytes | None = None
    # The parts of a sparse file that the archive holds, as offsets and sizes.
    extents: Extents | None = None


def path_in(header: bytes) -> bytes:
    """Return the path that a header holds by itself."""
    if header[257:263] != b"ustar\0":
        return text(header[:100])
    prefix = text(header[345:476] if header[508:] == b"tar\0" else header[345:500])
    return prefix + b"/" + text(header[:100]) if prefix else text(header[:100])


class TarReader:
    """Yields members. While one is the latest, `position` is where its bytes start, and `content` reads them.

    An archive whose checksum the caller knows may be `open_ended`, as some tools write layers without the
    closing blocks. In any other, their absence is the only sign that it was cut between two members.
    """

    def __init__(self, file: BinaryIO, budget: Budget, *, open_ended: bool = False) -> None:
        self.file, self.budget, self.open_ended = file, budget, open_ended
        self.can_seek = file.seekable()
        self.position = 0
        self.data_end = 0

    def read(self, size: int, *, may_end: bool = False) -> bytes:
        """Return the next bytes."""
        data = self.file.read(size)
        self.position += len(data)
        if len(data) < size and not may_end:
            raise ImageError(f"it is truncated: the tar data ends after {self.position:,} bytes")
        return data

    def begin_data(self, size: int) -> None:
        """Note that so many bytes follow the header."""
        if size < 0:
            raise ValueError("a size is negative")
        self.budget.tar_bytes.spend(size + -size % BLOCK_BYTES)
        self.data_end = self.position + size

    def next_header(self) -> bytes | None:
        """Pass the rest of the last member, and return the next header, or None at the archive's end."""
        if self.can_seek and self.data_end - self.position > 1:
            self.file.seek(self.data_end - self.position - 1, os.SEEK_CUR)
            self.position = self.data_end - 1
        while self.position < self.data_end:
            self.read(min(CHUNK_BYTES, self.data_end - self.position))
        self.read(-self.position % BLOCK_BYTES, may_end=self.open_ended)
        is_first = self.position == 0
        header = self.read(BLOCK_BYTES, may_end=True)
        self.budget.tar_bytes.spend(BLOCK_BYTES)
        if header == END_BLOCK:
            if self.read(BLOCK_BYTES, may_end=True).strip(b"\0"):
                raise ValueError("it is all zeros")
            return None
        if not header and self.open_ended:
            return None
        if is_first and (len(header) < BLOCK_BYTES or not has_right_sum(header)):
            raise ImageError("it is not a tar archive, or is truncated" if header else "it is empty")
        header += self.read(BLOCK_BYTES - len(header))
        if not has_right_sum(header):
            raise ValueError("its checksum is wrong")
        return header

    def read_more_header(self, size: int, earlier_bytes: int = 0) -> bytes:
        """Return bytes that describe a member and lie outside its header."""
        if size + earlier_bytes > HEADER_BYTES_MAX:
            raise LimitError(
                f"a tar header takes more than {size_text(HEADER_BYTES_MAX)}, which is the limit"
            )
        self.budget.text_bytes.spend(size)
        return self.read(size)

    def __iter__(self) -> Iterator[Member]:
        try:
            while member := self.next_member():
                yield member
        except ValueError as error:
            raise ImageError(f"the tar header before byte {self.position:,} is damaged: {error}") from None

    def next_member(self) -> Member | None:
        """Read the headers of one member."""
        records: list[tuple[bytes, bytes]] = []
        long_texts: dict[bytes, bytes] = {}
        while header := self.next_header():
            kind = header[156:157]
            if kind not in (PAX, GLOBAL_PAX, LONG_NAME, LONG_TARGET):
                return self.make_member(header, records, long_texts)
            self.budget.text_bytes.spend(64)
            self.begin_data(number(header[124:136]))
            data = self.read_more_header(self.data_end - self.position)
            if kind == PAX:
                records = pax_records(data)
            elif kind != GLOBAL_PAX:  # Docker ignores these, although GNU tar applies them.
                long_texts[kind] = text(data)
        if records or long_texts:
            raise ImageError("it is truncated: the tar data ends inside a header")
        return None

    def make_member(
        self, header: bytes, records: list[tuple[bytes, bytes]], long_texts: dict[bytes, bytes]
    ) -> Member:
        """Return the member that a header describes, with the pax records and long names before it."""
        pax, kind = dict(records), header[156:157]
        path = pax.get(b"GNU.sparse.name") or long_texts.get(LONG_NAME) or pax.get(b"path") or path_in(header)
        target = long_texts.get(LONG_TARGET) or pax.get(b"linkpath") or text(header[157:257])
        if b"\0" in path or b"\0" in target:
            raise ValueError("a name holds a NUL")
        if kind not in TYPES:
            raise ImageError(f"{shown(path)} has the tar type '{shown(kind)}', which an image cannot hold")
        self.budget.entries.spend(1)
        self.budget.text_bytes.spend(len(path) + 16 * path.count(b"/") + len(target) + 32 * len(records))

        file_type = stat.S_IFDIR if kind == b"\0" and path.endswith(b"/") else TYPES[kind]
        status = Status(
            file_type | stat.S_IMODE(number(header[100:108]) & 0xFFFF),
            pax_number(pax[b"uid"]) if pax.get(b"uid") else number(header[108:116]),
            pax_number(pax[b"gid"]) if pax.get(b"gid") else number(header[116:124]),
            pax_time_ns(pax[b"mtime"]) if pax.get(b"mtime") else number(header[136:148]) * NS_PER_S,
        )
        for key, value in records:
            if key.startswith(ATTRIBUTE_PREFIX):
                status.attributes[key.removeprefix(ATTRIBUTE_PREFIX)] = value
        member = Member(path, status, target if kind == HARD_LINK else None)
        if file_type == stat.S_IFLNK:
            status.target = target
        elif file_type in (stat.S_IFCHR, stat.S_IFBLK):
            status.major, status.minor = number(header[329:337]), number(header[337:345])
        elif file_type == stat.S_IFREG and kind != HARD_LINK:
            status.size = pax_number(pax[b"size"]) if pax.get(b"size") else number(header[124:136])
            self.begin_file(member, header, records)
        return member

    def begin_file(self, member: Member, header: bytes, records: list[tuple[bytes, bytes]]) -> None:
        """Get to a regular file's bytes. If it is sparse, read its map and its real size."""
        pax, status = dict(records), member.status
        if header[156:157] == OLD_SPARSE:
            member.extents = self.read_old_map(header)
            self.begin_data(status.size)
            status.size = number(header[483:495])
        else:
            self.begin_data(status.size)
            if not any(key.startswith(b"GNU.sparse.") for key in pax):
                return
            version = pax.get(b"GNU.sparse.major", b"0")
            if version not in (b"0", b"1"):
                raise ValueError("the format of its sparse file is unknown")
            member.extents = self.read_new_map() if version == b"1" else pax_extents(records)
            status.size = pax_number(pax.get(b"GNU.sparse.size") or pax.get(b"GNU.sparse.realsize", b""))
        check_extents(member.extents, status.size, self.data_end - self.position)

    def read_old_map(self, header: bytes) -> Extents:
        """Read the map of GNU's own format, which starts in the header and goes on in further blocks."""
        extents, table, goes_on, taken = [], header[386:482], header[482], 0
        while True:
            for at in range(0, len(table), 24):
                if not table[at]:
                    break
                extents.append((number(table[at : at + 12]), number(table[at + 12 : at + 24])))
            if not goes_on:
                return extents
            block = self.read_more_header(BLOCK_BYTES, taken)
            table, goes_on, taken = block[:504], block[504], taken + BLOCK_BYTES

    def read_new_map(self) -> Extents:
        """Read the map of format 1.0: lines of decimal numbers at the start of the data, the count first."""
        data = bytearray(self.read_more_header(BLOCK_BYTES))
        count, lines = pax_number(bytes(data.partition(b"\n")[0])), data.count(b"\n")
        while lines <= 2 * count:
            data += self.read_more_header(BLOCK_BYTES, len(data))
            lines += data.count(b"\n", -BLOCK_BYTES)
        numbers = list(map(pax_number, re.split(b"\n", data)[1 : 1 + 2 * max(count, 0)]))
        return list(zip(numbers[::2], numbers[1::2], strict=True))

    def content(self, member: Member) -> Iterator[tuple[int, bytes]]:
        """Yield the latest member's bytes, each chunk with its offset in the file. The rest is zeros."""
        for start, size in [(0, member.status.size)] if member.extents is None else member.extents:
            for offset in range(start, start + size, CHUNK_BYTES):
                yield offset, self.read(min(CHUNK_BYTES, start + size - offset))

    def finish(self) -> None:
        """Read what follows the last member, so that checksums cover it."""
        if len(self.file.read(TRAILER_BYTES_MAX + 1)) > TRAILER_BYTES_MAX:
            raise LimitError(f"more than {size_text(TRAILER_BYTES_MAX)} follow the end of the tar data")
