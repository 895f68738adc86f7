"""Makes users, and gives `user` the rights that it has at E2B. No program of the image is needed for that."""

import dataclasses
import re

from ..dockerfile.draft import Draft
from ..dockerfile.nodes import Node, Owner, find, follow, new_file, resolve, split, walk
from ..dockerfile.owners import find_owner, is_id
from ..report import ImageError, shown
from ..streams import file_of
from ..view import READ_BYTES_MAX, text_of

DEFAULT_USER = "user"
FIRST_ID, LAST_ID = 1000, 59999
OPEN_FOLDERS = ("/usr/local", "/code")


def read_table(root: Node, name: str) -> list[list[str]]:
    """Return the fields of each line of a file in /etc, such as passwd."""
    node = follow(root, split(f"/etc/{name}"))
    if node and node.status.size > READ_BYTES_MAX:
        raise ImageError(f"the image's /etc/{name} is too large")
    text = text_of(file_of(node.chunks()).read()) if node else ""
    return [line.split(":") for line in text.split("\n") if line]


def write_table(draft: Draft, name: str, rows: list[list[str]], permissions: int = 0o644) -> None:
    """Write a file in /etc. One that is there keeps its owner and mode."""
    names = resolve(draft.root, split(f"/etc/{name}"))
    node = new_file("".join(":".join(row) + "\n" for row in rows), permissions)
    if old := find(draft.root, names):
        node.status = dataclasses.replace(old.status, size=node.status.size)
    draft.make_folders(names[:-1])
    draft.put(names, node)


def entry_of(root: Node, written: str) -> list[str] | None:
    """Return the line of /etc/passwd for USER or USER:GROUP, where the user is a name or a number."""
    user = written.partition(":")[0]
    rows = (row for row in read_table(root, "passwd") if len(row) >= 6)
    return next((row for row in rows if row[2 if is_id(user) else 0] == user), None)


def exists(root: Node, written: str) -> bool:
    """Return whether a command can run as a user. A number needs no account."""
    user = written.partition(":")[0]
    return user == "root" or is_id(user) or bool(entry_of(root, user))


def home_of(root: Node, written: str) -> str:
    """Return a user's home, or / if that is no folder."""
    entry = entry_of(root, written)
    node = follow(root, split(entry[5])) if entry and entry[5].startswith("/") else None
    return entry[5] if entry and node and node.is_folder else "/"


def owned_by(node: Node, owner: Owner) -> Node:
    """Return a file with another owner."""
    return dataclasses.replace(
        node, status=dataclasses.replace(node.status, user_id=owner[0], group_id=owner[1])
    )


def make_home(draft: Draft, home: str, owner: Owner) -> None:
    """Make a home, with those files of /etc/skel that it lacks."""
    draft.make_folders(split(home)[:-1])
    top = draft.make_folders(split(home), owner)
    skeleton = follow(draft.root, split("/etc/skel"))
    for names, node in list(walk(skeleton)) if skeleton else []:
        parent = find(draft.root, top + names[:-1])
        if parent and parent.is_folder and not find(draft.root, top + names):
            draft.put(top + names, owned_by(node, owner))


def add_user(draft: Draft, name: str) -> None:
    """Do as `useradd --create-home` does, unless the user exists."""
    if exists(draft.root, name):
        return
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]{0,31}", name):
        raise ImageError(f"'{shown(name)}' cannot name a user: use up to 32 letters, digits, _ . and -")
    users = read_table(draft.root, "passwd") or [["root", "x", "0", "0", "root", "/root", "/bin/sh"]]
    groups = read_table(draft.root, "group") or [["root", "x", "0", ""]]
    taken = {row[2] for row in users + groups if len(row) > 2}
    number = next((str(each) for each in range(FIRST_ID, LAST_ID) if str(each) not in taken), str(LAST_ID))
    group = next((row[2] for row in groups if row[0] == name and len(row) > 2), None)
    shell = "/bin/bash" if follow(draft.root, split("/bin/bash")) else "/bin/sh"
    write_table(draft, "passwd", [*users, [name, "x", number, group or number, "", f"/home/{name}", shell]])
    if not group:
        write_table(draft, "group", [*groups, [name, "x", number, ""]])
    if rows := read_table(draft.root, "shadow"):
        write_table(draft, "shadow", [*rows, [name, "!", "", "0", "99999", "7", "", "", ""]])
    if not group and (rows := read_table(draft.root, "gshadow")):
        write_table(draft, "gshadow", [*rows, [name, "!", "", ""]])
    make_home(draft, f"/home/{name}", find_owner(draft.root, name))


def allow_sudo(draft: Draft, name: str) -> None:
    """Let a user run anything with sudo, even with one that a later step installs."""
    if not (entry := entry_of(draft.root, name)) or not re.fullmatch(r"[\w.-]+", name := entry[0]):
        return
    # sudo passes over a file that has a dot in its name.
    rule = [[f"{name} ALL=(ALL:ALL) NOPASSWD: ALL"]]
    write_table(draft, f"sudoers.d/template-{name.replace('.', '_')}", rule, 0o440)
    for table in ("group", "gshadow"):
        rows = read_table(draft.root, table)
        for row in rows:
            if row[0] in ("sudo", "wheel") and len(row) == 4 and name not in row[3].split(","):
                row[3] = f"{row[3]},{name}".lstrip(",")
                write_table(draft, table, rows)


def provide_user(draft: Draft) -> None:
    """See that the default user exists, has a home, and may use sudo."""
    add_user(draft, DEFAULT_USER)
    make_home(draft, f"/home/{DEFAULT_USER}", find_owner(draft.root, DEFAULT_USER))
    allow_sudo(draft, DEFAULT_USER)


def hand_over(draft: Draft) -> None:
    """Give the default user all that is in its home, and let anyone write in the folders that E2B opens."""
    add_user(draft, DEFAULT_USER)
    owner = find_owner(draft.root, DEFAULT_USER)
    for path in (f"/home/{DEFAULT_USER}", *OPEN_FOLDERS):
        top = draft.make_folders(split(path))
        for names, node in list(walk(find(draft.root, top) or draft.root, top)):
            status = node.status
            if path not in OPEN_FOLDERS and (status.user_id, status.group_id) != owner:
                draft.put(names, owned_by(node, owner))
            elif path in OPEN_FOLDERS and node.is_folder and ~status.mode & 0o777:
                draft.put(names, Node(dataclasses.replace(status, mode=status.mode | 0o777)))
