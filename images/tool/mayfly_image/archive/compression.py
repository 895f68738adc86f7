"""Undoes the compressions that Docker takes: gzip, zstd, xz and bzip2. It knows each by its first bytes."""

import bz2
import itertools
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator

from ..libraries import unzstd
from ..report import ImageError
from ..streams import CHUNK_BYTES

XZ_MEMORY_BYTES_MAX = 2**29
# Whatever follows the end of a stream is copied, so small pieces keep a file of many streams cheap.
PIECE_BYTES = 2**17
MAGIC_BYTES = 10
MAGICS = {
    "gzip": rb"\x1f\x8b\x08",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "xz": rb"\xfd7zXZ\0",
    "bzip2": rb"BZh[1-9]1AY&SY",
}


class GzipDecompressor:
    """zlib, with the interface of the other two."""

    def __init__(self) -> None:
        self.zlib = zlib.decompressobj(16 + zlib.MAX_WBITS)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        """Return up to max_length bytes."""
        output = self.zlib.decompress(self.zlib.unconsumed_tail + data, max_length)
        self.needs_input = len(output) < max_length
        self.eof, self.unused_data = self.zlib.eof, self.zlib.unused_data
        return output


Decompressor = GzipDecompressor | lzma.LZMADecompressor | bz2.BZ2Decompressor
DECOMPRESSORS: dict[str, Callable[[], Decompressor]] = {
    "gzip": GzipDecompressor,
    "xz": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, XZ_MEMORY_BYTES_MAX),
    "bzip2": bz2.BZ2Decompressor,
}


def compression_of(start: bytes) -> str:
    """Return the name of the compression that a file's first bytes show, or an empty string."""
    return next((name for name, magic in MAGICS.items() if re.match(magic, start)), "")


def join_streams(chunks: Iterable[bytes], begin: Callable[[], Decompressor]) -> Iterator[bytes]:
    """Decompress one stream after another. Zeros may lie between them and after them."""
    stream = None
    for data in (
        chunk[at : at + PIECE_BYTES] for chunk in chunks for at in range(0, len(chunk), PIECE_BYTES)
    ):
        while stream or (data := data.lstrip(b"\0")):
            stream = stream or begin()
            try:
                output, data = stream.decompress(data, CHUNK_BYTES), b""
            except (zlib.error, lzma.LZMAError, OSError) as error:
                raise ValueError(error) from None
            yield output
            if stream.eof:
                data, stream = stream.unused_data, None
            elif stream.needs_input:
                break
    if stream:
        raise EOFError


def decompressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a file's plain bytes, at most CHUNK_BYTES at a time."""
    chunks, start = iter(chunks), b""
    while len(start) < MAGIC_BYTES and (chunk := next(chunks, None)) is not None:
        start += chunk
    name, chunks = compression_of(start), itertools.chain([start], chunks)
    if name:
        chunks = unzstd(chunks) if name == "zstd" else join_streams(chunks, DECOMPRESSORS[name])
    try:
        yield from filter(None, chunks)
    except EOFError:
        raise ImageError(f"it is truncated: its {name} data ends too soon") from None
    except ValueError as error:
        raise ImageError(f"its {name} data is damaged ({error})") from None
