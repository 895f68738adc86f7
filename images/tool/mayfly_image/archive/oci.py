"""Finds this machine's image among OCI's indexes, manifests and configs, which Docker's have the shape of."""

from collections.abc import Callable
from dataclasses import dataclass

from ..budget import DOCUMENTS_MAX, SOURCE_LAYERS_MAX, Allowance, LimitError
from ..report import ImageError, shown
from .documents import (
    Document,
    check_digest,
    check_json_size,
    checked_digest,
    digest_of,
    parse_json,
    take,
    take_list,
)

PLATFORM = "linux/amd64"
CONFIG_TYPES = (
    "",
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
    "application/octet-stream",
)


class PlatformError(ImageError):
    """The image is for other machines."""

    def __init__(self, platforms: list[str]) -> None:
        self.platforms = list(dict.fromkeys(platforms))
        others = shown(", ".join(self.platforms)) or "no platform"
        super().__init__(f"the image is for {others}, but Mayfly runs only {PLATFORM}")


@dataclass(frozen=True)
class SourceLayer:
    """A layer's tar, by its path in the source. An old `docker save` archive gives no digest and no size."""

    path: str
    diff_id: str
    digest: str = ""
    size: int | None = None
    is_elsewhere: bool = False


@dataclass(frozen=True)
class Image:
    """One image, whose config has been checked. The digest is its manifest's, or else its config's."""

    config: Document
    layers: list[SourceLayer]
    digest: str


def blob_path(digest: str) -> str:
    """Return where a layout keeps a blob."""
    return "blobs/" + digest.replace(":", "/")


def platform_of(document: Document) -> str:
    """Return the platform that a config or a descriptor's field names, in Docker's spelling."""
    system, machine = take(document, "os", str).lower(), take(document, "architecture", str).lower()
    machine = "amd64" if machine in ("", "x86_64", "x86-64") else machine
    return f"{system or 'linux'}/{machine}"


def is_attachment(descriptor: Document) -> bool:
    """Return whether an index's entry is something about an image, such as an attestation."""
    return (
        platform_of(take(descriptor, "platform", dict)) == "unknown/unknown"
        or "vnd.docker.reference.type" in take(descriptor, "annotations", dict)
        or take(descriptor, "artifactType", str) not in CONFIG_TYPES
    )


def variant_of(descriptor: Document) -> str:
    """Return the level of x86-64 that an index's entry needs."""
    return take(take(descriptor, "platform", dict), "variant", str) or "v1"


def for_this_platform(descriptors: list[Document]) -> list[Document]:
    """Return the entries of an index that may be ours: those that say so first, for the oldest CPUs first."""
    images = [each for each in descriptors if not is_attachment(each)]
    platforms = [platform_of(take(each, "platform", dict)) for each in images]
    if PLATFORM not in platforms:
        raise PlatformError(platforms)
    ours = [each for each, platform in zip(images, platforms, strict=True) if platform == PLATFORM]
    return sorted(ours, key=lambda each: (not each.get("platform"), variant_of(each)))


def diff_ids_of(config: Document, layer_count: int) -> list[str]:
    """Check a config's platform, and return the digests of its layers' plain tars."""
    if platform_of(config) != PLATFORM:
        raise PlatformError([platform_of(config)])
    if layer_count > SOURCE_LAYERS_MAX:
        raise LimitError(f"the image has {layer_count} layers, over the limit of {SOURCE_LAYERS_MAX}")
    diff_ids = take_list(take(config, "rootfs", dict), "diff_ids", str)
    if len(diff_ids) != layer_count:
        raise ImageError(f"the image is malformed: it has {layer_count} layers but {len(diff_ids)} diff IDs")
    return list(map(checked_digest, diff_ids))


def layer_of(descriptor: Document, diff_id: str) -> SourceLayer:
    """Return what a manifest says of a layer."""
    media_type, digest = take(descriptor, "mediaType", str), checked_digest(take(descriptor, "digest", str))
    if "encrypted" in media_type:
        raise ImageError("the image's layers are encrypted: decrypt it with `skopeo copy` first")
    if media_type and ".tar" not in media_type:
        raise ImageError(f"it is not a container image: it has a layer of the type {shown(media_type)}")
    size = take(descriptor, "size", int)
    return SourceLayer(blob_path(digest), diff_id, digest, size, bool(descriptor.get("urls")))


class Finder:
    """Walks from an index or a manifest to an image.

    `fetch` returns the document that has a digest. For a config it is also given the digest of the manifest.
    """

    def __init__(self, fetch: Callable[[str, str], bytes]) -> None:
        self.fetch = fetch
        self.documents = Allowance(DOCUMENTS_MAX, f"its indexes lead to more than {DOCUMENTS_MAX} documents")

    def load(self, descriptor: Document, manifest_digest: str = "") -> Document:
        """Return the document that a descriptor names, once its digest has been checked."""
        digest = checked_digest(take(descriptor, "digest", str))
        name = "the config" if manifest_digest else "a manifest"
        check_json_size(take(descriptor, "size", int), name)
        self.documents.spend(1)
        data = self.fetch(digest, manifest_digest)
        check_digest(digest, digest_of([data], digest), f"the digest of {name}")
        return parse_json(data, dict, name)

    def first_of(self, descriptors: list[Document]) -> Image:
        """Return the image for this platform among an index's entries."""
        others = []
        for descriptor in for_this_platform(descriptors):
            try:
                return self.image_in(self.load(descriptor), descriptor["digest"])
            except PlatformError as error:
                others += error.platforms
        raise PlatformError(others)

    def image_in(self, document: Document, digest: str) -> Image:
        """Return the image for this platform that an index or a manifest leads to."""
        if "fsLayers" in document:
            raise ImageError("the image has a manifest of schema 1, which Docker too no longer reads")
        if "manifests" in document:
            return self.first_of(take_list(document, "manifests", dict))
        descriptor = take(document, "config", dict)
        if not descriptor or take(descriptor, "mediaType", str) not in CONFIG_TYPES:
            kind = take(document, "artifactType", str) or take(descriptor, "mediaType", str) or "unknown"
            raise ImageError(f"it is not a container image: its type is {shown(kind)}")
        config, layers = self.load(descriptor, digest), take_list(document, "layers", dict)
        return Image(config, list(map(layer_of, layers, diff_ids_of(config, len(layers)))), digest)
