"""`mayfly image install`: builds one of the stock images."""

import argparse

from .report import progress
from .runner import attach_runner
from .stock import IMAGES, StockBuild
from .store import Store


def run(store: Store, given: argparse.Namespace) -> None:
    """Build and save the stock image that the command line names."""
    name = given.name
    if (path := store.paths().get(name)) and store.is_shipped(path):
        progress(f"{name} came with this installation of Mayfly. Use it with --image {name}")
        return
    with store.working() as scratch:
        build = StockBuild(store, scratch, scratch / "downloads", use_cache=not given.no_cache)
        manifest = build.build(IMAGES[name])
        attach_runner(store, manifest, scratch)
        store.save(name, manifest)
        # The steps can still be found while an image has their layers, and `rm` frees those.
        for key in build.keys:
            store.forget(key)
    progress(f"Installed {name}. Use it with --image {name}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe `mayfly image install`."""
    parser = commands.add_parser(
        "install",
        help="build a stock image: data, dev or judge",
        description="Build a stock image. The host's apt and pip download its packages, and a VM installs "
        "them. A build that was stopped goes on from its last finished step.",
        allow_abbrev=False,
    )
    parser.add_argument("name", metavar="|".join(IMAGES), choices=list(IMAGES))
    parser.add_argument("--no-cache", action="store_true", help="start over, with Debian's newest packages")
    parser.set_defaults(run=run)
