"""Converts an OCI layer, which is a tar archive, to one of ours. Nothing of it is unpacked on the host."""

import contextlib
import functools
import hashlib
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from . import paths
from .archive.compression import decompressed
from .archive.tar import Member, TarReader
from .budget import NAME_BYTES_MAX, PATH_BYTES_MAX, Budget
from .changeset import Changeset, Entry
from .erofs.writer import ATTRIBUTES_BYTES_MAX, LayerWriter
from .layers import new_layer
from .manifest import Layer
from .report import ImageError, progress, shown
from .status import NS_PER_S, Status
from .streams import ahead, chunks_of, file_of
from .view import View

# Part of the key of all that is remembered of a conversion. Raise it when the same tar gives another layer.
VERSION = 1
ID_MAX = 2**32 - 2
VALUE_BYTES_MAX = 2**16 - 1
ACCESS_LISTS = (b"system.posix_acl_access", b"system.posix_acl_default")


def is_kept(name: bytes, status: Status) -> bool:
    """Return whether Linux would let a file have an attribute, and it means something in another machine."""
    space, _, rest = name.partition(b".")
    if space == b"user":
        return bool(rest) and (status.is_folder or stat.S_ISREG(status.mode))
    if space == b"trusted":
        return bool(rest) and not rest.startswith(b"overlay.")
    return name in ACCESS_LISTS or (space == b"security" and rest not in (b"", b"selinux"))


def fault_of(status: Status) -> str:
    """Return what Linux could not hold of a file, or an empty string."""
    if not (0 <= status.user_id <= ID_MAX and 0 <= status.group_id <= ID_MAX):
        return f"the owner {status.user_id}:{status.group_id}"
    if not (0 <= status.major < 2**12 and 0 <= status.minor < 2**20):
        return f"the device numbers {status.major}:{status.minor}"
    if not -(2**63) <= status.modified_ns // NS_PER_S < 2**63:
        return "a time beyond 64 bits"
    if status.is_link and not 0 < len(status.target) <= PATH_BYTES_MAX:
        return f"a link's target of {len(status.target)} bytes"
    for name, value in status.attributes.items():
        if len(name) > NAME_BYTES_MAX or len(value) > VALUE_BYTES_MAX:
            return f"an extended attribute as large as {shown(name, 40)}"
    if status.attributes and status.attributes_bytes > ATTRIBUTES_BYTES_MAX:
        return f"{status.attributes_bytes} bytes of extended attributes"
    return ""


def entry_of(member: Member, warnings: dict[str, bytes]) -> Entry:
    """Check a member of the tar, and keep anything in it from being taken for a deletion."""
    status = member.status
    entry = Entry(paths.split(member.path, in_layer=True), status)
    if entry.is_whiteout:
        return entry
    if member.hard_link is not None:
        entry.hard_link = paths.split(member.hard_link)
    if status.attributes:
        if any(name.startswith(b"trusted.overlay.") for name in status.attributes):
            warnings.setdefault("Attributes named trusted.overlay.* are left out", member.path)
        status.attributes = {
            name: value for name, value in status.attributes.items() if is_kept(name, status)
        }
    if status.is_link:
        status.mode |= 0o777
    elif status.is_whiteout:
        warnings.setdefault("The device 0:0 becomes 0:1, which has no driver either", member.path)
        status.minor = 1
    if fault := fault_of(status):
        raise ImageError(f"{shown(member.path)} has {fault}, which an image cannot hold")
    return entry


def hashed(chunks: Iterable[bytes], update: Callable[[bytes], None]) -> Iterator[bytes]:
    """Yield the chunks, and give each to a hash first."""
    for chunk in chunks:
        update(chunk)
        yield chunk


def write_layer(
    file: BinaryIO, chunks: Iterable[bytes], lower: Sequence[Layer], budget: Budget, diff_id: str = ""
) -> None:
    """Write the layer for a tar, which may be compressed. `diff_id` is the digest of its plain bytes."""
    algorithm = diff_id.partition(":")[0] or "sha256"
    digest, writer = hashlib.new(algorithm), LayerWriter(file, budget.layer_bytes)
    entries: list[Entry] = []
    warnings: dict[str, bytes] = {}
    with contextlib.closing(ahead(decompressed(chunks))) as plain:
        reader = TarReader(file_of(hashed(plain, digest.update)), budget, open_ended=bool(diff_id))
        for member in reader:
            entry = entry_of(member, warnings)
            if entry.status.size and not entry.is_whiteout:
                entry.block = writer.add_data(entry.status.size, reader.content(member))
            entries.append(entry)
        reader.finish()
    if diff_id and diff_id != (found := f"{algorithm}:{digest.hexdigest()}"):
        raise ImageError(f"its diff ID is wrong: the image's config says {diff_id}, but it is {found}")
    writer.finish(Changeset(View(lower).root, budget).apply(entries), digest.digest())
    for warning, path in warnings.items():
        progress(f"{warning}: {shown(path)}")


def layer_from_tar(tar: Path, scratch: Path, lower: Sequence[Layer]) -> Layer:
    """Return the layer for a tar that is to lie over `lower`. It stays in scratch until it is stored."""
    with tar.open("rb") as file:
        write = functools.partial(write_layer, chunks=chunks_of(file), lower=lower, budget=Budget())
        return new_layer(scratch, write)
