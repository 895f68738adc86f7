"""`mayfly image import`."""

import argparse
import functools
import os
from pathlib import Path

from .archive.catalog import choose_image
from .archive.oci import Image
from .archive.source import Archive, Folder, open_source
from .assemble import Assembly, manifest_of
from .convert import write_layer
from .layers import new_layer
from .manifest import Layer
from .report import ImageError, Meter, progress, shown
from .store import Store, check_new_name
from .view import View

ROOT_FOLDERS = {b"bin", b"dev", b"etc", b"lib", b"sbin", b"usr"}
LAYOUT_NAMES = {b"blobs", b"oci-layout"}
KINDS = "a `docker save` archive, an OCI archive or layout, or a tar of a root file system"
ELF_X86_64 = b"\x3e\x00"


def is_root_file_system(archive: Archive) -> bool:
    """Return whether an archive is a tar of an image's files, such as `docker export` writes."""
    return bool(archive.top_names & ROOT_FOLDERS) and not archive.top_names >= LAYOUT_NAMES


def check_machine(layer: Layer) -> None:
    """Refuse a root file system whose shell is for another machine. It has no config that would say so."""
    shell = View([layer]).lookup("/bin/sh")
    start = shell.open().read(20) if shell else b""
    if start.startswith(b"\x7fELF") and start[18:] != ELF_X86_64:
        raise ImageError("its /bin/sh is for another architecture, but Mayfly runs only linux/amd64")


def assemble_root(store: Store, archive: Archive, scratch: Path) -> Assembly:
    """Make an image of one layer, with no settings."""
    assembly = Assembly(store, Image({}, [], ""), scratch)
    with Meter("Converting a root file system, which has no ENV, USER or CMD", archive.whole.size) as meter:
        chunks = meter.counted(archive.whole.chunks())
        layer = new_layer(
            scratch, functools.partial(write_layer, chunks=chunks, lower=[], budget=assembly.budget)
        )
    check_machine(layer)
    assembly.layers, assembly.covered = [layer], [0]
    return assembly


def explain_no_image(source: Archive | Folder) -> str:
    """Return what a source is instead."""
    if source.find("repositories"):
        return "it has no manifest.json: it is incomplete, or from a Docker older than 1.10"
    if source.find("oci-layout"):
        return "it is an incomplete OCI layout: it has no index.json"
    if isinstance(source, Archive) and len(source.top_names) == 1:
        return f"all that it holds is {shown(min(source.top_names))}, but it must itself be {KINDS}"
    return f"it is not {KINDS}"


def import_image(store: Store, name: str, path: str, scratch: Path, selection: str = "") -> None:
    """Import and save an image."""
    with open_source(path, scratch) as source:
        notes = {"origin": "imported", "reference": os.path.basename(os.path.abspath(path)) * (path != "-")}
        if isinstance(source, Archive) and is_root_file_system(source):
            if selection:
                raise ImageError("it is a root file system, so --select has nothing to choose from")
            manifest, assembly = manifest_of({}, notes), assemble_root(store, source, scratch)
        elif chosen := choose_image(source, selection, name):
            image, tag = chosen
            notes |= {"reference": tag or notes["reference"], "digest": image.digest}
            manifest, assembly = manifest_of(image.config, notes), Assembly(store, image, scratch)
            assembly.take_known_layers()
            assembly.add_layers(source, check_known=True)
        else:
            raise ImageError(explain_no_image(source))
    assembly.save(name, manifest)


def run(store: Store, given: argparse.Namespace) -> None:
    """Import the image that the command line names."""
    check_new_name(given.name)
    try:
        with store.working() as scratch:
            import_image(store, given.name, given.path, scratch, given.select)
    except ImageError as error:
        where = "the standard input" if given.path == "-" else shown(given.path)
        raise ImageError(f"cannot import {where}: {error}") from None
    progress(f"Imported {given.name}. Use it with --image {given.name}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser(
        "import",
        help="add a Docker image from a file",
        description=f"Add an image from {KINDS}. An archive may be compressed.",
        allow_abbrev=False,
    )
    parser.add_argument("name", metavar="NAME", help="what --image will call it")
    parser.add_argument("path", metavar="PATH", help="a file, a folder, or - for the standard input")
    parser.add_argument(
        "--select", metavar="TAG", default="", help="which image to take, if there are several"
    )
    parser.set_defaults(run=run)
