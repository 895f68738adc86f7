"""Serves cells for as long as they come.

An interrupt, or an exception from one of the code's own signal handlers, can come at any step. So one loop
takes every step inside one `try`, and keeps outside it what is left to do.
"""

from __future__ import annotations

import sys
from _functools import partial

from mayfly_guest import cell

from . import channel, failure, finish
from .user_site import UserSiteWatcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def serve(message: list[bytes]) -> list[bytes]:
    """Returns the first message that is no cell. It raises if the process is to end."""
    steps: list[Callable[[], object]] = []  # the next is the last
    done: Iterator[int] = iter(())
    error: BaseException | None = None
    sys.meta_path.insert(0, UserSiteWatcher)
    while True:
        try:
            if message and message[0] != b"cell":
                return message
            if message:
                done = channel.prepare(b"done")
                steps, message = [cell.clean_up, partial(cell.handle, message)], []
            elif not channel.is_connected():  # the cell has forked
                break
            elif error is not None:
                failed, error = error, None
                failure.send(failed)
                del failed
            elif steps:
                try:
                    steps.pop()()
                except BaseException as raised:
                    error = raised
            else:
                finish.flush_streams()
                channel.deliver(done)
                message = channel.receive()
        except EOFError:
            break
        except MemoryError:
            raise
        except BaseException:  # no cell is running
            continue
    raise SystemExit if error is None else error
