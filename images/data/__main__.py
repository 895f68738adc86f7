"""python3 -m images.data build PREFIX puts the data image under PREFIX; `pin` chooses its versions anew.

The layer is kept in the build cache. It is made with the parts of `mayfly image build`, which must be on the
module path.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mayfly_image.guest_python import GuestPython
from mayfly_image.layers import pack_layer
from mayfly_image.manifest import Layer, Manifest, read_manifest, write_manifest
from mayfly_image.report import ImageError
from mayfly_image.resolver import download_wheels
from mayfly_image.store import Store, link_or_copy
from mayfly_image.trial import run_in_image
from mayfly_image.wheels import SITE_PACKAGES, install_wheel, name_and_version

from ..builder.cache import cache_folder, locked
from ..builder.recipes import describe_files, digest
from ..builder.report import BuildError, progress
from ..builder.sources import fetch, read_sources, sha256_of

HERE = Path(__file__).parent
SOURCES = read_sources(HERE.parent / "sources.ini")
FONT = SOURCES["microhei"]
# The python image has these already.
BUNDLED = dict(name_and_version(source.wheel) for source in SOURCES.values() if source.wheel)
MATPLOTLIB_FOLDER = "var/cache/matplotlib"
# Under libexec/mayfly: a change to one of these may change the layer.
LAYER_TOOLS = ("make-layer", "image/mayfly_image/wheels.py", "image/mayfly_image/guest_python.py")
# Every VM pays for each MiB of its image. pyarrow treats its clients of remote services as optional.
LEFT_OUT = (
    "**/tests",
    "jedi/third_party/typeshed/stubs/*",
    "pyarrow/include",
    *(f"pyarrow/*_{part}*" for part in ("flight", "s3", "gcs", "azure")),
)
PRELOAD = ["numpy", "pandas", "matplotlib.pyplot"]
ENVIRONMENT = {
    "MPLCONFIGDIR": f"/{MATPLOTLIB_FOLDER}",
    # A guest has one CPU, so threads would only cost memory.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Arrow's own allocator would keep a second heap, which the job is charged for.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def pin(store: Store, scratch: Path) -> None:
    """Write requirements.txt from packages.txt."""
    python = GuestPython(store, scratch / "python")
    lines = ["# Written by `make pin-data`, from packages.txt."]
    for wheel in download_wheels(python, [], [HERE / "packages.txt"], BUNDLED, scratch / "wheels"):
        lines.append(f"{'=='.join(name_and_version(wheel.name))} --hash=sha256:{sha256_of(wheel)}")
    (HERE / "requirements.txt").write_text("\n".join(lines) + "\n")


def add_packages(store: Store, scratch: Path, tree: Path) -> None:
    """Install the wheels, less what is left out and what the python image has, and patch them."""
    python = GuestPython(store, scratch / "python")
    for wheel in download_wheels(python, [], [HERE / "requirements.txt"], {}, scratch / "wheels"):
        if name_and_version(wheel.name) not in BUNDLED.items():
            install_wheel(wheel, tree)
    packages = tree / SITE_PACKAGES
    for path in sorted((path for pattern in LEFT_OUT for path in packages.glob(pattern)), reverse=True):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    shutil.copyfile(HERE / "_cjk_font.py", packages / "matplotlib/_cjk_font.py")
    for patch in sorted(HERE.resolve().glob("patches/*.patch")):
        subprocess.run(["patch", "-s", "-p1", "--fuzz=0", "-d", packages, "-i", patch], check=True)
    progress("PYC", "the data image's packages")
    python.compile(tree, packages)


def add_font(tree: Path) -> None:
    """Install the fallback font, and the folder of matplotlib's settings, which it must be able to write."""
    fonts = tree / "usr/share/fonts"
    fonts.mkdir(parents=True)
    archive = fetch(FONT, cache_folder())
    subprocess.run(
        ["tar", "-xf", archive, "-C", fonts, "--no-same-owner", "--no-same-permissions"], check=True
    )
    (tree / MATPLOTLIB_FOLDER).mkdir(parents=True)
    (tree / MATPLOTLIB_FOLDER).chmod(0o777)


def over(python: Manifest, layer: Layer, preload: list[str]) -> Manifest:
    """Return the manifest of the python image with a data layer on top."""
    return Manifest([*python.layers, layer], preload, python.environment | ENVIRONMENT, python.runner)


def make_layer(store: Store, python: Manifest, scratch: Path) -> Layer:
    """Make the layer. The fonts are prepared by its own packages, so in a VM, on a draft of the layer."""
    tree = scratch / "tree"
    add_packages(store, scratch, tree)
    add_font(tree)
    progress("FONTS", "preparing them in a VM")
    draft = over(python, pack_layer(store.prefix, tree, scratch / "draft.erofs"), [])
    flags = ["--timeout", "300", "--out", str(scratch / "out")]
    run_in_image(store.prefix, draft, scratch, *flags, HERE / "prepare_fonts.py")
    (font_list,) = (scratch / "out").rglob("fontlist-*.json")
    shutil.copyfile(font_list, tree / MATPLOTLIB_FOLDER / font_list.name)
    (tree / MATPLOTLIB_FOLDER / font_list.name).chmod(0o666)
    for font in (tree / "usr/share/fonts").rglob("*.ttc"):
        (mended,) = (scratch / "out").rglob(font.name)
        shutil.copyfile(mended, font)
    return pack_layer(store.prefix, tree, scratch / "data.erofs")


def cached_layer(store: Store, python: Manifest) -> Layer:
    """Return the layer, after making it if the cache lacks it."""
    tool_files = [sha256_of(store.prefix / "libexec/mayfly" / name) for name in LAYER_TOOLS]
    entry = f"data-{digest([*describe_files(HERE), *tool_files, FONT.sha256, str(BUNDLED)])}"
    result, scratch = cache_folder() / "built" / entry, cache_folder() / "work" / entry
    with locked(cache_folder(), entry):
        if not result.exists():
            progress("BUILD", "the data image")
            shutil.rmtree(scratch, ignore_errors=True)
            (scratch / "result").mkdir(parents=True)
            layer = make_layer(store, python, scratch)
            layer.path.rename(scratch / "result/data.erofs")
            (scratch / "result/hash").write_text(layer.hash)
            result.parent.mkdir(exist_ok=True)
            (scratch / "result").rename(result)
            shutil.rmtree(scratch)
    return Layer((result / "hash").read_text(), result / "data.erofs")


def build(store: Store) -> None:
    """Put the layer and the manifest among the shipped ones."""
    python = read_manifest(store.path_of("python"))
    cached = cached_layer(store, python)
    layer = Layer(cached.hash, python.layers[0].path.with_name("data.erofs"))
    link_or_copy(cached.path, layer.path)
    write_manifest(store.shipped_folder / "data.image", over(python, layer, PRELOAD))


def main() -> int:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["build", "pin"])
    parser.add_argument("prefix", type=Path)
    options = parser.parse_args()
    os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            store = Store(options.prefix, Path(scratch))
            if options.action == "pin":
                pin(store, Path(scratch))
            else:
                build(store)
    except (BuildError, ImageError, OSError) as error:
        print(f"error: cannot make the data image: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
