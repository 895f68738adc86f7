"""The command line of `mayfly image`."""

import argparse
import os
import sys
from pathlib import Path

from .build import Request, build_image
from .manifest import read_manifest
from .report import ImageError, progress
from .store import SHIPPED_NAMES, Store


def make_parser() -> argparse.ArgumentParser:
    """Describe the three commands."""
    parser = argparse.ArgumentParser(prog="mayfly image", description="Build, list and remove images.")
    commands = parser.add_subparsers(dest="command", required=True)

    build = commands.add_parser(
        "build",
        help="build an image, or replace one of your own",
        description="Build an image from another, with more packages and files. No package's code runs on "
        "the host, so packages must have wheels that are pure Python or tagged musllinux.",
        usage="%(prog)s NAME [--from IMAGE] [--pip SPEC...] [-r FILE] [--add HOST:GUEST] "
        "[--preload MODULE...] [--ca FILE]",
        allow_abbrev=False,
    )
    add = build.add_argument
    add("name", metavar="NAME", help="what --image will call it")
    add("--from", dest="parent", metavar="IMAGE", default="python", help="the image to build on (python)")
    add("--pip", metavar="SPEC", nargs="+", action="extend", default=[], help="packages, as pip takes them")
    add("-r", metavar="FILE", type=Path, action="append", default=[], help="a pip requirements file")
    add("--add", metavar="HOST:GUEST", action="append", default=[], help="copy a file or a folder in")
    add("--preload", metavar="MODULE", nargs="+", action="extend", default=[], help="import before any job")
    add("--ca", metavar="FILE", type=Path, action="append", default=[], help="trust a PEM file's authorities")

    commands.add_parser("list", help="list the images", description="List the images.")
    remove = commands.add_parser("rm", help="remove one of your images", description="Remove an image.")
    remove.add_argument("name", metavar="NAME")
    return parser


def describe(name: str, path: Path) -> list[str]:
    """Return an image's row of the list."""
    source = "shipped" if name in SHIPPED_NAMES else "built"
    try:
        manifest = read_manifest(path)
        size_bytes = sum(layer.path.stat().st_size for layer in manifest.layers)
    except (ImageError, OSError) as error:
        progress(f"mayfly image: {error}")
        return [name, source, "damaged", ""]
    return [name, source, f"{size_bytes / 2**20:.0f} MiB", " ".join(manifest.preload)]


def list_images(store: Store) -> None:
    """Print a table of the images."""
    rows = [["NAME", "ORIGIN", "SIZE", "PRELOAD"]]
    rows += [describe(name, path) for name, path in store.paths().items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def main(store: Store, arguments: list[str]) -> int:
    """Run a command, and return the exit status."""
    given = make_parser().parse_args(arguments)
    # The modes of new folders end up in the layer, where the guest's user must be able to enter them.
    own_umask = os.umask(0o022)
    try:
        if given.command == "list":
            list_images(store)
            return 0
        store.own_folder.mkdir(0o777 & ~own_umask, parents=True, exist_ok=True)
        if given.command == "rm":
            with store.exclusively():
                store.remove(given.name)
        else:
            request = Request(
                given.name, given.parent, given.pip, given.r, given.add, given.preload, given.ca
            )
            build_image(store, request)
            progress(f"Built {given.name}. Use it with --image {given.name}")
    except (ImageError, OSError) as error:
        print(f"mayfly image: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
