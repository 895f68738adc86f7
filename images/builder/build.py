"""Runs recipes whose results are not in the cache, two at a time.

A result is built in its final place, since some hold their own path, and counts only once its marker
exists. What a killed build left is cleared by the next one.
"""

import os
import shutil
import subprocess
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from .cache import locked
from .recipes import RECIPE_PATH, Recipe
from .report import BuildError, progress
from .sources import fetch

# A configure script uses one core, so a second recipe fills the rest.
RECIPES_AT_ONCE = 2
PROGRESS_INTERVAL_S = 60
LOG_LINES_SHOWN = 30


def result_folder(recipe: Recipe, cache: Path) -> Path:
    """Return where the recipe's result is, or will be."""
    return cache / "built" / recipe.entry


def marker(recipe: Recipe, cache: Path) -> Path:
    """Return the file whose existence says that the result is whole."""
    return result_folder(recipe, cache) / ".complete"


def environment(recipe: Recipe, cache: Path, work: Path) -> dict[str, str]:
    """Return all the variables that a recipe sees: the user's own would make results differ."""
    return {
        "PATH": RECIPE_PATH,
        "HOME": str(work),
        "TMPDIR": str(work),
        "LC_ALL": "C",
        "MAKEFLAGS": f"-j{len(os.sched_getaffinity(0))}",
        "RECIPE": str(work / "recipe"),
        "OUT": str(result_folder(recipe, cache)),
    } | {need.name.upper(): str(result_folder(need, cache)) for need in recipe.needs}


def prepare(recipe: Recipe, cache: Path, work: Path) -> None:
    """Fill an empty work folder with the unpacked sources, and a copy of the recipe that no edit disturbs."""
    shutil.copytree(recipe.folder, work / "recipe", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(recipe.folder.parent / "common.sh", work)
    for source in recipe.sources:
        if source.wheel:
            shutil.copy(fetch(source, cache), work)
            continue
        unpacked = work / "unpacked"
        unpacked.mkdir()
        command = ["tar", "--no-same-owner", "-xf", str(fetch(source, cache)), "-C", str(unpacked)]
        if subprocess.run(command, check=False).returncode != 0:
            raise BuildError(f"cannot unpack {source.file_name}")
        top, *others = unpacked.iterdir()
        (top if top.is_dir() and not others else unpacked).rename(work / source.name)
        shutil.rmtree(unpacked, ignore_errors=True)


def run_script(recipe: Recipe, cache: Path, work: Path, lock: int) -> None:
    """Run build.sh with its output in a log, and say now and then that it is still going."""
    log_path = work / "build.log"
    started = time.monotonic()
    with log_path.open("wb") as log:
        script = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", ". ./common.sh; . recipe/build.sh"],
            cwd=work,
            env=environment(recipe, cache, work),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            umask=0o022,
        )
    while script.returncode is None:
        try:
            script.wait(PROGRESS_INTERVAL_S)
        except subprocess.TimeoutExpired:
            progress("...", f"{recipe.name}, {time.monotonic() - started:.0f} s so far")
    if script.returncode != 0:
        ending = "\n".join(log_path.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:])
        raise BuildError(f"building {recipe.name} failed. The end of {log_path}:\n{ending}")
    progress("BUILT", f"{recipe.name} in {time.monotonic() - started:.0f} s")


def build_one(recipe: Recipe, cache: Path, position: str) -> None:
    """Build a recipe whose needs are built, unless another build got there first."""
    with locked(cache, recipe.entry) as lock:
        if marker(recipe, cache).exists():
            return
        progress("BUILD", f"{recipe.name} ({position})")
        work = cache / "work" / recipe.entry
        for folder in (work, result_folder(recipe, cache)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        prepare(recipe, cache, work)
        run_script(recipe, cache, work, lock)
        marker(recipe, cache).touch()
        shutil.rmtree(work)


def missing(recipe: Recipe, cache: Path) -> list[Recipe]:
    """Return what must be built to have the recipe's result, each after its needs."""
    if marker(recipe, cache).exists():
        return []
    below = [found for need in recipe.needs for found in missing(need, cache)]
    return list(dict.fromkeys([*below, recipe]))


def with_needs(recipe: Recipe) -> list[Recipe]:
    """Return the recipe, after all that it needs at any depth."""
    below = [found for need in recipe.needs for found in with_needs(need)]
    return list(dict.fromkeys([*below, recipe]))


def show_warnings(goal: Recipe, cache: Path) -> None:
    """Print what each recipe behind the goal had to say of its result, however long ago that was built."""
    for recipe in with_needs(goal):
        warning = result_folder(recipe, cache) / ".warning"
        if warning.exists():
            progress("WARNING", f"{recipe.name}: {warning.read_text(errors='replace').strip()}")


def build(goal: Recipe, cache: Path) -> Path:
    """Return the folder of the goal's result, after building whatever is missing."""
    waiting = missing(goal, cache)
    total = len(waiting)
    if waiting and any(character.isspace() for character in str(cache)):
        raise BuildError(f"the path of the build cache, {cache}, has a space: set MAYFLY_BUILD_CACHE")
    # A source that cannot be had should stop the build now, not after ten minutes.
    for source in (source for recipe in waiting for source in recipe.sources):
        fetch(source, cache)

    running: dict[Future[None], Recipe] = {}
    with ThreadPoolExecutor(RECIPES_AT_ONCE) as pool:
        while waiting or running:
            unfinished = {*waiting, *running.values()}
            ready = [recipe for recipe in waiting if unfinished.isdisjoint(recipe.needs)]
            for recipe in ready[: RECIPES_AT_ONCE - len(running)]:
                waiting.remove(recipe)
                running[pool.submit(build_one, recipe, cache, f"{total - len(waiting)} of {total}")] = recipe
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                finished.result()
                del running[finished]
    show_warnings(goal, cache)
    return result_folder(goal, cache)
