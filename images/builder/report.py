"""How the builder speaks to the user: progress lines, and one kind of error."""

import sys


class BuildError(Exception):
    """A failure whose message is all that the user needs."""


def progress(action: str, subject: str) -> None:
    """Print one line in the style of the Makefile's."""
    sys.stderr.write(f"  {action:<7} {subject}\n")
    sys.stderr.flush()
