"""Turns the entries of an OCI layer into the tree of one of ours, given the layers below it.

The result, laid over those layers, is what unpacking the entries onto their files would give. OCI says that a
whiteout deletes only what lower layers hold, wherever it stands among the entries. So all the whiteouts are
applied first, and then the other entries in their order.
"""

import dataclasses
import functools
import stat
from dataclasses import dataclass

from .budget import Budget
from .erofs.writer import Node
from .paths import Item, Names, check_size, joined, resolve
from .report import ImageError
from .status import Status
from .view import File

WHITEOUT_PREFIX = b".wh."
OPAQUE_MARKER = b".wh..wh..opq"
# AUFS, Docker's first storage driver, left files of its own at the top of layers. Hard links may name them.
AUFS_PREFIX = b".wh..wh."
IMPLIED_FOLDER = Status(stat.S_IFDIR | 0o755)
WHITEOUT = Status(stat.S_IFCHR)


@dataclass(slots=True, eq=False)
class Change(Node):
    """A node of the new layer. What a lower folder holds shows through, where this one says nothing."""

    lower: File | None = None

    def child(self, name: bytes) -> "Change | File | None":
        """Return what the folder holds under a name, in this layer or below."""
        node = self.children.get(name)
        if isinstance(node, Change):
            return None if node.status is WHITEOUT else node
        return self.lower.child(name) if self.lower else None


@dataclass(slots=True)
class Entry:
    """One entry of the tar. Its data is written already, at `block`."""

    names: Names
    status: Status
    block: int = 0
    hard_link: Names | None = None

    @property
    def is_whiteout(self) -> bool:
        """Whether it deletes a lower file, or all that a lower folder holds."""
        name = self.names[-1] if self.names else b""
        return name == OPAQUE_MARKER or (
            name.startswith(WHITEOUT_PREFIX) and not name.startswith(AUFS_PREFIX)
        )


@dataclass(slots=True)
class Preview:
    """The lower files, as the path of a whiteout meets them.

    Where the layer replaces or deletes a link, a whiteout beneath that name must not reach the link's old
    target. Overlayfs writes just such layers: a folder in place of a link comes with an opaque marker.
    """

    listed: dict[Names, Status]
    status: Status
    lower: File | None
    names: Names = ()
    is_hidden: bool = False

    def child(self, name: bytes) -> "Preview":
        """Return what a whiteout's path meets under a name."""
        names, lower = (*self.names, name), self.lower.child(name) if self.lower else None
        markers = ((*self.names, marker) for marker in (OPAQUE_MARKER, WHITEOUT_PREFIX + name))
        is_hidden = self.is_hidden or any(marker in self.listed for marker in markers)
        status = lower.status if lower and not is_hidden else IMPLIED_FOLDER
        if not (lower and lower.status.is_folder):
            status = self.listed.get(names, status)
        return Preview(self.listed, status, lower, names, is_hidden)


class Changeset:
    """The tree of a new layer while it grows."""

    def __init__(self, lower: File, budget: Budget) -> None:
        self.lower, self.budget = lower, budget
        self.root = Change(lower.status, lower=lower)
        self.whiteout = Change(WHITEOUT)
        self.copies: dict[tuple[int, int], Change] = {}
        # Neighbours in a tar mostly share their folder.
        self.last_folder: tuple[Names, Change] | None = None

    def apply(self, entries: list[Entry]) -> Node:
        """Return the tree that the entries make."""
        if whiteouts := [entry.names for entry in entries if entry.is_whiteout]:
            preview = Preview({entry.names: entry.status for entry in entries}, IMPLIED_FOLDER, self.lower)
            found = [(*self.follow(preview, names[:-1])[0], names[-1]) for names in whiteouts]
            # The deepest go first, so that none brings back a folder that another deleted.
            for names in sorted(found, key=lambda names: (-len(names), names[-1] != OPAQUE_MARKER, names)):
                self.delete(names[:-1], names[-1])
        for entry in entries:
            if not entry.is_whiteout:
                self.add(entry)
        for name in [name for name in self.root.children if name.startswith(AUFS_PREFIX)]:
            del self.root.children[name]
        return self.root

    def follow(self, root: Item, names: Names, *, to_the_end: bool = True) -> tuple[Names, Item | None]:
        """Return where a path leads, and what is there."""
        real, item = resolve(root, names, follow=to_the_end, steps=self.budget.steps)
        check_size((*real, b"") if to_the_end else real)
        return real, item

    def enter(self, folder: Change, name: bytes) -> Change:
        """Return this layer's folder of a name. A new one is like the lower folder, if there is one."""
        found = folder.child(name)
        if isinstance(found, Change) and found.status.is_folder:
            return found
        if isinstance(found, File) and found.status.is_folder:
            new = Change(found.status, lower=found)
        else:
            new = Change(IMPLIED_FOLDER, is_opaque=bool(found) or name in folder.children)
        folder.children[name] = new
        return new

    def make_folders(self, real: Names, *, may_replace: bool) -> Change | None:
        """Return the folder at a path that has no links, or None if a file is in the way.

        With `may_replace`, a lower layer's file gives way, as it does in Docker.
        """
        folder = self.root
        for name in real:
            found = folder.child(name)
            if found and not found.status.is_folder and not (may_replace and isinstance(found, File)):
                return None
            if not isinstance(found, Change):
                self.budget.entries.spend(1)
                self.budget.text_bytes.spend(len(name) + (found.status.attributes_bytes if found else 0))
            folder = self.enter(folder, name)
        return folder

    def delete(self, real: Names, marker: bytes) -> None:
        """Apply one whiteout."""
        name = marker.removeprefix(WHITEOUT_PREFIX)
        if name in (b"", b".", b".."):
            raise ImageError(f"the whiteout {joined((*real, marker))} names no file")
        folder = self.make_folders(real, may_replace=False)
        if not folder:
            return
        if marker != OPAQUE_MARKER:
            folder.children[name] = self.whiteout
        elif folder is self.root:  # Overlayfs takes no root for opaque.
            folder.children = dict.fromkeys(self.lower.children(), self.whiteout)
        else:
            folder.children, folder.lower, folder.is_opaque = {}, None, True

    def folder_for(self, names: Names) -> Change:
        """Return the folder in which the entry with a path goes."""
        if self.last_folder and self.last_folder[0] == names[:-1]:
            return self.last_folder[1]
        real, _ = self.follow(self.root, names[:-1])
        is_direct = real == names[:-1]
        folder = self.make_folders(real, may_replace=is_direct)
        if not folder:
            raise ImageError(f"{joined(names)} lies under a file that is not a folder")
        # An entry may replace a link that led to its own folder.
        self.last_folder = (real, folder) if is_direct else None
        return folder

    def add(self, entry: Entry) -> None:
        """Apply one entry that is not a whiteout."""
        if not entry.names:
            if not entry.status.is_folder:
                raise ImageError("its root is not a folder")
            self.root.status = entry.status
        elif entry.hard_link is not None:
            node = self.link_target(entry, entry.hard_link)
            self.folder_for(entry.names).children[entry.names[-1]] = node
        elif entry.status.is_folder:
            self.enter(self.folder_for(entry.names), entry.names[-1]).status = entry.status
        else:
            self.folder_for(entry.names).children[entry.names[-1]] = Change(entry.status, entry.block)

    def link_target(self, entry: Entry, target: Names) -> Change:
        """Return the file that a hard link names. As in Docker, it takes the link's owner, mode and time."""
        real, found = self.follow(self.root, target, to_the_end=False)
        if not found:  # This layer may delete the file's old name.
            real, found = self.follow(self.lower, target, to_the_end=False)
        if not isinstance(found, Change | File) or found.status.is_folder:
            cause = "is a folder" if found else "does not exist"
            raise ImageError(f"{joined(entry.names)} is a hard link to {joined(target)}, which {cause}")
        node = found if isinstance(found, Change) else self.copy_up(found, real)
        old, new = node.status, entry.status
        node.status = dataclasses.replace(
            old,
            mode=old.mode if old.is_link else stat.S_IFMT(old.mode) | stat.S_IMODE(new.mode),
            user_id=new.user_id,
            group_id=new.group_id,
            modified_ns=new.modified_ns,
            attributes=(new.attributes if stat.S_ISREG(old.mode) else {}) or old.attributes,
        )
        return node

    @functools.cached_property
    def lower_links(self) -> dict[tuple[int, int], list[Names]]:
        """The paths of each lower file that has several."""
        links: dict[tuple[int, int], list[Names]] = {}
        for names, file in self.lower.descendants():
            self.budget.steps.spend(len(names))
            if file.links > 1 and not file.status.is_folder:
                links.setdefault(file.identity, []).append(names)
        return links

    def shows_lower(self, real: Names) -> bool:
        """Return whether this layer has left a lower file, and the folders above it, where they were."""
        self.budget.steps.spend(len(real))
        item: Item | None = self.root
        for name in real:
            item = item.child(name) if item else None
        return isinstance(item, File)

    def copy_up(self, file: File, real: Names) -> Change:
        """Bring a lower file into this layer with all its names, since a hard link cannot span layers."""
        if file.identity in self.copies:
            return self.copies[file.identity]
        node = self.copies[file.identity] = Change(file.status, source=file.inodes[0])
        self.budget.text_bytes.spend(file.status.attributes_bytes + len(file.status.target))
        for names in self.lower_links[file.identity] if file.links > 1 else [real]:
            if self.shows_lower(names):
                self.budget.entries.spend(1)
                self.folder_for(names).children[names[-1]] = node
        return node
