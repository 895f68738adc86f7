"""Chooses an image in a `docker save` archive, by its manifest.json, or in an OCI layout, by its index.json.

Docker 25 and later write both files. The first is what `docker load` has always read, but only the second
lists more than one platform.
"""

import re
from dataclasses import dataclass, field

from ..reference import mean_the_same
from ..report import ImageError, shown
from .documents import (
    Document,
    check_digest,
    check_json_size,
    checked,
    checked_digest,
    digest_of,
    parse_json,
    take,
    take_list,
)
from .oci import (
    Finder,
    Image,
    PlatformError,
    SourceLayer,
    blob_path,
    diff_ids_of,
    for_this_platform,
    is_attachment,
    variant_of,
)
from .source import Blob, Source

NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
ID_DIGITS = 12


class MissingError(ImageError):
    """The source lacks an image, or one of an image's files."""


@dataclass
class Choice:
    """One of the images in a source, with the entry that lists it."""

    digest: str
    entry: Document
    tags: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        """What --select may call it."""
        return self.tags[0] if self.tags else self.digest.rpartition(":")[2][:ID_DIGITS]

    def answers_to(self, text: str) -> bool:
        """Return whether a text is one of its tags, or the start of its digest."""
        starts = (self.digest, self.digest.rpartition(":")[2])
        is_its_id = len(text) >= ID_DIGITS and any(start.startswith(text) for start in starts)
        return is_its_id or any(mean_the_same(tag, text) for tag in self.tags)


def needed(source: Source, path: str) -> Blob:
    """Return a file that the image names."""
    blob = source.find(path)
    if not blob:
        raise MissingError(f"it is incomplete: it lacks the file {shown(path)}")
    return blob


def read_document(source: Source, path: str) -> bytes:
    """Return the bytes of a JSON file."""
    blob = needed(source, path)
    check_json_size(blob.size, path)
    return b"".join(blob.chunks())


def narrowed(listed: list[Choice], selection: str, name: str) -> list[Choice]:
    """Return the distinct images that are selected, or else those that the new name matches, or all."""
    by_digest: dict[str, Choice] = {}
    for choice in listed:
        by_digest.setdefault(choice.digest, Choice(choice.digest, choice.entry)).tags += choice.tags
    choices = list(by_digest.values())
    if not choices:
        raise MissingError("it lists no image")
    chosen = [choice for choice in choices if choice.answers_to(selection or name)]
    if selection and not chosen:
        raise ImageError(f"it holds no image called {shown(selection)}, only {titles(choices)}")
    return chosen or choices


def titles(choices: list[Choice]) -> str:
    """Return the images' names for a message."""
    return shown(", ".join(choice.title for choice in choices), 1000)


def only(choices: list[Choice]) -> Choice:
    """Return the one image that is left."""
    if len(choices) > 1:
        raise ImageError(f"it holds {len(choices)} images, so choose one with --select: {titles(choices)}")
    return choices[0]


def digest_in(path: str) -> str:
    """Return the digest that a file of `docker save` is named by, if it is."""
    found = re.fullmatch(r"(?:blobs/sha256/|sha256:)([0-9a-f]{64})|([0-9a-f]{64})\.json", path)
    return f"sha256:{found[1] or found[2]}" if found else ""


def choose_saved(source: Source, selection: str, name: str) -> tuple[Image, Choice]:
    """Return an image that manifest.json lists."""
    listed = []
    for item in parse_json(read_document(source, "manifest.json"), list, "manifest.json"):
        entry = checked(item, dict, "an item of manifest.json")
        path = take(entry, "Config", str)
        listed.append(Choice(digest_in(path) or path, entry, take_list(entry, "RepoTags", str)))
    choice = only(narrowed(listed, selection, name))
    config_path, layer_paths = take(choice.entry, "Config", str), take_list(choice.entry, "Layers", str)
    data = read_document(source, config_path)
    digest = digest_of([data])
    check_digest(digest_in(config_path) or digest, digest, "the digest of the config")
    config = parse_json(data, dict, "the config")
    layers = map(SourceLayer, layer_paths, diff_ids_of(config, len(layer_paths)), map(digest_in, layer_paths))
    return Image(config, list(layers), digest), choice


def choose_in_layout(source: Source, selection: str, name: str) -> tuple[Image, Choice]:
    """Return an image that index.json lists."""
    listed = []
    for entry in take_list(
        parse_json(read_document(source, "index.json"), dict, "index.json"), "manifests", dict
    ):
        annotations = take(entry, "annotations", dict)
        tags = [tag for key in NAME_ANNOTATIONS if (tag := take(annotations, key, str))]
        if not is_attachment(entry):
            listed.append(Choice(checked_digest(take(entry, "digest", str)), entry, tags))
    choices = narrowed(listed, selection, name)
    # The top index may itself list the platforms of one image.
    ours = for_this_platform([choice.entry for choice in choices])
    best = {entry["digest"] for entry in ours if variant_of(entry) == variant_of(ours[0])}
    if len({choice.tags[0] for choice in choices if choice.tags}) <= 1:
        choices = [choice for choice in choices if choice.digest in best]
    choice = only(choices)
    finder = Finder(lambda digest, _: read_document(source, blob_path(digest)))
    return finder.first_of([choice.entry]), choice


def is_saved(source: Source) -> bool:
    """Return whether manifest.json is Docker's, which is a list. Other programs have files of that name."""
    blob = source.find("manifest.json")
    return bool(blob) and next(needed(source, "manifest.json").chunks(), b"").lstrip().startswith(b"[")


def choose_image(source: Source, selection: str, name: str) -> tuple[Image, str] | None:
    """Return the wanted image and its tag, or None if the source lists no images."""
    is_layout = source.find("index.json") is not None
    if not is_layout and not is_saved(source):
        return None
    try:
        image, choice = (choose_saved if is_saved(source) else choose_in_layout)(source, selection, name)
    except PlatformError as error:
        if not is_layout:
            raise
        try:
            image, choice = choose_in_layout(source, selection, name)
        except MissingError:  # Docker's index may be empty, or list platforms that it never pulled.
            raise error from None
    tags = [tag for tag in choice.tags if mean_the_same(tag, selection or name)] or choice.tags
    return image, tags[0] if tags else ""
