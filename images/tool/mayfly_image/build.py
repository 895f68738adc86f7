"""`mayfly image build`: one new layer on top of another image's. A failed build changes nothing."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from . import files
from .dockerfile import command as dockerfile
from .guest_python import GuestPython
from .layers import pack_layer, unpack_layer
from .manifest import INSTALLED_RUNNER, LAYERS_MAX, Manifest, read_manifest
from .report import ImageError, progress
from .resolver import download_wheels
from .runner import keep_runner
from .store import SHIPPED_NAMES, Store, check_name, check_new_name
from .trial import run_in_image
from .wheels import SITE_PACKAGES, install_wheel, installed_versions, name_and_version


@dataclass(frozen=True)
class Request:
    """The command's arguments."""

    name: str
    parent: str
    specs: list[str]
    requirement_files: list[Path]
    additions: list[str]
    preload: list[str]
    certificate_files: list[Path]


def check_request(request: Request) -> None:
    """Refuse, before any slow work, what cannot succeed."""
    check_name(request.name)
    if request.name in SHIPPED_NAMES:
        raise ImageError(
            f"{request.name} is the name of an image that is shipped with Mayfly: choose another"
        )
    for path in request.requirement_files:
        if not path.is_file():
            raise ImageError(f"-r {path}: there is no such file")
    for module in request.preload:
        if not re.fullmatch(r"(?!\d)\w+(\.\w+)*", module):
            raise ImageError(f"--preload {module!r}: that is not the name of a module")


def make_tree(store: Store, request: Request, parent: Manifest, scratch: Path) -> Path:
    """Return the folder that holds the new layer's files."""
    additions = [files.parse_addition(text) for text in request.additions]
    certificates = "".join(map(files.read_certificates, request.certificate_files))
    lower_trees = [unpack_layer(layer, scratch / f"lower-{i}") for i, layer in enumerate(parent.layers)]
    python = GuestPython(store, scratch / "python")
    tree = scratch / "tree"
    tree.mkdir()

    if request.specs or request.requirement_files:
        if not any((lower / SITE_PACKAGES).is_dir() for lower in lower_trees):
            raise ImageError(
                f"{request.parent} has no /{SITE_PACKAGES}, where this Mayfly installs packages: "
                "build on the image python"
            )
        progress("Resolving packages")
        pins = installed_versions(lower_trees)
        for wheel in download_wheels(
            python, request.specs, request.requirement_files, pins, scratch / "wheels"
        ):
            if name_and_version(wheel.name)[0] not in pins:
                install_wheel(wheel, tree)
    if certificates:
        files.add_certificates(certificates, lower_trees, tree)
    for source, guest in additions:
        files.add_path(source, guest, tree)
    files.share_folders(tree)

    # An added file that replaces a module must replace its .pyc too, or the old code would still run.
    library = (tree / SITE_PACKAGES).parent
    if library.is_dir() and library.resolve().is_relative_to(tree.resolve()):
        progress("Compiling")
        python.compile(tree, library)
    return tree


def build_image(store: Store, request: Request) -> None:
    """Build and save an image."""
    check_request(request)
    with store.exclusively() as scratch:
        manifest = read_manifest(store.path_of(request.parent))
        if request.preload and not manifest.runner:
            raise ImageError(f"--preload needs a runner, and {request.parent} names none")
        tree = make_tree(store, request, manifest, scratch)
        # A user's image from before runners were kept may hold a Python that the installed runner cannot use.
        may_not_start = manifest.runner == INSTALLED_RUNNER and request.parent not in SHIPPED_NAMES
        if manifest.runner == INSTALLED_RUNNER:
            manifest.runner = keep_runner(store.prefix, tree, scratch)
        if any(tree.iterdir()):
            if len(manifest.layers) >= LAYERS_MAX:
                raise ImageError(f"{request.parent} has {LAYERS_MAX} layers, the most that an image may have")
            manifest.layers.append(pack_layer(store.prefix, tree, scratch / "new.erofs"))
        if request.certificate_files:
            manifest.environment |= files.CERTIFICATE_VARIABLES
        manifest.preload = list(dict.fromkeys(manifest.preload + request.preload))
        if manifest.preload or may_not_start:
            imports = f" and imports {', '.join(manifest.preload)}" if manifest.preload else ""
            progress(f"Checking that it starts{imports}")
            run_in_image(store.prefix, manifest, scratch, "-c", "pass")
        store.save(request.name, manifest)


def run(store: Store, given: argparse.Namespace) -> None:
    """Build the image that the command line describes."""
    if dockerfile.is_wanted(given):
        check_new_name(given.name)
        with store.working() as scratch:
            store.save(given.name, dockerfile.build(store, given, scratch))
    else:
        build_image(
            store, Request(given.name, given.parent, given.pip, given.r, given.add, given.preload, given.ca)
        )
    progress(f"Built {given.name}. Use it with --image {given.name}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe `mayfly image build`."""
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
    dockerfile.add_flags(build)
    build.set_defaults(run=run)
