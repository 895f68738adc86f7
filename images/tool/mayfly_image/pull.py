"""`mayfly image pull`, and the images that FROM and --from name."""

import argparse
import contextlib
import dataclasses
import shutil
import tempfile
from pathlib import Path

from .archive.documents import check_digest, digest_of, parse_json
from .archive.oci import Finder, Image
from .archive.source import Folder
from .assemble import Assembly, manifest_of
from .budget import Budget
from .manifest import Manifest
from .reference import Reference, parse_reference
from .report import ImageError, Meter, progress, shown
from .skopeo import fetch_blobs, fetch_document
from .store import STOCK_NAMES, Store, check_new_name


def find_image(reference: Reference, scratch: Path) -> tuple[Image, str]:
    """Return this platform's image, and the digest that the reference stands for. No layer is fetched."""

    def fetch(digest: str, manifest_digest: str) -> bytes:
        pinned = dataclasses.replace(reference, digest=manifest_digest or digest)
        return fetch_document(pinned, scratch, is_config=bool(manifest_digest))

    data = fetch_document(reference, scratch)
    digest = digest_of([data], reference.digest or "sha256:")
    check_digest(reference.digest or digest, digest, "the digest of its manifest")
    return Finder(fetch).image_in(parse_json(data, dict, "its manifest"), digest), digest


def bytes_in(folder: Path) -> int:
    """Return the size of a folder's files, which may be changing."""
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(OSError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def download(reference: Reference, image: Image, known_count: int, layout: Path) -> None:
    """Download an image's layers, except its lowest."""
    if any(layer.is_elsewhere for layer in image.layers):
        raise ImageError("the image has layers that lie outside its registry, which Mayfly does not fetch")
    sizes = {layer.path: max(layer.size or 0, 0) for layer in image.layers[known_count:]}
    Budget().tar_bytes.spend(sum(sizes.values()))
    for path in (layout / layer.path for layer in image.layers[:known_count] if layer.path not in sizes):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # skopeo takes a blob whose file exists for downloaded.
    wanted = len(image.layers) - known_count
    with Meter(f"Downloading {wanted} of its {len(image.layers)} layers", sum(sizes.values())) as meter:
        pinned = dataclasses.replace(reference, digest=image.digest)
        fetch_blobs(pinned, layout, max(sizes.values(), default=0), lambda: meter.show(bytes_in(layout)))


def pull_image(store: Store, reference: Reference, name: str, scratch: Path) -> None:
    """Pull and save an image."""
    progress(f"Pulling {reference}")
    layout = Path(tempfile.mkdtemp(dir=scratch))
    try:
        image, digest = find_image(reference, scratch)
        manifest = manifest_of(
            image.config, {"origin": "pulled", "reference": str(reference), "digest": digest}
        )
        assembly = Assembly(store, image, scratch)
        assembly.take_known_layers()
        download(reference, image, assembly.known_count, layout)
        with contextlib.ExitStack() as open_files:
            assembly.add_layers(Folder(layout, open_files), check_known=False)
        shutil.rmtree(layout)
        assembly.save(name, manifest)
    except ImageError as error:
        raise ImageError(f"cannot pull {reference}: {error}") from None


def local_name(store: Store, text: str) -> str | None:
    """Return the image of a name, or else one whose name is another spelling of the same reference."""
    return text if text in store.paths() else next(iter(store.other_spellings(text)), None)


def local_or_pull(store: Store, text: str, scratch: Path) -> Manifest:
    """Load an image. If there is none of that name, pull it first, and save it under that name."""
    reference = parse_reference(text)
    if reference and text not in STOCK_NAMES and not local_name(store, text):
        check_new_name(text)
        with store.alone(f"pull {reference}", lambda: progress(f"Waiting for another pull of {reference}")):
            if not local_name(store, text):
                try:
                    pull_image(store, reference, text, scratch)
                except ImageError as error:
                    raise ImageError(f"there is no image called {text}, and Mayfly {error}") from None
    return store.load(local_name(store, text) or text)


def run(store: Store, given: argparse.Namespace) -> None:
    """Pull the image that the command line names."""
    text = given.reference.removeprefix("docker://")
    reference = parse_reference(text)
    if not reference:
        raise ImageError(
            f"'{shown(text)}' is not a reference to an image: "
            "expected [REGISTRY/]NAME[:TAG][@DIGEST], with NAME in lower case"
        )
    name = text if given.name is None else given.name
    try:
        check_new_name(name)
    except ImageError as error:
        raise ImageError(f"{error} (see --name)") from None
    with store.working() as scratch:
        pull_image(store, reference, name, scratch)
    progress(f"Pulled {name}. Use it with --image {name}")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser(
        "pull",
        help="add a Docker image from a registry",
        description="Add an image from a registry, with skopeo. Logins are those of skopeo or Docker.",
        allow_abbrev=False,
    )
    parser.add_argument("reference", metavar="REF", help="as for `docker pull`, such as debian:12")
    parser.add_argument("--name", help="what --image will call it (REF)")
    parser.set_defaults(run=run)
