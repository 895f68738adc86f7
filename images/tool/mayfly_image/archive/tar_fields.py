"""Parses the fields of tar headers. Each function raises ValueError if its field is damaged."""

import re
import zlib

from ..status import NS_PER_S

BLOCK_BYTES = 512
SUM_FIELD = slice(148, 156)

Extents = list[tuple[int, int]]


def text(field: bytes) -> bytes:
    """Return a field up to its first NUL."""
    return field.partition(b"\0")[0]


def number(field: bytes) -> int:
    """Return a number in octal, or in GNU's binary form, which the first bit marks."""
    if field[0] & 0x80:
        bits = 8 * len(field) - 1
        value = int.from_bytes(field, "big") - (1 << bits)
        return value - (1 << bits) if field[0] & 0x40 else value
    digits = text(field.strip(b" \0")).rstrip(b" ")
    if digits.strip(b"01234567"):
        raise ValueError("a number is not octal")
    return int(digits or b"0", 8)


def has_right_sum(header: bytes) -> bool:
    """Return whether a header has the sum of its bytes, which old programs took as signed."""
    try:
        stated = number(header[SUM_FIELD])
    except ValueError:
        return False
    header = header[: SUM_FIELD.start] + b" " * 8 + header[SUM_FIELD.stop :]
    # The low half of Adler-32 is a quick sum, which 256 bytes cannot overflow.
    total = (zlib.adler32(header[:256], 0) & 0xFFFF) + (zlib.adler32(header[256:], 0) & 0xFFFF)
    return stated == total or stated == total - 256 * sum(byte > 127 for byte in header)


def pax_number(value: bytes) -> int:
    """Return a decimal number."""
    if not re.fullmatch(rb"[-+]?[0-9]{1,64}", value):
        raise ValueError("a number is not decimal")
    return int(value)


def pax_time_ns(value: bytes) -> int:
    """Return a time, which is in seconds and may have a fraction."""
    found = re.fullmatch(rb"([-+]?)([0-9]{1,64})(?:\.([0-9]*))?", value)
    if not found:
        raise ValueError("a time is not a number")
    time_ns = int(found[2]) * NS_PER_S + int((found[3] or b"")[:9].ljust(9, b"0"))
    return -time_ns if found[1] == b"-" else time_ns


def pax_records(data: bytes) -> list[tuple[bytes, bytes]]:
    """Return the keys and values of a pax header. Each record is `LENGTH KEY=VALUE` and a line feed."""
    records, start = [], 0
    while start < len(data):
        digits, space, _ = data[start : start + 20].partition(b" ")
        end = start + pax_number(digits)
        key, equals, value = data[start + len(digits) + 1 : max(end - 1, 0)].partition(b"=")
        if not (space and key and equals) or data[end - 1 : end] != b"\n" or b"\0" in key:
            raise ValueError("a pax record is malformed")
        records.append((key, value))
        start = end
    return records


def pax_extents(records: list[tuple[bytes, bytes]]) -> Extents:
    """Return the map of a sparse file in format 0.0, which repeats two keys, or 0.1, which has one list."""
    words = [value for key, value in records if key in (b"GNU.sparse.offset", b"GNU.sparse.numbytes")]
    if not words and (listed := dict(records).get(b"GNU.sparse.map")):
        words = listed.split(b",")
    if len(words) % 2:
        raise ValueError("the map of its sparse file is incomplete")
    return list(zip(map(pax_number, words[::2]), map(pax_number, words[1::2]), strict=True))


def check_extents(extents: Extents, file_bytes: int, stored_bytes: int) -> None:
    """Refuse a sparse file's map unless it is in order, lies inside the file and covers what is stored."""
    end = 0
    for offset, size in extents:
        if offset < end or size < 0:
            raise ValueError("the map of its sparse file is out of order")
        end = offset + size
    if end > file_bytes or sum(size for _, size in extents) != stored_bytes:
        raise ValueError("the map of its sparse file does not fit the file")
