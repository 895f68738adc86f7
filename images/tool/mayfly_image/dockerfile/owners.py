"""Finds the numbers of a user and a group in an image's own lists."""

import re

from ..convert import ID_MAX
from ..manifest import Manifest
from ..report import ImageError, progress, shown
from ..streams import file_of
from ..view import READ_BYTES_MAX, text_of
from .nodes import Node, Owner, follow, image_tree

NOBODY = 65534


def is_id(text: str) -> bool:
    """Return whether a text is the number of a user or a group."""
    return bool(re.fullmatch(r"[0-9]{1,10}", text)) and int(text) <= ID_MAX


def numbers_of(root: Node, list_name: str, name: str, count: int) -> list[int]:
    """Return the first numbers on a name's line of /etc/passwd or /etc/group."""
    if is_id(name):
        return [int(name)] * count
    node = follow(root, (b"etc", list_name.encode()))
    if node:
        lines = text_of(file_of(node.chunks()).read(READ_BYTES_MAX)).split("\n")
        for fields in (line.strip().split(":") for line in lines):
            if fields[0] == name and len(fields) >= 2 + count and all(map(is_id, fields[2 : 2 + count])):
                return [int(field) for field in fields[2 : 2 + count]]
    if name == "root":
        return [0] * count
    raise ImageError(f"the image's /etc/{list_name} has no {shown(name)}")


def settle_user(manifest: Manifest) -> None:
    """Let an image start even if its USER is not among its accounts, and say how."""
    try:
        find_owner(image_tree(manifest.layers), manifest.user)
    except ImageError as error:
        progress(f"Warning: {error}, so its programs will run as the user {NOBODY} and not as its USER")
        manifest.user = f"{NOBODY}:{NOBODY}"


def find_owner(root: Node, written: str) -> Owner:
    """Return what USER or USER:GROUP stands for. A number with no group is the group's too."""
    user, _, group = written.partition(":")
    user_id, group_id = numbers_of(root, "passwd", user or "root", 2)
    return user_id, numbers_of(root, "group", group, 1)[0] if group else group_id
