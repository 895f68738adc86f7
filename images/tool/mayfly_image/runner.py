"""Gives an image its runner: the program that serves code, cells and the grader.

An image that stands on `python` has the C runner, which is compiled for one build of CPython. An upgrade
replaces the installed one, but a user's image keeps its libpython, so it must keep that program as well. Any
other image gets the portable runner, if it has a Python of its own. The portable runner and the package
mayfly_guest have to match the host's programs, and always come from the installation.
"""

import dataclasses
import re
import tempfile
from pathlib import Path

from .layers import pack_layer
from .manifest import INSTALLED_RUNNER, LAYERS_MAX, Layer, Manifest
from .merge import fit_layers
from .programs import find_program
from .report import ImageError, progress, shown
from .store import Store
from .trial import capture, run_in_image
from .view import View

KEPT_RUNNER = "/usr/libexec/mayfly/kept/runner"
PORTABLE_RUNNER = "/.mayfly/runner.py"
OLDEST, NEWEST = (3, 8), (3, 14)

# Python 2 runs this too. The image's own start-up files may print before it.
ASK_VERSION = """
import sys
name = sys.implementation.name if hasattr(sys, "implementation") else sys.subversion[0].lower()
sys.stdout.write("\\nversion: %s %d %d\\n" % (name, sys.version_info[0], sys.version_info[1]))
"""
OWN_FAULT = 125  # the exit status of `mayfly exec` that says nothing of the image
LIMITS = ("--timeout=30", "--memory=1024")
# It names the module for want of which the grader did not load, if there is one.
TRIAL = """
try: import mayfly_guest.cell, mayfly_guest.grade
except ModuleNotFoundError as error: print("\\nserved without", error.name)
else: print("\\nserved")
"""


class NoRunnerError(ImageError):
    """Says why an image cannot have the portable runner."""


def has_c_runner(manifest: Manifest) -> bool:
    """Return whether the image stands on `python`, or names a runner of its own making."""
    return bool(manifest.runner) and not manifest.runner_layer


def find_python(store: Store, manifest: Manifest, scratch: Path) -> str:
    """Return the path of `python3`, or else of `python`, on the image's PATH; or "" if it has neither."""
    if has_c_runner(manifest):
        return "/usr/bin/python3"
    view = View(manifest.layers)
    return find_program(view, manifest, "python3") or find_program(view, manifest, "python")


def last_line(text: str) -> str:
    """Return the end of what a program printed, which usually names the cause."""
    return shown(text.strip().rpartition("\n")[2].strip(), 300) or "it printed nothing"


def version_of(store: Store, manifest: Manifest, scratch: Path, python: str) -> str:
    """Return the version of a Python that the portable runner supports, such as "3.12"."""
    done = capture(store.prefix, manifest, scratch, "exec", *LIMITS, "--", python, "-c", ASK_VERSION)
    if done.returncode == OWN_FAULT:
        raise ImageError(f"cannot try the image's Python: {last_line(done.stderr)}")
    found = re.search(r"^version: (\w{1,20}) (\d{1,3}) (\d{1,3})$", done.stdout, re.MULTILINE | re.ASCII)
    if done.returncode != 0 or not found:
        raise NoRunnerError(f"its {shown(python)} does not work ({last_line(done.stderr)})")
    name, version = found[1], (int(found[2]), int(found[3]))
    if name != "cpython" or not OLDEST <= version <= NEWEST:
        kind = "Python" if name == "cpython" else name
        raise NoRunnerError(
            f"its {shown(python)} is {kind} {found[2]}.{found[3]}, "
            f"and Mayfly needs CPython {OLDEST[0]}.{OLDEST[1]} to {NEWEST[0]}.{NEWEST[1]}"
        )
    return f"{found[2]}.{found[3]}"


def attach_portable_runner(store: Store, manifest: Manifest, scratch: Path) -> None:
    """Set the runner only once it has served a job."""
    python = find_python(store, manifest, scratch)
    if not python:
        raise NoRunnerError("it has no python3 or python on its PATH")
    if re.search(r"\s", python):
        raise NoRunnerError(f"the path of its Python, '{shown(python)}', has a space in it")
    bare = dataclasses.replace(manifest, preload=[])
    version = version_of(store, bare, scratch, python)
    bare.runner, bare.runner_layer = f"{python} -u {PORTABLE_RUNNER}", "portable"
    done = capture(store.prefix, bare, scratch, "run", *LIMITS, "-c", TRIAL)
    served = re.search(r"^served(?: without (\S+))?$", done.stdout, re.MULTILINE)
    if done.returncode != 0 or not served:
        raise NoRunnerError(f"its {shown(python)} cannot serve a job ({last_line(done.stderr)})")
    manifest.runner, manifest.runner_layer = bare.runner, bare.runner_layer
    progress(f"Code will run in the image's Python {version}, {shown(python)}")
    if served[1]:
        progress(f"That Python lacks the standard module {shown(served[1])}, so it cannot run cells or grade")


def keep_c_runner(store: Store, manifest: Manifest, scratch: Path) -> None:
    """Add a layer that holds a copy of the installed program."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    runner = keep_runner(store.prefix, folder / "tree", scratch)
    lower = fit_layers(store, manifest.layers, scratch, most=LAYERS_MAX - 1)
    manifest.layers = [*lower, pack_layer(store.prefix, folder / "tree", folder / "runner.erofs")]
    manifest.runner = runner


def attach_runner(store: Store, manifest: Manifest, scratch: Path) -> None:
    """Set or clear the manifest's runner. It fails only if the image could not start as it is asked to."""
    may_not_start = False
    if not has_c_runner(manifest):
        manifest.runner = manifest.runner_layer = ""
        try:
            attach_portable_runner(store, manifest, scratch)
        except NoRunnerError as error:
            if manifest.preload:
                raise ImageError(f"the image cannot preload {manifest.preload[0]}, since {error}") from None
            progress(f"The image will run commands, but not Python code, since {error}")
    elif manifest.runner == INSTALLED_RUNNER:
        # A user's image from before runners were kept may hold a Python that the installed one cannot use.
        may_not_start = manifest.layers[0].hash != store.load("python").layers[0].hash
        keep_c_runner(store, manifest, scratch)
    if manifest.preload or may_not_start:
        imports = f" and imports {', '.join(manifest.preload)}" if manifest.preload else ""
        progress(f"Checking that it starts{imports}")
        run_in_image(store.prefix, manifest, scratch, "-c", "pass")


def keep_runner(prefix: Path, tree: Path, scratch: Path) -> str:
    """Copy the installed runner into a new layer's tree, and return the copy's path in the guest."""
    path = prefix / "share/mayfly/layers/runner.erofs"
    program = View([Layer(Path(f"{path}.xxh").read_text().strip(), path)]).lookup(INSTALLED_RUNNER)
    if not program:
        raise ImageError(f"{path} is damaged: it holds no runner")
    copy = tree / KEPT_RUNNER.lstrip("/")
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(program.read())
    for each in [copy, *copy.parents][: KEPT_RUNNER.count("/") + 1]:
        each.chmod(0o755)
    return KEPT_RUNNER
