"""`mayfly image build`: a Dockerfile's image or another, with one more layer. A failure changes nothing."""

import argparse
import copy
import re
from dataclasses import dataclass, field
from pathlib import Path

from . import files
from .dockerfile import command as dockerfile
from .dockerfile.draft import Draft
from .layers import is_sound
from .manifest import Layer, Manifest
from .merge import fit_layers, merge_layers
from .packages import compile_modules, install_packages
from .paths import Names
from .pull import local_or_pull
from .report import ImageError, progress
from .runner import attach_runner
from .store import Store, check_new_name

ORIGIN_NOTES = ("origin", "reference", "digest")


@dataclass(frozen=True)
class Extension:
    """What the flags add to an image. The requirements are arguments for pip."""

    requirements: list[str] = field(default_factory=list)
    additions: list[tuple[Path, Names]] = field(default_factory=list)
    certificates: str = ""
    preload: list[str] = field(default_factory=list)


def extend(store: Store, parent: Manifest, extension: Extension, scratch: Path) -> Manifest:
    """Return the parent with one more layer, and with a runner that has been seen to start."""
    for layer in parent.layers:
        if not is_sound(layer):
            raise ImageError(f"the layer {layer.path} is missing or damaged: build its image again")
    manifest = copy.deepcopy(parent)
    manifest.notes = {key: text for key, text in parent.notes.items() if key not in ORIGIN_NOTES}
    manifest.preload = list(dict.fromkeys(parent.preload + extension.preload))

    def lay(layers: list[Layer]) -> None:
        manifest.layers = fit_layers(store, manifest.layers + layers, scratch)

    if extension.requirements:
        lay(install_packages(store, manifest, scratch, extension.requirements))
    additions = files.Additions(store, Draft(manifest.layers), manifest.user)
    if extension.certificates:
        additions.trust(extension.certificates, manifest.environment)
    for source, guest in extension.additions:
        additions.add(source, guest)
    lay(additions.draft.to_layers(scratch))
    lay(compile_modules(store, manifest, scratch, additions.modules))
    attach_runner(store, manifest, scratch)
    count = len(parent.layers)
    if manifest.layers[:count] == parent.layers and manifest.layers[count:]:
        manifest.layers[count:] = [merge_layers(store, manifest.layers[count:], scratch, keep=False)]
    return manifest


def check_flags(given: argparse.Namespace) -> None:
    """Refuse, before any slow work, what cannot succeed."""
    check_new_name(given.name)
    if given.parent is not None and dockerfile.is_wanted(given):
        raise ImageError("--from cannot go with a Dockerfile, whose FROM names the image to build on")
    for path in given.r:
        if not path.is_file():
            raise ImageError(f"-r {path}: there is no such file")
    for module in given.preload:
        if not re.fullmatch(r"(?!\d)\w+(\.\w+)*", module):
            raise ImageError(f"--preload {module!r}: that is not the name of a module")


def run(store: Store, given: argparse.Namespace) -> None:
    """Build the image that the command line describes."""
    check_flags(given)
    additions = [files.parse_addition(text) for text in given.add]
    certificates = "".join(map(files.read_certificates, given.ca))
    requirements = [f"--requirement={path}" for path in given.r] + (["--", *given.pip] if given.pip else [])
    extension = Extension(requirements, additions, certificates, given.preload)
    with store.working() as scratch:
        if not dockerfile.is_wanted(given):
            parent = local_or_pull(store, "python" if given.parent is None else given.parent, scratch)
            manifest = extend(store, parent, extension, scratch)
        else:
            manifest = dockerfile.build(store, given, scratch)
            if extension != Extension():
                manifest = extend(store, manifest, extension, scratch)
        store.save(given.name, manifest)
    progress(f"Built {given.name}. Use it with --image {given.name}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe `mayfly image build`."""
    build = commands.add_parser(
        "build",
        help="build an image, or replace one of your own",
        description="Build an image from another, or from a Dockerfile, with more packages and files. No "
        "package's code runs on the host, so packages must have wheels that the image's Python can use.",
        usage="%(prog)s NAME [--from IMAGE | -f DOCKERFILE [CONTEXT]] [--pip SPEC...] [-r FILE] "
        "[--add HOST:GUEST] [--preload MODULE...] [--ca FILE]",
        allow_abbrev=False,
    )
    add = build.add_argument
    add("name", metavar="NAME", help="what --image will call it")
    add("--from", dest="parent", metavar="IMAGE", help="the image to build on (python)")
    add("--pip", metavar="SPEC", nargs="+", action="extend", default=[], help="packages, as pip takes them")
    add("-r", metavar="FILE", type=Path, action="append", default=[], help="a pip requirements file")
    add("--add", metavar="HOST:GUEST", action="append", default=[], help="copy a file or a folder in")
    add("--preload", metavar="MODULE", nargs="+", action="extend", default=[], help="import before any job")
    add("--ca", metavar="FILE", type=Path, action="append", default=[], help="trust a PEM file's authorities")
    dockerfile.add_flags(build)
    build.set_defaults(run=run)
