"""Paths inside an archive or an image. None of them is ever given to the host's file system."""

import re
from collections.abc import Sequence
from typing import Protocol

from .budget import DEPTH_MAX, LINKS_FOLLOWED_MAX, NAME_BYTES_MAX, PATH_BYTES_MAX, Allowance, LimitError
from .report import ImageError, shown
from .status import Status

Names = tuple[bytes, ...]


class Item(Protocol):
    """A file or a folder in some tree."""

    @property
    def status(self) -> Status:
        """Its type, and its target if it is a link."""

    def child(self, name: bytes) -> "Item | None":
        """Return what it holds under a name: never anything, unless it is a folder."""


def joined(names: Sequence[bytes]) -> str:
    """Return a path for a message."""
    return shown(b"/" + b"/".join(names))


def check_size(names: Sequence[bytes]) -> None:
    """Refuse a path that Linux could not name, or that lies deeper than any real one."""
    if len(names) > DEPTH_MAX:
        raise LimitError(f"{joined(names)} lies more than {DEPTH_MAX} folders deep, which is the limit")
    if names and max(map(len, names)) > NAME_BYTES_MAX:
        raise LimitError(
            f"{joined(names)} has a name of more than {NAME_BYTES_MAX} bytes, which is the limit"
        )


def split(path: bytes, *, in_layer: bool = False) -> Names:
    """Return the names along an archive's path. One that starts with / starts at the archive's root."""
    if len(path) > PATH_BYTES_MAX:
        raise LimitError(f"the path {shown(path)} has more than {PATH_BYTES_MAX} bytes, which is the limit")
    names: list[bytes] = []
    for name in path.split(b"/"):
        if name == b"..":
            if not names:
                raise ImageError(f"the path {shown(path)} climbs out of the archive")
            names.pop()
        elif name not in (b"", b"."):
            names.append(name)
    if in_layer and names and re.match(rb"\.wh\.(?!\.wh\.)", names[-1]):
        check_size([*names[:-1], names[-1].removeprefix(b".wh.")])  # Even the longest name can be deleted.
    else:
        check_size(names)
    return tuple(names)


def resolve(
    root: Item, path: Sequence[bytes], *, follow: bool = True, steps: Allowance | None = None
) -> tuple[Names, Item | None]:
    """Follow a path as Linux does in a chroot, and return where it ends and what is there, if anything.

    Names that do not exist are kept. A link at the very end is followed only with `follow`.
    """
    names: list[bytes] = []
    items: list[Item | None] = [root]
    waiting = list(reversed(path))
    links = 0
    if steps:
        steps.spend(len(waiting))
    while waiting:
        name = waiting.pop()
        if name == b".." and names:
            del names[-1], items[-1]
        if name in (b"", b".", b".."):
            continue
        item = items[-1].child(name) if items[-1] else None
        if not (item and item.status.is_link and (follow or waiting)):
            names.append(name)
            items.append(item)
            continue
        links += 1
        if links > LINKS_FOLLOWED_MAX:
            raise ImageError(f"{joined(path)} leads through a loop of symbolic links")
        more = item.status.target.split(b"/")
        if steps:
            steps.spend(len(more))
        if not more[0]:
            del names[:], items[1:]
        waiting += reversed(more)
    return tuple(names), items[-1]
