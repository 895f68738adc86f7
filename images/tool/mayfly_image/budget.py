"""Limits on what a stranger's archive may cost the host, however well it is compressed."""

from dataclasses import dataclass, field

from .manifest import IMAGE_BYTES_MAX
from .report import ImageError, size_text

NAME_BYTES_MAX = 255
PATH_BYTES_MAX = 4095
DEPTH_MAX = 256
LINKS_FOLLOWED_MAX = 40
HEADER_BYTES_MAX = 2**20
JSON_BYTES_MAX = 8 * 2**20
DOCUMENTS_MAX = 64
SOURCE_LAYERS_MAX = 256
ARCHIVE_BYTES_MAX = 32 * 2**30
TRAILER_BYTES_MAX = 16 * 2**20
ENTRIES_MAX = 2_000_000
TEXT_BYTES_MAX = 512 * 2**20
STEPS_MAX = 100_000_000


class LimitError(ImageError):
    """An archive asks for more than it may."""


@dataclass
class Allowance:
    """An amount that is used up bit by bit."""

    left: int
    complaint: str

    def spend(self, amount: int) -> None:
        """Use some, before the work that it stands for is done."""
        self.left -= amount
        if self.left < 0:
            raise LimitError(f"{self.complaint}, which is the limit")


def allowance(most: int, complaint: str) -> Allowance:
    """Return a field whose default is a fresh allowance."""
    complaint = complaint.format(count=f"{most:,}", size=size_text(most))
    return field(default_factory=lambda: Allowance(most, complaint))


@dataclass
class Budget:
    """What all the layers of one image may cost together."""

    tar_bytes: Allowance = allowance(ARCHIVE_BYTES_MAX, "it unpacks to more than {size} of tar")
    layer_bytes: Allowance = allowance(IMAGE_BYTES_MAX, "the image's files take more than {size}")
    entries: Allowance = allowance(ENTRIES_MAX, "it has more than {count} files and folders")
    text_bytes: Allowance = allowance(TEXT_BYTES_MAX, "its names and attributes take more than {size}")
    steps: Allowance = allowance(STEPS_MAX, "following its paths takes more than {count} steps")
