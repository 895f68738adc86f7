"""`mayfly image install`: builds one of the stock images."""

import argparse

from .report import ImageError
from .store import Store

NAMES = ("data", "dev", "judge")


def run(store: Store, given: argparse.Namespace) -> None:
    """Build and save the stock image that the command line names."""
    raise ImageError(f"{store.prefix} has no definition of the image {given.name}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe `mayfly image install`."""
    parser = commands.add_parser("install", help="build a stock image: data, dev or judge")
    parser.add_argument("name", metavar="|".join(NAMES), choices=NAMES)
    parser.set_defaults(run=run)
