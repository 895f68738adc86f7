"""The message channel, which the guest kernel serves at a number that no descriptor has.

A signal's handler may raise between any two steps of Python code. So bytes move only inside calls that are
wholly in C, and a call that was interrupted can be made again without losing or repeating any.
"""

from __future__ import annotations

from _thread import RLock
from os import getpid, read, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_NUMBER = (0x7FFF4D46,)  # PROTOCOL_MESSAGE_DESCRIPTOR
_READ_LEAST, _READ_MOST = 4096, 1 << 18

_owner = getpid()
_sending = RLock()
_received = bytearray()


def is_connected() -> bool:
    """Whether messages can be sent: not from a forked child."""
    return getpid() == _owner


def prepare(*fields: bytes) -> Iterator[int]:
    """Returns a message for `deliver`, which sends it once however often it is asked to."""
    sizes = [size.to_bytes(4, "little") for size in (len(fields), *map(bytes.__len__, fields))]
    return map(write, _NUMBER, (b"".join([*sizes, *fields]),))


def deliver(prepared: Iterator[int]) -> None:
    with _sending if is_connected() else RLock():  # a child's write fails, but its lock may be held
        next(prepared, None)


def send(*fields: bytes) -> None:
    """Send the host a message of these fields."""
    deliver(prepare(*fields))


def _fill(size: int) -> None:
    while (had := len(_received)) < size:
        any(map(_received.extend, map(read, _NUMBER, (min(max(size - had, _READ_LEAST), _READ_MOST),))))
        if len(_received) == had:
            raise EOFError("the host closed the message channel")


def receive() -> list[bytes]:
    """Wait for the host's next message."""
    _fill(4)
    end = 4 + 4 * int.from_bytes(_received[:4], "little")
    _fill(end)
    sizes = memoryview(_received[4:end]).cast("I")
    _fill(end + sum(sizes))
    fields = []
    with memoryview(_received) as view:
        for size in sizes:
            fields.append(view[end : end + size].tobytes())
            end += size
    del _received[:end]
    return fields
