"""Remembers what each step made. A key names everything that the result depends on."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from ..manifest import Layer, Manifest
from ..runner import attach_runner
from ..store import Store

# Raise it when the same step would give another layer than before.
VERSION = 1
# For a server's build, the name of its key, so that no key is given what another's steps made.
owner: list[str] = []


def key_of(kind: str, layers: Sequence[Layer], *facts: object) -> str:
    """Return the key for work on an image. The facts are what JSON can hold."""
    hashes = [layer.hash for layer in layers]
    return json.dumps(["dockerfile", VERSION, kind, hashes, facts, *owner], sort_keys=True)


def attach_known_runner(store: Store, manifest: Manifest, scratch: Path, *, use_cache: bool) -> None:
    """Do as `attach_runner` does, but start no VM for an image in which it has found a runner before."""
    installed = [path.read_text() for path in sorted(store.prefix.glob("share/mayfly/layers/*.xxh"))]
    settings = dataclasses.replace(manifest, layers=[], entrypoint=[], command=[], notes={})
    key = key_of("runner", manifest.layers, dataclasses.asdict(settings), installed)
    if use_cache and (finding := store.recall_text(key)) and (layers := store.recall(key)):
        manifest.layers = layers
        manifest.runner, manifest.runner_layer = json.loads(finding)
        return
    attach_runner(store, manifest, scratch)
    if manifest.runner:
        manifest.layers = store.remember(key, manifest.layers)
        store.remember_text(key, json.dumps([manifest.runner, manifest.runner_layer]))
