"""`mayfly image prune`: frees what no image needs.

Running VMs have their files open, and saved sandboxes have links or copies of their own, so both are safe.
"""

import argparse
import contextlib
import fcntl
import os
import re
import time
from pathlib import Path

from .manifest import read_manifest
from .report import ImageError, progress, size_text
from .store import PULLED_PREFIX, STEM_BYTES_MAX, Store, cache_folder, delete

UNUSED_LIFE_S = 30 * 24 * 3600
HASH_DIGITS = 32


def is_stale(template: Path, saved_at: dict[str, float]) -> bool:
    """Return whether a template is long unused, or its image is gone or was saved again since."""
    found = re.fullmatch(r"(([^+@]+)[^@]*)@[0-9a-f]{8}-[0-9a-f]{32}", template.name)
    if not found:
        return False
    stems = [found[2]]
    if len(found[1]) == STEM_BYTES_MAX:  # A hash may stand for the end of the name.
        stems = [stem for stem in saved_at if stem.startswith(found[2][: STEM_BYTES_MAX - HASH_DIGITS])]
    status = template.stat()
    is_current = any(stem in saved_at and saved_at[stem] <= status.st_mtime for stem in stems)
    return not is_current or max(status.st_atime, status.st_mtime) < time.time() - UNUSED_LIFE_S


def prune_templates(store: Store) -> int:
    """Delete stale templates, under the lock of those who build them, and return the bytes freed."""
    folder = cache_folder() / "templates"
    if not folder.is_dir():
        return 0
    with contextlib.ExitStack() as stack:
        lock = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        with store.turn():
            saved_at = {path.stem: path.stat().st_mtime for path in store.paths().values()}
        return sum(delete(path) for path in list(folder.iterdir()) if is_stale(path, saved_at))


def warn_of_damage(store: Store) -> None:
    """Say why no layer can be deleted, if that is so."""
    for path in store.own_folder.glob("*.image"):
        try:
            read_manifest(path)
        except (ImageError, OSError) as error:
            progress(f"No layer is deleted while an image cannot be read: {error}")


def run(store: Store, _given: argparse.Namespace) -> None:
    """Free the build cache, unused layers and stale templates, and say how much that was."""
    with store.turn():
        for path in store.own_folder.glob(f"{PULLED_PREFIX}*.image"):
            path.unlink()
        warn_of_damage(store)
        freed = {
            "unfinished work": store.delete_abandoned_scratch(),
            "unused layers": store.delete_unused_layers(),
        }
        freed["the build cache"] = sum(map(delete, list(store.cache_folder.glob("*"))))
        freed["the build cache"] += store.delete_unused_layers()
        for path in list(store.index_folder.glob("*")):
            if not all(layer.path.exists() for layer in store.read_entry(path) or [store.stored("")]):
                path.unlink()
    freed["stale templates"] = prune_templates(store)
    parts = ", ".join(f"{size_text(size)} of {kind}" for kind, size in freed.items() if size)
    print(f"Freed {size_text(sum(freed.values()))}: {parts}" if parts else "There was nothing to free")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser(
        "prune",
        help="free the disk that no image needs",
        description="Delete the build cache, unused layers and stale templates. No image is removed.",
    )
    parser.set_defaults(run=run)
