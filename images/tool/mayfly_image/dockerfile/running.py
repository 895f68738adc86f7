"""Runs a RUN step.

The guest has no mounts. What --mount asks for is lent to the step as one more layer, and the changes under
each target are then taken out of the step's own. Those under a cache's target make the cache's next state.
"""

import dataclasses
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from ..changeset import WHITEOUT_PREFIX
from ..convert import layer_from_tar
from ..manifest import LAYERS_MAX, Layer, Manifest
from ..merge import fit_layers
from ..paths import Names, joined
from ..report import ImageError
from ..store import Store
from ..streams import chunks_of
from ..trial import Log, StepLimits, record_changes
from .archives import read_archive
from .draft import Draft
from .nodes import Files, Node, find, image_tree, new_file, new_folder, resolve, split, walk
from .steps import Mount, Run

# Where a cache's files lie in the layer that keeps them.
CACHE_FOLDER = (b"cache",)


def cache_key(mount: Mount) -> str:
    """Return the key under which the store keeps a cache mount's files."""
    return f"cache mount {(mount.cache_name, mount.mode, mount.user_id, mount.group_id)}"


def is_within(names: Names, folder: Names) -> bool:
    """Return whether an entry of a layer's tar changes a path, or something below it."""
    changed = (*names[:-1], *(name.removeprefix(WHITEOUT_PREFIX) for name in names[-1:]))
    return changed[: len(folder)] == folder


def outside(files: Iterable[tuple[Names, Node]], folders: list[Names]) -> Files:
    """Return the files that are within none of the folders."""
    return [file for file in files if not any(is_within(file[0], folder) for folder in folders)]


@dataclasses.dataclass
class Runner:
    """Runs a build's RUN steps. `source_files` gives what a mount shows of its origin."""

    store: Store
    scratch: Path
    limits: StepLimits
    log: Log
    source_files: Callable[[Mount], Files]
    uses_old_caches: bool
    # What this build last left in each cache, which neither another build nor `prune` takes from it.
    own_caches: dict[str, list[Layer]] = dataclasses.field(default_factory=dict)

    def first_files(self, mount: Mount) -> Files:
        """Return what a mount holds when the step starts."""
        if mount.kind == "script":
            return [((), new_file(mount.script, 0o755))]
        if mount.kind == "cache":
            layers = self.own_caches.get(cache_key(mount))
            if layers is None and self.uses_old_caches:
                layers = self.store.recall(cache_key(mount))
            if kept := find(image_tree(layers or []), CACHE_FOLDER):
                return list(walk(kept))
        if mount.shows_source:
            return self.source_files(mount)
        return [((), new_folder(mount.mode, (mount.user_id, mount.group_id)))]

    def unmount(self, after: Draft, targets: dict[Names, Mount], entries: Files, folder: Path) -> None:
        """Store each cache that the step changed, and tell of changes that Docker would have refused."""
        for target, mount in targets.items():
            inner = [other for other in targets if other != target and is_within(other, target)]
            changed = [names for names, _ in outside(entries, inner) if is_within(names, target)]
            if mount.is_read_only:
                # A folder is listed whenever something in it is, even in another mount.
                if any(all(not is_within(each, names) for each in inner) for names in changed):
                    self.log(f"Warning: {joined(target)} is a read-only mount, so its changes are not kept")
            elif mount.kind == "cache" and changed:
                cache, node = Draft([]), find(after.root, target)
                if node and node.is_folder:
                    cache.graft(CACHE_FOLDER, outside(walk(node), [each[len(target) :] for each in inner]))
                key = cache_key(mount)
                self.own_caches[key] = self.store.remember(key, cache.to_layers(folder))

    def run(self, step: Run, layers: list[Layer], folder: Path) -> tuple[list[Layer], list[str]]:
        """Return the step's layer, which lies in the folder, and the flags that it lacked to connect."""
        lent = Draft(layers)
        targets: dict[Names, Mount] = {}
        for mount in sorted(step.mounts, key=lambda mount: len(split(mount.target))):
            target = resolve(lent.root, split(mount.target))
            if not target:
                raise ImageError("--mount cannot have a link to / as its target")
            lent.make_folders(target[:-1])
            lent.graft(target, self.first_files(mount))
            targets[target] = mount
        lent_layers = lent.to_layers(folder)
        if not layers + lent_layers:
            raise ImageError("the image is still empty, so it has no program to run")

        manifest = Manifest(
            fit_layers(self.store, layers, folder, LAYERS_MAX - len(lent_layers)) + lent_layers,
            environment=step.proxies | step.environment,
            user=step.user,
            workdir=step.workdir,
        )
        limits = dataclasses.replace(self.limits, has_network=step.has_network)
        changes = record_changes(
            self.store.prefix, manifest, self.scratch, step.command, limits, log=self.log
        )
        tar = changes.tar.rename(folder / "changes.tar")
        if not lent_layers:
            return [layer_from_tar(tar, folder, layers)], changes.wanted

        with tar.open("rb") as file, tempfile.TemporaryFile(dir=folder) as spool:
            entries = read_archive(chunks_of(file), spool)
            lent.apply(entries)
            self.unmount(lent, targets, entries, folder)
            result = Draft(layers)
            result.apply(without_mounts(entries, list(targets), result.root))
            return result.to_layers(folder), changes.wanted


def without_mounts(entries: Files, targets: list[Names], before: Node) -> Files:
    """Return a step's changes without those to mounts, or to folders that were made only to hold a mount."""
    above = {target[:depth] for target in targets for depth in range(len(target))}
    made = {names for names in above if not find(before, names)}
    kept = outside(entries, targets)
    own = [
        names
        for names, _ in kept
        if names and names not in made and not names[-1].startswith(WHITEOUT_PREFIX)
    ]
    return outside(kept, [folder for folder in made if not any(is_within(names, folder) for names in own)])
