"""Copies a template's image from another node. service/templates/copies.c is the other side.

Only the server can call a node. So for each file, this prints the `kind` and `name` that it wants and the
`path` that it wants it at. The server gives the file that name once it is whole.
"""

import contextlib
import dataclasses
import time
from pathlib import Path
from typing import Any

from ..command import describe
from ..layers import is_sound
from ..manifest import Layer, read_manifest
from ..report import ImageError
from ..store import Store
from .log import send

POLL_S = 0.005


def fetch(kind: str, name: str, path: Path) -> Path:
    """Have the server write one of the other node's files."""
    send(kind=kind, name=name, path=str(path))
    while not path.exists():
        time.sleep(POLL_S)
    return path


def shipped_layers(store: Store) -> list[Layer]:
    """Return the layers of the installation's images."""
    layers = []
    for path in store.shipped_folder.glob("*.image"):
        with contextlib.suppress(ImageError):
            layers += read_manifest(path).layers
    return layers


def provide(store: Store, layer_hash: str, scratch: Path) -> Layer:
    """Return a layer as it lies in the store, which holds it. It is fetched only if this node lacks it."""
    with store.alone(f"copy {layer_hash}", lambda: None):
        with store.turn():
            store.hold([layer_hash])
        here = [
            store.stored(layer_hash),
            *(each for each in shipped_layers(store) if each.hash == layer_hash),
        ]
        layer = next(filter(is_sound, here), None)
        if not layer:
            layer = Layer(layer_hash, fetch("layers", layer_hash, scratch / layer_hash))
            if not is_sound(layer):
                raise ImageError(f"its copy of the layer {layer_hash} is damaged")
        return store.add_layers([layer])[0]


def copy(store: Store, order: dict[str, Any]) -> None:
    """Save the image once all its layers are here. If it does not get that far, it leaves nothing."""
    name = order["image"]
    try:
        with store.working() as scratch:
            manifest = read_manifest(fetch("images", name, scratch / "manifest"))
            layers = [provide(store, layer.hash, scratch) for layer in manifest.layers]
            with store.alone(name, lambda: None):
                if name not in store.paths():
                    store.save(name, dataclasses.replace(manifest, layers=layers))
    except (ImageError, OSError, MemoryError) as error:
        send(failure=describe(error, store))
