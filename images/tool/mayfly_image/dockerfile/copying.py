"""Puts the sources of COPY and ADD into a draft."""

import dataclasses
from typing import BinaryIO

from ..paths import Names, joined
from ..report import ImageError, shown
from .archives import is_archive, read_archive
from .draft import Draft
from .modes import change_mode, is_number
from .nodes import Files, Node, find, follow, new_file, resolve, split
from .owners import find_owner
from .sources import Source
from .steps import Copy


def is_folder_at(root: Node, names: Names) -> bool:
    """Return whether a path leads to a folder."""
    return bool((node := follow(root, names)) and node.is_folder)


class Copier:
    """One step's work on a draft."""

    def __init__(self, draft: Draft, step: Copy) -> None:
        self.draft, self.step = draft, step
        self.owner = find_owner(draft.root, step.owner) if step.owner else None
        self.destination = split(step.destination)
        self.folder_permissions = int(step.mode, 8) if is_number(step.mode) else 0o755

    def adapted(self, node: Node, mode: str) -> Node:
        """Return a file as --chown and --chmod leave it."""
        status = dataclasses.replace(node.status)
        if self.owner:
            status.user_id, status.group_id = self.owner
        if mode and not status.is_link:
            status.mode = change_mode(status.mode, mode)
        return Node(status, node.identity, node.chunks, group=node.group)

    def make_folders(self, path: Names, permissions: int) -> Names:
        """Make the folders of a path that are missing, and return it without links."""
        return self.draft.make_folders(path, self.owner or (0, 0), permissions)

    def put(self, names: Names, node: Node) -> None:
        """Copy one file. A folder goes through a link to a folder, such as /bin."""
        old = find(self.draft.root, names)
        if old and old.is_folder != node.is_folder:
            if old.is_folder:
                raise ImageError(f"cannot copy a file over the folder {joined(names)}")
            if not is_folder_at(self.draft.root, names):
                raise ImageError(f"cannot copy a folder to {joined(names)}, which is not one")
        else:
            self.draft.put(names, self.adapted(node, self.step.mode))

    def copy_folder(self, files: Files) -> None:
        """Copy a folder's content into the destination, whose own owner and mode stay."""
        top = self.make_folders(self.destination, self.folder_permissions)
        for names, node in files[1:]:
            self.put((*resolve(self.draft.root, top + names[:-1]), names[-1]), node)

    def extract(self, members: Files) -> None:
        """Put an archive's members into the destination, which is the root for the links on their paths."""
        top = self.make_folders(self.destination, 0o755)
        root = find(self.draft.root, top)
        assert root
        for names, node in (member for member in members if member[0]):
            path = (*self.make_folders(top + resolve(root, names[:-1]), 0o755), names[-1])
            is_link = (old := find(self.draft.root, path)) and old.status.is_link
            if not (is_link and node.is_folder and is_folder_at(root, names)):
                self.draft.put(path, self.adapted(node, ""))

    def copy_file(self, name: bytes, node: Node, *, is_alone: bool) -> None:
        """Copy a file into the destination, or as the destination."""
        if self.step.destination.endswith("/") or is_folder_at(self.draft.root, self.destination):
            names = (*self.make_folders(self.destination, self.folder_permissions), name)
        elif is_alone:
            names = resolve(self.draft.root, self.destination)
            self.make_folders(names[:-1], self.folder_permissions)
        else:
            raise ImageError(f"several files are copied, so {shown(self.step.destination)} must end in /")
        self.put(names, node)


def copy_sources(draft: Draft, step: Copy, sources: list[Source], spool: BinaryIO) -> None:
    """Do a step's work. The spool, a scratch file, must stay open until the draft has been written."""
    copier = Copier(draft, step)
    is_alone = len(sources) + len(step.documents) == 1
    for source in sources:
        node = source.files[0][1]
        if node.is_folder:
            copier.copy_folder(source.files)
        elif step.unpacks and is_archive(node):
            try:
                copier.extract(read_archive(node.chunks(), spool))
            except ImageError as error:
                raise ImageError(f"{shown(source.name)}: {error}") from None
        else:
            copier.copy_file(source.name, node, is_alone=is_alone)
    for document in step.documents:
        name = document.name.rpartition("/")[2]
        if name in ("", ".", ".."):
            raise ImageError(f"{shown(document.name)} cannot name a file")
        copier.copy_file(name.encode(), new_file(document.text, 0o644), is_alone=is_alone)
