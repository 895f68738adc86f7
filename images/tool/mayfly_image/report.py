"""How `mayfly image` speaks to the user: progress lines, and one kind of error."""

import sys


class ImageError(Exception):
    """A failure whose message is all that the user needs."""


def progress(line: str) -> None:
    """Print a line on stderr."""
    print(line, file=sys.stderr, flush=True)
