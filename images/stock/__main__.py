"""What the Makefile does with the stock images of the build PREFIX.

python3 -m images.stock ship PREFIX         puts the data image among the shipped ones
python3 -m images.stock pin PREFIX IMAGE    chooses the versions of the image's Python packages anew
"""

import argparse
import dataclasses
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from builder.cache import cache_folder, locked
from builder.recipes import digest
from builder.sources import sha256_of
from mayfly_image.manifest import Layer, write_manifest
from mayfly_image.report import ImageError
from mayfly_image.resolver import download_wheels, name_and_version
from mayfly_image.stock import IMAGES, VERSION, StockBuild
from mayfly_image.store import Store, link_or_copy
from mayfly_image.survey import take_survey

HERE = Path(__file__).parent


def pin_part(build: StockBuild, folder: Path) -> None:
    """Write requirements.txt from packages.txt. The packages of the lower layers keep their versions."""
    survey = take_survey(build.store, build.image, build.scratch)
    pins = {package.name: package.version for package in survey.installed}
    lines = ["# Written by `make pin-IMAGE`, from packages.txt."]
    with build.new_folder() as downloads:
        empty, wanted = dataclasses.replace(survey, installed=[]), [f"--requirement={folder}/packages.txt"]
        for wheel in download_wheels(build.store.prefix, empty, wanted, pins, Path(downloads)):
            lines.append(f"{'=='.join(name_and_version(wheel))} --hash=sha256:{sha256_of(wheel)}")
    for copy in (folder, build.definitions / folder.name):
        (copy / "requirements.txt").write_text("\n".join(lines) + "\n")


def pin(store: Store, name: str) -> None:
    """Pin each part of an image. That takes the steps below it, which are cached if MAYFLY_HOME is set."""
    with store.working() as scratch:
        build, stock = StockBuild(store, scratch, cache_folder()), IMAGES[name]
        build.start(stock)
        for part in stock.parts:
            folder = HERE / part if (HERE / part).is_dir() else HERE.parent / part
            if (folder / "packages.txt").exists():
                pin_part(build, folder)
            if part != stock.parts[-1]:
                build.add_part(part)


def ship(store: Store) -> None:
    """Put the data image among the shipped ones. Its layer is kept in the build cache."""
    with store.working() as scratch:
        build, stock = StockBuild(store, scratch, cache_folder()), IMAGES["data"]
        python = build.start(stock)
        facts = [json.dumps(facts) for _, facts, _ in build.steps_of(build.definitions / "data")]
        bundled = [(each.name, each.version) for each in take_survey(store, python, scratch).installed]
        entry = f"data-{digest([*facts, str(sorted(bundled)), str(VERSION)])}"
        result = cache_folder() / "built" / entry
        with locked(cache_folder(), entry):
            if not result.exists():
                made, partial = build.build(stock).layers[-1], result.with_name(f"{entry}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(parents=True)
                link_or_copy(made.path, partial / "data.erofs")
                (partial / "hash").write_text(made.hash)
                partial.rename(result)
    layer = Layer((result / "hash").read_text(), python.layers[0].path.with_name("data.erofs"))
    link_or_copy(result / "data.erofs", layer.path)
    write_manifest(store.shipped_folder / "data.image", stock.over(python, [*python.layers, layer]))


def main() -> int:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["ship", "pin"])
    parser.add_argument("prefix", type=Path)
    parser.add_argument("image", nargs="?", choices=list(IMAGES), default="data")
    options = parser.parse_args()
    os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory(dir=options.prefix) as home:
            if options.action == "pin":
                pin(Store(options.prefix, Path(os.environ.get("MAYFLY_HOME") or home)), options.image)
            else:
                ship(Store(options.prefix, Path(home)))
    except (ImageError, OSError) as error:
        print(f"error: cannot {options.action} the {options.image} image: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
