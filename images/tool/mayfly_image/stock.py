"""Builds the stock images from their definitions, in the installation's libexec/mayfly/stock.

An image is a list of parts, and a part is a folder. Each of these files that it has is one step:

    bootstrap.sh         has dpkg install Debian's essential packages, over their bare files
    debian-packages.txt  Debian's packages to install
    requirements.txt     Python's packages to install, pinned
    finish.sh            runs as root, beside the part's other files

A part's debian-archives.txt names packages that finish.sh is given as .deb files, to take what it wants.

The host downloads, and each step runs in a VM that has no network. A step is cached under what it is given
and the layers below it, so images that begin with the same parts share their layers.
"""

import dataclasses
import functools
import hashlib
import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from builder.report import BuildError
from builder.sources import fetch, read_sources

from . import debian
from .layers import is_sound
from .lending import run_with_files
from .manifest import Layer, Manifest
from .merge import merge_layers
from .packages import install_packages
from .report import ImageError, progress
from .store import Store
from .survey import GUEST_PROGRAMS
from .view import View

# Raise it when the same step would give another layer than before.
VERSION = 1
NUMERICAL = {
    "MPLCONFIGDIR": "/var/cache/matplotlib",
    # A guest has one CPU, so threads would only cost memory.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Arrow's own allocator would keep a second heap, which the job is charged for.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
DEBIAN = Manifest(
    user="user",
    workdir="/home/user",
    command=["bash"],
    environment={
        "PATH": "/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "LANG": "C.UTF-8",
        "USER": "user",
        # The search for leaks needs ptrace, and would fail every program that has AddressSanitizer.
        "ASAN_OPTIONS": "detect_leaks=0",
    },
)
# Steps on Debian have these variables, whichever image they are for, so that the images can share them.
DEBIAN_STEPS = {"LANG": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive"}
INSTALL_DEBS = "apt-get install -qq -o Dpkg::Use-Pty=0 ./*.deb"


@dataclass(frozen=True)
class Stock:
    """An image's definition. It stands on `python` unless its first part bootstraps Debian."""

    parts: tuple[str, ...]
    environment: Mapping[str, str]
    preload: list[str] = field(default_factory=list)

    def over(self, base: Manifest, layers: list[Layer]) -> Manifest:
        """Return the image that has these layers, and its base's settings beneath its own."""
        environment = base.environment | dict(self.environment)
        return dataclasses.replace(base, layers=layers, environment=environment, preload=list(self.preload))


IMAGES = {
    "data": Stock(("data",), NUMERICAL, ["numpy", "pandas", "matplotlib.pyplot"]),
    "dev": Stock(("base", "tools", "python", "dev"), NUMERICAL),
    "judge": Stock(
        ("base", "tools", "python", "judge", "precompiled"),
        {
            "OPENBLAS_NUM_THREADS": "1",
            "GOCACHE": "/var/cache/go",
            "GOTOOLCHAIN": "local",
            "PYTHONHASHSEED": "0",
        },
    ),
}
# The archives of sources.ini that a part's finish.sh needs.
SOURCES = {"data": ("microhei",)}


def words_in(path: Path) -> list[str]:
    """Return a list's entries, without its comments."""
    return [word for line in path.read_text().splitlines() for word in line.partition("#")[0].split()]


class StockBuild:
    """One build. Pinned archives are kept in `downloads`. `keys` are those of the steps so far."""

    def __init__(self, store: Store, scratch: Path, downloads: Path, *, use_cache: bool = True) -> None:
        self.store, self.scratch, self.downloads, self.use_cache = store, scratch, downloads, use_cache
        self.definitions = store.prefix / "libexec/mayfly/stock"
        self.apt = debian.Apt(scratch / "apt")
        self.image = Manifest(user="root", environment=dict(DEBIAN_STEPS))
        self.keys: list[str] = []

    def new_folder(self) -> tempfile.TemporaryDirectory[str]:
        """Return a folder for one step's downloads."""
        return tempfile.TemporaryDirectory(dir=self.scratch)

    def bootstrap(self, part: Path) -> list[Layer]:
        """Make a Debian system out of nothing."""
        with self.new_folder() as folder:
            packages = self.apt.download(["?essential", "apt"], "", Path(folder))
            bare = dataclasses.replace(self.image, layers=[debian.layer_of_packages(packages, Path(folder))])
            files = self.files_of(part) | {path.name: path for path in packages}
            done = run_with_files(self.store, bare, self.scratch, ["sh", "-e", "bootstrap.sh"], files)
            return [merge_layers(self.store, [*bare.layers, done], self.scratch, keep=False)]

    def download_archives(self, names: list[str], folder: Path) -> dict[str, Path]:
        """Fetch packages, and those that they need and the image lacks."""
        status = View(self.image.layers).read_text("/var/lib/dpkg/status") or ""
        return {path.name: path for path in self.apt.download(names, status, folder)}

    def install_debian_packages(self, names: list[str]) -> list[Layer]:
        """Install packages, and those that they need."""
        with self.new_folder() as folder:
            files = self.download_archives(names, Path(folder))
            return [run_with_files(self.store, self.image, self.scratch, ["sh", "-c", INSTALL_DEBS], files)]

    def install_python_packages(self, requirements: Path) -> list[Layer]:
        """Install packages."""
        return install_packages(self.store, self.image, self.scratch, [f"--requirement={requirements}"])

    def finish(self, part: Path) -> list[Layer]:
        """Run a part's script."""
        files, sources = self.files_of(part), read_sources(self.definitions / "sources.ini")
        try:
            files |= {name: fetch(sources[name], self.downloads) for name in SOURCES.get(part.name, ())}
        except BuildError as error:
            raise ImageError(str(error)) from None
        with self.new_folder() as folder:
            if (names := part / "debian-archives.txt").exists():
                files |= self.download_archives(words_in(names), Path(folder))
            return [run_with_files(self.store, self.image, self.scratch, ["sh", "-e", "finish.sh"], files)]

    def files_of(self, part: Path) -> dict[str, Path]:
        """Return a part's files, but for its lists of packages."""
        paths = (path for path in sorted(part.rglob("*")) if path.is_file() and path.suffix != ".txt")
        return {str(path.relative_to(part)): path for path in paths}

    def steps_of(self, part: Path) -> list[tuple[str, object, Callable[[], list[Layer]]]]:
        """Return each step's title, what its result depends on, and the function that takes it."""

        def digest(path: Path) -> str:
            return hashlib.sha256(path.read_bytes()).hexdigest()

        files = {name: digest(path) for name, path in self.files_of(part).items()}
        steps: list[tuple[str, object, Callable[[], list[Layer]]]] = []
        if (part / "bootstrap.sh").exists():
            steps.append((f"Debian {debian.RELEASE}", files, functools.partial(self.bootstrap, part)))
        if (path := part / "debian-packages.txt").exists():
            names = words_in(path)
            steps.append(("Debian's packages", names, functools.partial(self.install_debian_packages, names)))
        if (path := part / "requirements.txt").exists():
            facts = digest(path), digest(GUEST_PROGRAMS / "wheels.py")
            steps.append(("Python's packages", facts, functools.partial(self.install_python_packages, path)))
        if (part / "finish.sh").exists():
            sources = read_sources(self.definitions / "sources.ini")
            files = files | {name: sources[name].sha256 for name in SOURCES.get(part.name, ())}
            if (path := part / "debian-archives.txt").exists():
                files[path.name] = digest(path)
            steps.append(("settings", files, functools.partial(self.finish, part)))
        return steps

    def cached(self, title: str, facts: object, make: Callable[[], list[Layer]]) -> list[Layer]:
        """Return the layers of a step, from an earlier build if there was one."""
        lower = [layer.hash for layer in self.image.layers]
        key = json.dumps(["stock", VERSION, title, lower, facts])
        with self.store.alone(key, lambda: progress("Waiting for another build that is at the same step")):
            layers = self.store.recall(key) if self.use_cache else None
            if layers is not None and all(map(is_sound, layers)):
                progress(f"{title} (cached)")
            else:
                progress(title)
                layers = self.store.remember(key, make())
            self.store.note(key, layers)
        self.keys.append(key)
        return layers

    def add_part(self, name: str) -> None:
        """Take a part's steps."""
        part = self.definitions / name
        if not part.is_dir():
            raise ImageError(f"{part} is missing: install Mayfly again")
        for title, facts, make in self.steps_of(part):
            self.image.layers += self.cached(f"[{name}] {title}", facts, make)

    def start(self, stock: Stock) -> Manifest:
        """Return what an image stands on, and begin with that."""
        if (self.definitions / stock.parts[0] / "bootstrap.sh").exists():
            return DEBIAN
        python = self.store.load("python")
        self.image = dataclasses.replace(python, layers=list(python.layers))
        return python

    def build(self, stock: Stock) -> Manifest:
        """Return the image, which has yet to be given its runner."""
        base = self.start(stock)
        for name in stock.parts:
            self.add_part(name)
        layers = self.image.layers
        if count := len(base.layers):
            # The files that finish.sh deleted would still take room in a lower layer.
            layers = [*base.layers, merge_layers(self.store, layers[count:], self.scratch, keep=False)]
        return stock.over(base, layers)
