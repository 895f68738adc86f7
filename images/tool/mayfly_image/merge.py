"""Merges neighbouring layers, for an image that has more than a VM can take."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from .budget import DEPTH_MAX, Budget
from .convert import VERSION
from .erofs.reader import Inode, LayerFile
from .erofs.writer import LayerWriter, Node
from .layers import is_sound, new_layer
from .manifest import LAYERS_MAX, Layer
from .store import Store


def lay_over(node: Node, folder: Inode, files: dict[int, Node], budget: Budget, depth: int = 0) -> None:
    """Lay one layer's folder over a node. `files` has that layer's files so far, for its hard links."""
    if depth > DEPTH_MAX:
        raise folder.file.damaged()
    node.status = folder.status
    budget.entries.spend(len(folder.names()))
    for name, number in folder.names().items():
        inode, below = folder.child(name), node.children.get(name)
        if not inode.status.is_folder:
            node.children[name] = files.setdefault(number, Node(inode.status, source=inode))
            continue
        if not (below and below.status.is_folder) or inode.is_opaque:
            # The file or whiteout that this folder replaces was hiding what lower layers have of that name.
            below = node.children[name] = Node(inode.status, is_opaque=inode.is_opaque or bool(below))
        lay_over(below, inode, files, budget, depth + 1)


def write_merged(file: BinaryIO, layers: Sequence[Layer]) -> None:
    """Write the one layer that does what these do, over any lower ones. Hidden files are left out."""
    budget, folders = Budget(), [LayerFile(layer).root() for layer in layers]
    root = Node(folders[0].status)
    for folder in folders:
        # The new layer's hash would vouch for whatever damage an old one has.
        if not is_sound(folder.file.layer):
            raise folder.file.damaged()
        lay_over(root, folder, {}, budget)
    LayerWriter(file, budget.layer_bytes).finish(root, b"")


def merge_key(layers: Sequence[Layer]) -> str:
    """Return the key under which the merger of some layers is remembered."""
    return " ".join([f"merge {VERSION}", *(layer.hash for layer in layers)])


def merge_layers(store: Store, layers: Sequence[Layer], scratch: Path, *, keep: bool = True) -> Layer:
    """Return the one layer that does what these do. With `keep` it goes into the build cache."""
    if len(layers) == 1:
        return layers[0]
    if (known := store.recall(merge_key(layers))) and (keep or is_sound(known[0])):
        return known[0]
    merged = new_layer(scratch, functools.partial(write_merged, layers=layers))
    return store.remember(merge_key(layers), [merged])[0] if keep else merged


def plan_groups(sizes: Sequence[int], most: int) -> list[range]:
    """Return which layers to merge, given their sizes: at most `most` runs of neighbours.

    A merger stores its layers' bytes a second time if another image has them too, which is likelier the
    lower they lie. So the layers are stacked one by one, and whenever there is one too many, the cheapest
    pair is joined: its cost is its size times the square of its distance from the top. Images that begin
    with the same layers thus make the same choices for as long as they agree.
    """
    groups: list[range] = []
    for index in range(len(sizes)):
        groups.append(range(index, index + 1))
        if len(groups) > most:
            pairs = [range(low.start, high.stop) for low, high in zip(groups, groups[1:], strict=False)]
            costs = [sum(sizes[pair.start : pair.stop]) * (most - at) ** 2 for at, pair in enumerate(pairs)]
            cheapest = costs.index(min(costs))
            groups[cheapest : cheapest + 2] = [pairs[cheapest]]
    return groups


def fit_layers(store: Store, layers: Sequence[Layer], scratch: Path, most: int = LAYERS_MAX) -> list[Layer]:
    """Return at most `most` layers that show the same files as these."""
    groups = plan_groups([layer.path.stat().st_size for layer in layers], most)
    return [merge_layers(store, layers[group.start : group.stop], scratch) for group in groups]
