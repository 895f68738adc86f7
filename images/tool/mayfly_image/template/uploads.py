"""Reads the archive that a client uploaded for a COPY step. Nothing of it is unpacked on the host."""

import itertools
import posixpath
import re
from pathlib import Path
from typing import BinaryIO

from ..dockerfile.archives import read_archive
from ..dockerfile.nodes import Node, content_digest, find, new_folder, split, walk
from ..dockerfile.sources import Source
from ..report import ImageError, shown
from ..streams import chunks_of
from .accounts import owned_by


def read_tree(path: Path, spool: BinaryIO) -> Node:
    """Return an archive's files as a tree, with the folders that it leaves out."""
    root = new_folder()
    with path.open("rb") as file:
        members = read_archive(chunks_of(file), spool)
    for names, node in members:
        parent = root
        for name in names[:-1]:
            parent = parent.children.setdefault(name, new_folder())
            if not parent.is_folder:
                raise ImageError(
                    f"the upload has {shown(b'/'.join(names))} below something that is no folder"
                )
        if names:
            old, parent.children[names[-1]] = parent.child(names[-1]), owned_by(node, (0, 0))
            if old and old.is_folder and node.is_folder:
                parent.children[names[-1]].children.update(old.children)
    return root


def find_source(root: Node, pattern: str) -> Source:
    """Return the file that a source names, or the folder above its first wildcard."""
    names = split(posixpath.normpath(pattern))
    if not find(root, names):
        names = tuple(itertools.takewhile(lambda name: not re.search(rb"[*?[{\\]", name), names))
    if not (node := find(root, names)):
        raise ImageError(f"the upload does not have {shown(pattern)}")
    return Source(b"".join(names[-1:]), list(walk(node)))


def read_upload(paths: list[str], pattern: str, spool: BinaryIO) -> tuple[Source, str]:
    """Return a step's files, and a digest of them.

    The paths are of all that was uploaded under the step's name since its build was asked for. There are
    several if builds overlap, and nothing tells which is whose. So they must be alike.
    """
    if not paths:
        raise ImageError(f"{shown(pattern)} was not uploaded for this build")
    source = find_source(read_tree(Path(paths[0]), spool), pattern)
    digest, end = content_digest(source.files), spool.seek(0, 2)
    for path in paths[1:]:
        if content_digest(find_source(read_tree(Path(path), spool), pattern).files) != digest:
            raise ImageError(
                f"different files were uploaded for {shown(pattern)} under one hash: build again"
            )
        spool.truncate(end)
    return source, digest
