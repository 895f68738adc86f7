"""How `mayfly image` speaks to the user: progress lines, and one kind of error."""

import sys

SHOWN_MAX = 200


class ImageError(Exception):
    """A failure whose message is all that the user needs."""


def progress(line: str) -> None:
    """Print a line on stderr."""
    print(line, file=sys.stderr, flush=True)


def shown(text: str | bytes, most: int = SHOWN_MAX) -> str:
    """Return a stranger's text as one short line that cannot steer a terminal."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    escaped = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text[:most])
    return escaped + "..." * (len(text) > most)


def size_text(size_bytes: int) -> str:
    """Return a size as people read it."""
    if size_bytes >= 2**30:
        return f"{size_bytes / 2**30:.1f} GiB"
    return f"{size_bytes / 2**20:.0f} MiB" if size_bytes >= 2**20 else f"{size_bytes / 2**10:.0f} KiB"
