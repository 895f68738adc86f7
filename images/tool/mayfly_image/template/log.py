"""A build's log, as lines for the server. All text goes out inside JSON, so none can pass for a result."""

import collections
import io
import json

TAIL_LINES = 10
TAIL_LINE_MAX = 500


def send(**members: object) -> None:
    """Write one line to the server."""
    print(json.dumps(members), flush=True)


class BuildLog(io.StringIO):
    """Also stands in for stderr, on which the rest of the tool tells of its progress."""

    def __init__(self) -> None:
        super().__init__()
        self.level = "info"
        self.tail: collections.deque[str] = collections.deque(maxlen=TAIL_LINES)
        self.unfinished = ""

    def say(self, message: str) -> None:
        """Add an entry."""
        self.tail.append(message[:TAIL_LINE_MAX].replace("\0", " "))
        send(level=self.level, message=message)

    def warn(self, message: str) -> None:
        """Add a warning."""
        send(level="warn", message=message)

    def write(self, text: str) -> int:
        """Add an entry for each line that is whole."""
        *lines, self.unfinished = (self.unfinished + text).split("\n")
        for line in lines:
            self.say(line)
        return len(text)
