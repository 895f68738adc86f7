"""The records of uncompressed EROFS with 4 KiB blocks, as Linux's fs/erofs/erofs_fs.h defines them.

An inode's number is its distance from the start of the metadata, in slots. Its extended attributes follow it,
and then, in the inline layout, the last partial block of its data.
"""

import stat
import struct

BLOCK_BITS = 12
BLOCK_BYTES = 1 << BLOCK_BITS
SLOT_BYTES = 32
MAGIC = 0xE0F5E1E2
FEATURE_MODIFIED_TIMES = 2
FEATURE_ZERO_PADDING = 1  # incompatible, but means nothing without compression
FORMAT_EXTENDED = 1
LAYOUT_PLAIN, LAYOUT_INLINE = 0, 2

SUPERBLOCK_OFFSET = 1024
# magic, checksum, compatible features, block bits, root, inodes, seconds, ns, blocks, the metadata's block,
# the shared attributes' block, identifier, incompatible features
SUPERBLOCK = struct.Struct("<IIIBxHQqIIII16s16xI")
# format, attribute words, mode, links, size, seconds after the superblock's, block or device, user, group
COMPACT_INODE = struct.Struct("<HHHHIII4xHH4x")
# format, attribute words, mode, size, block or device, serial, user, group, seconds, ns, links
EXTENDED_INODE = struct.Struct("<HHH2xQIIIIqII16x")
# inode, the name's offset in the block, type
FOLDER_RECORD = struct.Struct("<QHBx")
# the number of shared attributes, whose places follow
ATTRIBUTES_HEADER = struct.Struct("<4xB7x")
# the name's size without its prefix, the prefix, the value's size
ATTRIBUTE_RECORD = struct.Struct("<BBH")
WORD_BYTES = 4

ATTRIBUTE_PREFIXES = {
    1: b"user.",
    2: b"system.posix_acl_access",
    3: b"system.posix_acl_default",
    4: b"trusted.",
    6: b"security.",
}
OPAQUE = b"trusted.overlay.opaque"
RECORD_TYPES = {
    stat.S_IFREG: 1,
    stat.S_IFDIR: 2,
    stat.S_IFCHR: 3,
    stat.S_IFBLK: 4,
    stat.S_IFIFO: 5,
    stat.S_IFSOCK: 6,
    stat.S_IFLNK: 7,
}


def round_up(size: int, unit: int) -> int:
    """Return the first multiple of the unit that is no less than the size."""
    return size + -size % unit


def encode_device(major: int, minor: int) -> int:
    """Return Linux's 32-bit form of a device's numbers."""
    return minor & 0xFF | major << 8 | minor >> 8 << 20


def decode_device(device: int) -> tuple[int, int]:
    """Return a device's major and minor numbers."""
    return device >> 8 & 0xFFF, device & 0xFF | device >> 20 << 8
