"""Reads a tar archive as a list of files. Their bytes go into one scratch file, and their names nowhere."""

import functools
import os
from collections.abc import Iterable
from typing import BinaryIO

from .. import paths
from ..archive.compression import decompressed
from ..archive.tar import TarReader
from ..archive.tar_fields import BLOCK_BYTES, has_right_sum
from ..budget import Budget
from ..paths import Names
from ..report import ImageError, shown
from ..streams import chunks_at, file_of, write_sparsely
from .nodes import Files, Node


def is_archive(node: Node) -> bool:
    """Return whether a file starts with a tar header, once it is decompressed. Its name plays no part."""
    try:
        header = file_of(decompressed(node.chunks())).read(BLOCK_BYTES)
    except ImageError:
        return False
    return len(header) == BLOCK_BYTES and any(header) and has_right_sum(header)


def read_archive(chunks: Iterable[bytes], spool: BinaryIO) -> Files:
    """Return an archive's members in their order. They can be read for as long as the spool is open."""
    budget = Budget()
    reader = TarReader(file_of(decompressed(chunks)), budget)
    files: Files = []
    latest: dict[Names, Node] = {}
    end = spool.seek(0, os.SEEK_END)
    for member in reader:
        if member.hard_link is None:
            size = member.status.size
            budget.layer_bytes.spend(size)
            for offset, chunk in reader.content(member):
                spool.seek(end + offset)
                write_sparsely(spool, chunk)
            node = Node(member.status, object(), functools.partial(chunks_at, spool.fileno(), end, size))
            end += size
        elif (target := latest.get(paths.split(member.hard_link))) and not target.is_folder:
            node = target
        else:
            raise ImageError(
                f"{shown(member.path)} is a hard link to {shown(member.hard_link)}, which is not a file in it"
            )
        files.append((paths.split(member.path), node))
        latest[files[-1][0]] = node
    reader.finish()
    spool.flush()
    spool.truncate(end)
    return files
