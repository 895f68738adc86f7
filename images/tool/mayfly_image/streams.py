"""Bytes that pass through in chunks, so that no file has to fit in memory."""

import io
import os
import queue
import threading
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

from .budget import Allowance
from .report import ImageError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK_BYTES = 2**20
CHUNKS_AHEAD = 8
ZEROS = bytes(CHUNK_BYTES)
HOLE_BYTES_MIN = 2**16


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    """Yield the rest of a file."""
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def chunks_at(fd: int, offset: int, size: int) -> Iterator[bytes]:
    """Yield a part of a file, whose position stays where it is."""
    end = offset + size
    while offset < end:
        chunk = os.pread(fd, min(CHUNK_BYTES, end - offset), offset)
        if not chunk:
            raise ImageError("the file is truncated")
        offset += len(chunk)
        yield chunk


def spending(chunks: Iterable[bytes], allowance: Allowance) -> Iterator[bytes]:
    """Yield the chunks for as long as an allowance of bytes lasts."""
    for chunk in chunks:
        allowance.spend(len(chunk))
        yield chunk


def write_sparsely(file: BinaryIO, chunk: bytes) -> None:
    """Append to a file, or leave a hole for a long run of zeros. The file must be given its size last."""
    if len(chunk) >= HOLE_BYTES_MIN and ZEROS.startswith(chunk):
        file.seek(len(chunk), os.SEEK_CUR)
    else:
        file.write(chunk)


class ChunkReader(io.RawIOBase):
    """A file whose bytes are those of some chunks."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks = filter(None, chunks)
        self.rest = memoryview(b"")

    def readable(self) -> bool:
        """Say that it can be read."""
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        """Give what is left of the current chunk, or as much as fits."""
        rest, target = self.rest or memoryview(next(self.chunks, b"")), memoryview(buffer)
        size = min(len(rest), len(target))
        target[:size], self.rest = rest[:size], rest[size:]
        return size


def file_of(chunks: Iterable[bytes]) -> BinaryIO:
    """Return a file that reads the chunks."""
    return io.BufferedReader(ChunkReader(chunks), 2**16)


def ahead(chunks: Iterable[bytes]) -> Generator[bytes, None, None]:
    """Yield the chunks, which another thread makes meanwhile. Closing the generator ends that thread."""
    made: queue.Queue[bytes | Exception | None] = queue.Queue(CHUNKS_AHEAD)
    unwanted = threading.Event()

    def make() -> None:
        try:
            for chunk in chunks:
                made.put(chunk)
                if unwanted.is_set():
                    return
            made.put(None)
        except Exception as error:
            made.put(error)

    threading.Thread(target=make, daemon=True).start()
    try:
        while (item := made.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        unwanted.set()
        while not made.empty():
            made.get()
