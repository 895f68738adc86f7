"""`mayfly image rm`."""

import argparse

from .pull import local_name
from .report import ImageError, progress, size_text
from .store import Store


def run(store: Store, given: argparse.Namespace) -> None:
    """Remove the images, or none if one of them cannot be removed."""
    names = [local_name(store, name) or name for name in given.names]
    for name in names:
        if store.is_shipped(store.path_of(name)):
            raise ImageError(f"{name} is shipped with Mayfly and cannot be removed")
    for name in dict.fromkeys(names):
        progress(f"Removed {name}, which freed {size_text(store.remove(name))}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser(
        "rm",
        help="remove images of your own",
        description="Remove images, and the layers that no other image and no cached build step uses.",
    )
    parser.add_argument("names", metavar="NAME", nargs="+")
    parser.set_defaults(run=run)
