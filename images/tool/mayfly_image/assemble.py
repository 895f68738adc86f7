"""Makes one of our images from an OCI image, and reuses the layers that the store has already.

What a tar becomes depends on the layers below it. So the store's index is keyed by a whole chain of diff IDs,
from the bottom, and gives the layers that show that chain's files.
"""

import dataclasses
import functools
import hashlib
import json
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .archive.catalog import needed
from .archive.compression import decompressed
from .archive.documents import Document, check_digest, digest_of, take, take_list
from .archive.oci import Image, SourceLayer
from .archive.source import Blob, Source
from .budget import Budget, LimitError
from .convert import VERSION, hashed, write_layer
from .dockerfile.draft import Draft
from .dockerfile.owners import settle_user
from .layers import is_sound, new_layer
from .manifest import LAYERS_MAX, Layer, Manifest, format_manifest
from .merge import merge_layers, plan_groups
from .report import ImageError, Meter, progress
from .runner import attach_runner
from .store import Store
from .streams import spending

EMPTY_TAR = bytes(1024)


def words_of(settings: Document, key: str) -> list[str]:
    """Return a command line of the config. Old tools wrote one of a single word as a string."""
    words = [settings[key]] if isinstance(settings.get(key), str) else take_list(settings, key, str)
    return [] if words == [""] else words


def manifest_of(config: Document, notes: dict[str, str]) -> Manifest:
    """Return a manifest, as yet without layers, that starts programs as Docker would."""
    settings = take(config, "config", dict)
    variables = (text.partition("=") for text in take_list(settings, "Env", str))
    labels = take(settings, "Labels", dict)
    structured = {
        "shell": words_of(settings, "Shell"),
        "onbuild": take_list(settings, "OnBuild", str),
        "labels": {key: take(labels, key, str) for key in labels},
    }
    manifest = Manifest(
        environment={name: value for name, equals, value in variables if name and equals},
        user=take(settings, "User", str) or "root",
        workdir=posixpath.normpath("/" + take(settings, "WorkingDir", str).lstrip("/")),
        entrypoint=words_of(settings, "Entrypoint"),
        command=words_of(settings, "Cmd"),
        notes={key: text for key, text in notes.items() if text}
        | {key: json.dumps(value) for key, value in structured.items() if value},
    )
    format_manifest(manifest, Path("/"))  # to refuse what cannot be saved before the slow work
    return manifest


@dataclass
class Assembly:
    """The layers of an image so far. Those up to index i stand for `covered[i]` of the source's."""

    store: Store
    image: Image
    scratch: Path
    layers: list[Layer] = dataclasses.field(default_factory=list)
    covered: list[int] = dataclasses.field(default_factory=list)
    known_count: int = 0
    budget: Budget = dataclasses.field(default_factory=Budget)

    def chain_key(self, count: int) -> str:
        """Return the index's key for the image's lowest layers."""
        return " ".join([f"chain {VERSION}", *(layer.diff_id for layer in self.image.layers[:count])])

    def take_known_layers(self) -> None:
        """Begin with as much of the image as the store has in sound layers."""
        is_usable = functools.cache(is_sound)
        for count in range(len(self.image.layers), 0, -1):
            layers = self.store.recall(self.chain_key(count))
            if layers and all(map(is_usable, layers)):
                self.layers, self.covered, self.known_count = layers, [count] * len(layers), count
                self.budget.layer_bytes.spend(sum(layer.path.stat().st_size for layer in layers))
                return

    def add_layers(self, source: Source, *, check_known: bool) -> None:
        """Convert the layers that are not known. With `check_known`, check the source's copy of the rest."""
        skipped = 0 if check_known else self.known_count
        blobs = [needed(source, layer.path) for layer in self.image.layers[skipped:]]
        for number, (layer, blob) in enumerate(
            zip(self.image.layers[skipped:], blobs, strict=True), skipped + 1
        ):
            title = f"layer {number} of {len(self.image.layers)}"
            try:
                if layer.size is not None and layer.size != blob.size:
                    raise ImageError(f"it has {blob.size:,} bytes, but its manifest says {layer.size:,}")
                if number <= self.known_count:
                    with Meter(f"Checking {title}, which is stored already", blob.size) as meter:
                        self.check(layer, blob, meter)
                    continue
                with Meter(f"Converting {title}", blob.size) as meter:
                    self.layers.append(
                        new_layer(self.scratch, functools.partial(self.write, layer, blob, meter))
                    )
                self.covered.append(number)
            except ImageError as error:
                raise ImageError(f"{title}: {error}") from None

    def check(self, layer: SourceLayer, blob: Blob, meter: Meter) -> None:
        """Refuse a damaged tar, although it is not needed: the user should learn that the archive is bad."""
        chunks = meter.counted(spending(blob.chunks(), self.budget.tar_bytes))
        if layer.digest:
            check_digest(layer.digest, digest_of(chunks, layer.digest))
        else:
            plain = spending(decompressed(chunks), self.budget.tar_bytes)
            check_digest(layer.diff_id, digest_of(plain, layer.diff_id), "its diff ID")

    def write(self, layer: SourceLayer, blob: Blob, meter: Meter, file: BinaryIO) -> None:
        """Convert one tar, and check both its digests."""
        chunks, digest = meter.counted(blob.chunks()), hashlib.new(layer.digest.partition(":")[0] or "sha256")
        is_compressed = layer.digest not in ("", layer.diff_id)
        try:
            chunks = hashed(chunks, digest.update) if is_compressed else chunks
            write_layer(file, chunks, self.layers, self.budget, layer.diff_id)
        except ImageError as error:
            # Damage shows first as a fault in the gzip or tar data, but the digest names the cause better.
            if layer.digest and not isinstance(error, LimitError):
                check_digest(layer.digest, digest_of(blob.chunks(), layer.digest))
            raise
        if is_compressed:
            check_digest(layer.digest, f"{digest.name}:{digest.hexdigest()}")

    def add_volumes(self) -> None:
        """Add a layer with the folders of the config's volumes, if some are missing."""
        volumes = take(take(self.image.config, "config", dict), "Volumes", dict)
        if any(re.search("[\0\ud800-\udfff]", volume) for volume in volumes):
            raise ImageError("the path of a volume holds a NUL or is not Unicode")
        draft = Draft(self.layers)
        draft.make_volumes(volumes)
        for layer in draft.to_layers(self.scratch):
            self.layers.append(layer)
            self.covered.append(0)

    def fit(self) -> None:
        """Merge the layers that a VM has no room for. An image of no layers gets an empty one."""
        if not self.layers:
            empty = functools.partial(write_layer, chunks=[EMPTY_TAR], lower=[], budget=self.budget)
            self.layers, self.covered = [new_layer(self.scratch, empty)], [0]
        if len(self.layers) > LAYERS_MAX:
            progress(f"Merging {len(self.layers)} layers into {LAYERS_MAX}")
        groups = plan_groups([layer.path.stat().st_size for layer in self.layers], LAYERS_MAX)
        runs = [self.layers[group.start : group.stop] for group in groups]
        self.layers = [merge_layers(self.store, run, self.scratch, keep=False) for run in runs]
        self.covered = [self.covered[group[-1]] for group in groups]

    def save(self, name: str, manifest: Manifest) -> None:
        """Finish the image, save it, and only then note its layers in the index."""
        self.add_volumes()
        self.fit()
        manifest.layers = list(self.layers)
        settle_user(manifest)
        attach_runner(self.store, manifest, self.scratch)
        self.store.save(name, manifest)
        stored = [self.store.stored(layer.hash) for layer in self.layers]
        for index, count in enumerate(self.covered):
            if count > self.known_count:
                self.store.note(self.chain_key(count), stored[: index + 1])
