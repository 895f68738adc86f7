"""The two C libraries that the tool calls. A Linux system has them for its own package manager."""

import ctypes
import functools
import os
from collections.abc import Iterable, Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from .report import ImageError

ZSTD_WINDOW_PARAMETER = 100
ZSTD_WINDOW_BITS_MAX = 29  # as in Docker
ZSTD_OUTPUT_BYTES = 2**20


class Hash(ctypes.Structure):
    """XXH128_hash_t."""

    _fields_ = [("low", c_uint64), ("high", c_uint64)]


class Buffer(ctypes.Structure):
    """ZSTD_inBuffer or ZSTD_outBuffer."""

    _fields_ = [("start", c_void_p), ("size", c_size_t), ("position", c_size_t)]


SIGNATURES: dict[str, dict[str, list[Any]]] = {
    "libxxhash.so.0": {
        "XXH3_createState": [c_void_p],
        "XXH3_freeState": [c_int, c_void_p],
        "XXH3_128bits_reset": [c_int, c_void_p],
        "XXH3_128bits_update": [c_int, c_void_p, c_char_p, c_size_t],
        "XXH3_128bits_digest": [Hash, c_void_p],
    },
    "libzstd.so.1": {
        "ZSTD_createDCtx": [c_void_p],
        "ZSTD_freeDCtx": [c_size_t, c_void_p],
        "ZSTD_DCtx_setParameter": [c_size_t, c_void_p, c_int, c_int],
        "ZSTD_decompressStream": [c_size_t, c_void_p, c_void_p, c_void_p],
        "ZSTD_isError": [c_int, c_size_t],
        "ZSTD_getErrorName": [c_char_p, c_size_t],
    },
}


@functools.cache
def load(file_name: str, package: str) -> ctypes.CDLL:
    """Load a library, and declare its functions: each one's result, then its parameters."""
    try:
        library = ctypes.CDLL(file_name)
        for name, (result, *parameters) in SIGNATURES[file_name].items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError):
        raise ImageError(f"{file_name} is missing or too old: install the package {package}") from None
    return library


def xxh3_128(chunks: Iterable[bytes]) -> str:
    """Return the hash in hex, as `xxhsum -H2` prints it."""
    library = load("libxxhash.so.0", "xxhash")
    state = library.XXH3_createState()
    if not state:
        raise MemoryError
    try:
        library.XXH3_128bits_reset(state)
        for chunk in chunks:
            library.XXH3_128bits_update(state, chunk, len(chunk))
        result = library.XXH3_128bits_digest(state)
    finally:
        library.XXH3_freeState(state)
    return f"{result.high:016x}{result.low:016x}"


def unzstd(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Decompress any number of frames. Raises ValueError if one is damaged, and EOFError if one is cut."""
    library = load("libzstd.so.1", "zstd")
    room = ctypes.create_string_buffer(ZSTD_OUTPUT_BYTES)
    context = library.ZSTD_createDCtx()
    if not context:
        raise MemoryError
    try:
        library.ZSTD_DCtx_setParameter(context, ZSTD_WINDOW_PARAMETER, ZSTD_WINDOW_BITS_MAX)
        unfinished = 0
        for chunk in chunks:
            source, is_full = Buffer(ctypes.cast(c_char_p(chunk), c_void_p), len(chunk), 0), False
            while source.position < source.size or (is_full and unfinished):
                target = Buffer(ctypes.addressof(room), len(room), 0)
                unfinished = library.ZSTD_decompressStream(context, byref(target), byref(source))
                if library.ZSTD_isError(unfinished):
                    raise ValueError(os.fsdecode(library.ZSTD_getErrorName(unfinished)))
                is_full = target.position == target.size
                yield ctypes.string_at(room, target.position)
        if unfinished:
            raise EOFError
    finally:
        library.ZSTD_freeDCtx(context)
