"""How `mayfly image` speaks to the user: progress lines, and one kind of error."""

import sys
import time
from collections.abc import Iterable, Iterator

SHOWN_MAX = 200
TERMINAL_INTERVAL_S = 0.2
LOG_INTERVAL_S = 10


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
    return f"{size_bytes / 2**20:.0f} MiB" if size_bytes >= 2**20 else f"{-(-size_bytes // 2**10)} KiB"


class Meter:
    """Shows how far a long task has come: on a terminal in one changing line, in a log now and then."""

    def __init__(self, title: str, total_bytes: int) -> None:
        self.title = f"{title} ({size_text(total_bytes)})" if total_bytes else title
        self.total_bytes, self.is_on_terminal = total_bytes, sys.stderr.isatty()
        self.shown_at, self.is_over = time.monotonic(), False

    def __enter__(self) -> "Meter":
        print(self.title, end="" if self.is_on_terminal else "\n", file=sys.stderr, flush=True)
        return self

    def __exit__(self, *_: object) -> None:
        self.is_over = True
        if self.is_on_terminal:
            progress(f"\r{self.title}\x1b[K")

    def show(self, done_bytes: int) -> None:
        """Note how much is done."""
        interval_s = TERMINAL_INTERVAL_S if self.is_on_terminal else LOG_INTERVAL_S
        if self.is_over or time.monotonic() < self.shown_at + interval_s:
            return
        self.shown_at = time.monotonic()
        amount = f"{min(done_bytes / self.total_bytes, 1):.0%}" if self.total_bytes else size_text(done_bytes)
        line = f"\r{self.title}: {amount}\x1b[K" if self.is_on_terminal else f"{self.title}: {amount}\n"
        print(line, end="", file=sys.stderr, flush=True)

    def counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the chunks, and take them for the task's progress."""
        done_bytes = 0
        for chunk in chunks:
            yield chunk
            done_bytes += len(chunk)
            self.show(done_bytes)
