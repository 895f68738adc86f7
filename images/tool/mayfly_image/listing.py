"""`mayfly image list`."""

import argparse
import collections
import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .manifest import read_manifest
from .report import ImageError, progress, shown, size_text
from .store import TEMPLATE_PREFIX, Store


@dataclass
class Row:
    """What is shown of an image. Its own bytes are those of the layers that no other image has."""

    name: str
    origin: str = "built"
    is_damaged: bool = False
    size_bytes: int = 0
    own_bytes: int = 0
    layers: list[str] = field(default_factory=list)
    saved: str = ""
    reference: str = ""
    digest: str = ""
    has_runner: bool = False
    preload: list[str] = field(default_factory=list)
    languages: list[str] = field(default_factory=list)


def describe(store: Store, name: str, path: Path, sizes: dict[str, int]) -> Row:
    """Return an image's row, and note the sizes of its layers."""
    is_shipped = store.is_shipped(path)
    row = Row(name, "shipped" if is_shipped else "built")
    try:
        row.saved = time.strftime("%Y-%m-%d", time.localtime(path.stat().st_mtime))
        manifest = read_manifest(path)
        sizes |= {layer.hash: layer.path.stat().st_size for layer in manifest.layers}
    except (ImageError, OSError) as error:
        progress(f"mayfly image: {error}")
        row.is_damaged = True
        return row
    if not is_shipped:
        row.origin = manifest.notes.get("origin", row.origin)
    if row.origin in ("pulled", "imported"):
        row.reference, row.digest = manifest.notes.get("reference", ""), manifest.notes.get("digest", "")
    row.layers = [layer.hash for layer in manifest.layers]
    row.has_runner, row.preload = bool(manifest.runner), manifest.preload
    row.languages = [json.loads(entry)["name"] if entry[0] == "{" else entry for entry in manifest.languages]
    return row


def describe_all(store: Store, *, with_templates: bool) -> list[Row]:
    """Return a row for each image."""
    sizes: dict[str, int] = {}
    rows = [describe(store, name, path, sizes) for name, path in store.paths().items()]
    users = collections.Counter(layer for row in rows for layer in set(row.layers))
    for row in rows:
        row.size_bytes = sum(sizes[layer] for layer in set(row.layers))
        row.own_bytes = sum(sizes[layer] for layer in set(row.layers) if users[layer] == 1)
    return [row for row in rows if with_templates or not row.name.startswith(TEMPLATE_PREFIX)]


def cells_of(row: Row) -> list[str]:
    """Return a line of the table."""
    sizes = [size_text(row.size_bytes), size_text(row.own_bytes), str(len(row.layers))]
    if row.is_damaged:
        sizes = ["damaged", "", ""]
    texts = [row.name, row.origin, *sizes, row.saved, row.reference, " ".join(row.preload)]
    return list(map(shown, texts))


def run(store: Store, given: argparse.Namespace) -> None:
    """Print the images."""
    rows = describe_all(store, with_templates=given.all)
    if given.json:
        for row in rows:
            print(json.dumps(asdict(row)))
        return
    table = [["NAME", "ORIGIN", "SIZE", "UNSHARED", "LAYERS", "SAVED", "FROM", "PRELOAD"]]
    table += map(cells_of, rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser("list", help="list the images", description="List the images.")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each image")
    parser.add_argument("--all", action="store_true", help="also list the images of the server's templates")
    parser.set_defaults(run=run)
