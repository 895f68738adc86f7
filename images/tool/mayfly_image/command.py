"""The command line of `mayfly image`."""

import argparse
import errno
import importlib
import os
import signal
import sys
from types import FrameType

from .report import ImageError
from .store import Store

# Each command's module has `add_parser(commands)`, whose parser has the default `run(store, given)`.
MODULES = {
    "import": "importing",
    "pull": "pull",
    "build": "build",
    "install": "install",
    "list": "listing",
    "rm": "remove",
    "prune": "prune",
}
UNLISTED_MODULES = {"template": "template.command"}


def make_parser(arguments: list[str]) -> argparse.ArgumentParser:
    """Describe the command that the arguments name, or else all: loading them all takes a while."""
    parser = argparse.ArgumentParser(prog="mayfly image", description="Make, list and remove images.")
    commands = parser.add_subparsers(dest="command", required=True)
    known = MODULES | UNLISTED_MODULES
    for name in arguments[:1] if arguments and arguments[0] in known else MODULES:
        importlib.import_module(f".{known[name]}", __package__).add_parser(commands)
    return parser


def leave(number: int, _frame: FrameType | None) -> None:
    """End by an exception, so that scratch files are removed."""
    # A parent's death is signalled for each of its threads, and a second exception would cut the clean-up.
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)


def describe(error: Exception, store: Store) -> str:
    """Return the message for a failure."""
    if isinstance(error, MemoryError):
        return "this machine has too little memory free"
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"cannot write in {store.own_folder}: {error.strerror}. `mayfly image prune` may free some"
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


def main(store: Store, arguments: list[str]) -> int:
    """Run a command, and return the exit status."""
    given = make_parser(arguments).parse_args(arguments)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, leave)
    try:
        if given.command != "list":
            store.own_folder.mkdir(parents=True, exist_ok=True)
        # The modes of new folders end up in the layer, where the guest's user must be able to enter them.
        os.umask(0o022)
        given.run(store, given)
    except (ImageError, OSError, MemoryError) as error:
        print(f"mayfly image: {describe(error, store)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
