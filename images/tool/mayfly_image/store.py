"""Where images are kept: the shipped ones under Mayfly's prefix, and the user's own in the data folder.

A user's image holds a link to, or a copy of, every layer that it needs, so it survives an upgrade. Layers
are named by their hash and shared between images. One is deleted when no image lists it, the build cache does
not keep it, and no running command holds it.

Any number of commands work at once, each in a scratch folder of its own. They take turns only for the moment
in which one reads or changes the store. A command holds a layer, or its scratch folder, by a shared lock on
one byte of the file `.holds`, so a command that is killed holds nothing.
"""

import contextlib
import dataclasses
import fcntl
import functools
import hashlib
import json
import os
import re
import secrets
import shutil
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .languages import languages_of
from .layers import is_sound
from .manifest import (
    IMAGE_BYTES_MAX,
    LAYERS_MAX,
    Layer,
    Manifest,
    read_manifest,
    replace_durably,
    write_manifest,
)
from .reference import mean_the_same
from .report import ImageError, shown, size_text

SHIPPED_NAMES = ("python", "data")
STOCK_NAMES = ("data", "dev", "judge")
STEM_BYTES_MAX = 200
# The images of the server's templates, and the bases that its clients had it pull. No user's name starts so.
TEMPLATE_PREFIX = "_template."
PULLED_PREFIX = f"{TEMPLATE_PREFIX}base."


def cache_folder() -> Path:
    """Return the folder of templates and of verified files' stamps, as vmm/library/places.c finds it."""
    if home := os.environ.get("MAYFLY_HOME"):
        return Path(home, "cache")
    cache = os.environ.get("XDG_CACHE_HOME", "")
    if not cache.startswith("/"):
        cache = f"{os.environ.get('HOME') or '/nonexistent'}/.cache"
    return Path(cache, "mayfly")


def stem_of(name: str) -> str:
    """Return the form that an image's name takes in the names of files."""
    return urllib.parse.quote(name, safe="", errors="replace")


def check_name(name: str) -> None:
    """Refuse a name that could not be a file's, or that could be taken for a flag."""
    own_part = name.removeprefix(TEMPLATE_PREFIX)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._/:@-]*", own_part) or len(stem_of(name)) > STEM_BYTES_MAX:
        raise ImageError(
            f"'{shown(name)}' cannot name an image: start with a letter or a digit, and use up to "
            f"{STEM_BYTES_MAX} letters, digits and . _ - / : @, of which the last three count thrice"
        )


def check_new_name(name: str) -> None:
    """Also refuse a name that would hide one of the images that Mayfly's defaults rely on."""
    check_name(name)
    if name.startswith(TEMPLATE_PREFIX):
        raise ImageError(f"names that start with {TEMPLATE_PREFIX} are the server's: choose another")
    if name in SHIPPED_NAMES:
        raise ImageError(f"{name} is the name of an image that is shipped with Mayfly: choose another")


def link_or_copy(source: Path, target: Path) -> None:
    """Make target hold source's bytes, without a second copy where the file system allows."""
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    try:
        try:
            os.link(source, partial)
        except OSError:
            shutil.copyfile(source, partial)
        replace_durably(partial, target)
    finally:
        partial.unlink(missing_ok=True)  # Renaming one link of a file onto another does nothing.


def delete(path: Path) -> int:
    """Delete a file or a whole folder, and return the bytes of disk that no other link keeps in use."""
    status = path.lstat()
    if not path.is_dir() or path.is_symlink():
        path.unlink()
        return status.st_blocks * 512 if status.st_nlink == 1 else 0
    path.chmod(0o700)
    freed_bytes = sum(map(delete, list(path.iterdir())))
    path.rmdir()
    return freed_bytes


def entry_name(key: str) -> str:
    """Return the name of the file that holds what was remembered under a key."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def hold_offset(name: str) -> int:
    """Return the byte of `.holds` that stands for a layer's hash or a scratch folder's name."""
    return int(entry_name(name)[:14], 16)


class Store:
    """The images of one installation and one user. Load and change them only while `working`."""

    def __init__(self, prefix: Path, data_folder: Path) -> None:
        self.prefix = prefix.absolute()
        self.shipped_folder = self.prefix / "share/mayfly/images"
        self.own_folder = data_folder.absolute() / "images"
        self.layer_folder = self.own_folder / "layers"
        self.scratch_folder = self.own_folder / ".scratch"
        # In each of these two, a file that is named by a key's hash lists layers. Only the first keeps them.
        self.cache_folder = self.own_folder / "build-cache"
        self.index_folder = self.own_folder / "index"
        self.held: set[str] = set()
        self.may_have_unused_layers = False

    def paths(self) -> dict[str, Path]:
        """Return each image's manifest by the image's name, the shipped ones first."""
        folders = (self.shipped_folder, self.own_folder)
        paths = (path for folder in folders for path in sorted(folder.glob("*.image")))
        return {urllib.parse.unquote(path.stem): path for path in paths}

    def path_of(self, name: str) -> Path:
        """Return an image's manifest."""
        check_name(name)
        paths = self.paths()
        if name not in paths:
            remedy = f"there are: {shown(', '.join(each for each in paths if each[0] != '_'))}"
            if name in STOCK_NAMES:
                remedy = f"`mayfly image install {name}` builds it"
            raise ImageError(f"there is no image called {name}; {remedy}")
        return paths[name]

    def other_spellings(self, name: str) -> list[str]:
        """Return the images whose names mean the same to Docker. `python:latest` is not our `python`."""
        ours = SHIPPED_NAMES + STOCK_NAMES
        others = (other for other in self.paths() if other not in (*ours, name))
        return [] if name in ours else [other for other in others if mean_the_same(other, name)]

    def is_shipped(self, path: Path) -> bool:
        """Return whether a manifest belongs to the installation."""
        if path.parent.resolve() != self.shipped_folder.resolve():
            return False
        if self.shipped_folder.resolve() != self.own_folder.resolve():
            return True
        # Under the prefix ~/.local both kinds share a folder, but their layers do not.
        try:
            return any(layer.path.parent != path.parent / "layers" for layer in read_manifest(path).layers)
        except ImageError:
            return path.stem in SHIPPED_NAMES

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other commands from reading or changing the store. Turns are short, and do not nest."""
        self.layer_folder.mkdir(parents=True, exist_ok=True)
        with (self.own_folder / ".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @functools.cached_property
    def holds_fd(self) -> int:
        """The file `.holds`. It is never closed, which would release all its locks."""
        return os.open(self.own_folder / ".holds", os.O_RDWR | os.O_CREAT, 0o666)

    def hold(self, names: Iterable[str]) -> None:
        """Keep layers, given by hash, from being deleted until the work ends. Call it in a turn."""
        for name in names:
            fcntl.lockf(self.holds_fd, fcntl.LOCK_SH, 1, hold_offset(name))
            self.held.add(name)

    def is_held(self, name: str) -> bool:
        """Return whether any command holds a layer or a scratch folder. Call it in a turn."""
        if name in self.held:
            return True
        try:
            fcntl.lockf(self.holds_fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, hold_offset(name))
        except (BlockingIOError, PermissionError):
            return True
        fcntl.lockf(self.holds_fd, fcntl.LOCK_UN, 1, hold_offset(name))
        return False

    @contextlib.contextmanager
    def working(self) -> Iterator[Path]:
        """Yield an empty scratch folder on the store's file system. What is loaded meanwhile stays."""
        held_before = set(self.held)
        scratch = self.scratch_folder / secrets.token_hex(8)
        try:
            with self.turn():
                self.delete_abandoned_scratch()
                self.hold([scratch.name])
                scratch.mkdir(parents=True)
            yield scratch
        finally:
            with contextlib.suppress(OSError):
                delete(scratch)
            for name in self.held - held_before:
                fcntl.lockf(self.holds_fd, fcntl.LOCK_UN, 1, hold_offset(name))
            self.held = held_before
            if self.may_have_unused_layers:
                with self.turn():
                    self.delete_unused_layers()

    @contextlib.contextmanager
    def alone(self, key: str, on_wait: Callable[[], None]) -> Iterator[None]:
        """Keep other commands from doing the work that a key names, so that they find its result instead."""
        offset = hold_offset(f"alone {key}")
        try:
            fcntl.lockf(self.holds_fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
        except (BlockingIOError, PermissionError):
            on_wait()
            fcntl.lockf(self.holds_fd, fcntl.LOCK_EX, 1, offset)
        try:
            yield
        finally:
            fcntl.lockf(self.holds_fd, fcntl.LOCK_UN, 1, offset)

    def load(self, name: str) -> Manifest:
        """Read an image's manifest, and hold its layers."""
        with self.turn():
            manifest = read_manifest(self.path_of(name))
            self.hold(layer.hash for layer in manifest.layers)
        return manifest

    def stored(self, layer_hash: str) -> Layer:
        """Return the layer as it would lie in the store."""
        return Layer(layer_hash, self.layer_folder / f"{layer_hash}.erofs")

    def add_layers(self, layers: list[Layer]) -> list[Layer]:
        """Put layers into the store, hold them, and return them as they lie there."""
        with self.turn():
            self.hold(layer.hash for layer in layers)
        self.may_have_unused_layers = True
        kept = [self.stored(layer.hash) for layer in layers]
        for source, target in zip(layers, kept, strict=True):
            # A stored layer of the same hash is replaced only if it is damaged, as VMs share its pages.
            if not (target.path.exists() and (target.path.samefile(source.path) or is_sound(target))):
                with source.path.open("rb") as file:
                    os.fsync(file.fileno())  # the slow part, which need not hold up other commands
                with self.turn():
                    link_or_copy(source.path, target.path)
        return kept

    def save(self, name: str, manifest: Manifest) -> None:
        """Add an image, or replace the one of that name, however it was spelled."""
        check_name(name)
        if not 1 <= len(manifest.layers) <= LAYERS_MAX:
            raise ImageError(
                f"{name} would have {len(manifest.layers)} layers, and may have 1 to {LAYERS_MAX}"
            )
        size_bytes = sum(layer.path.stat().st_size for layer in manifest.layers)
        if size_bytes > IMAGE_BYTES_MAX:
            raise ImageError(f"{name} would take {size_text(size_bytes)}, and an image may take 16 GiB")
        languages = languages_of(self.prefix, manifest)
        kept = dataclasses.replace(manifest, layers=self.add_layers(manifest.layers), languages=languages)
        with self.turn():
            for each in {name, *self.other_spellings(name)}:
                write_manifest(self.own_folder / f"{stem_of(each)}.image", kept)

    def remove(self, name: str) -> int:
        """Remove a user's image, and return the bytes freed. VMs and saved sandboxes keep what they use."""
        with self.turn():
            (self.own_folder / f"{stem_of(name)}.image").unlink()
            return self.delete_unused_layers()

    def recall(self, key: str) -> list[Layer] | None:
        """Return and hold the layers that were remembered under a key, if the store still has them all."""
        with self.turn():
            for folder in (self.cache_folder, self.index_folder):
                layers = self.read_entry(folder / entry_name(key))
                if layers is not None and all(layer.path.is_file() for layer in layers):
                    self.hold(layer.hash for layer in layers)
                    return layers
        return None

    def remember(self, key: str, layers: list[Layer]) -> list[Layer]:
        """Put layers, which may be none, into the build cache, and return them as they lie in the store."""
        kept = self.add_layers(layers)
        self.write_entry(self.cache_folder / entry_name(key), kept)
        return kept

    def forget(self, key: str) -> None:
        """Take what was remembered under a key out of the build cache."""
        with self.turn():
            (self.cache_folder / entry_name(key)).unlink(missing_ok=True)
        self.may_have_unused_layers = True

    def note(self, key: str, layers: list[Layer]) -> None:
        """Let `recall` find stored layers for as long as something else keeps them."""
        with contextlib.suppress(OSError):  # Without the entry, some work is only done again.
            self.write_entry(self.index_folder / entry_name(key), layers)

    def write_entry(self, path: Path, layers: list[Layer]) -> None:
        """Write a file that lists layers."""
        with self.turn():
            path.parent.mkdir(exist_ok=True)
            path.write_text("".join(f"{layer.hash}\n" for layer in layers) + "end\n")

    def recall_text(self, key: str) -> str | None:
        """Return the text that was remembered under a key."""
        try:
            return str(json.loads((self.cache_folder / f"{entry_name(key)}.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def remember_text(self, key: str, text: str) -> None:
        """Keep a short text in the build cache."""
        with self.turn():
            self.cache_folder.mkdir(exist_ok=True)
            (self.cache_folder / f"{entry_name(key)}.json").write_text(json.dumps(text))

    def read_entry(self, path: Path) -> list[Layer] | None:
        """Return the layers that an entry lists, or None if it is missing or was cut short."""
        try:
            found = re.fullmatch(r"((?:[0-9a-f]{32}\n)*)end\n", path.read_text(errors="replace"))
        except FileNotFoundError:
            return None
        return [self.stored(layer_hash) for layer_hash in found[1].split()] if found else None

    def delete_unused_layers(self) -> int:
        """In a turn, delete the layers that nothing needs, and return the bytes freed.

        While a manifest cannot be read, any layer may be one of its own, so none is deleted.
        """
        self.may_have_unused_layers = False
        try:
            lists = [read_manifest(path).layers for path in self.own_folder.glob("*.image")]
        except (ImageError, OSError):
            return 0
        lists += [self.read_entry(path) or [] for path in self.cache_folder.glob("*")]
        used = {layer.path.name for layers in lists for layer in layers}
        unused = [path for path in self.layer_folder.iterdir() if path.name not in used]
        return sum(delete(path) for path in unused if not self.is_held(path.stem))

    def delete_abandoned_scratch(self) -> int:
        """In a turn, delete what commands left behind when they were killed, and return the bytes freed."""
        paths = [*self.scratch_folder.glob("*"), *self.own_folder.glob("*.partial")]
        freed_bytes = 0
        for path in paths:
            if not self.is_held(path.name):
                with contextlib.suppress(OSError):  # A child of the killed command may still be writing.
                    freed_bytes += delete(path)
        return freed_bytes
