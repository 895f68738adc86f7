"""`mayfly image template`, which only the server runs. service/templates/ is the other side.

An order comes on stdin, as JSON. Each line on stdout is an object: an entry of the build's log, with `level`
and `message`; the `step` that has begun; a `failure`; or the `result`.
"""

import argparse
import contextlib
import ctypes
import hashlib
import json
import signal
import sys
from typing import Any

from ..command import describe
from ..dockerfile import cache
from ..manifest import format_manifest
from ..prune import prune_templates
from ..report import ImageError
from ..store import TEMPLATE_PREFIX, Store
from ..trial import PR_SET_PDEATHSIG, StepLimits, jail_flags
from .copying import copy
from .log import BuildLog, send
from .recipe import Recipe


def build(store: Store, order: dict[str, Any]) -> None:
    """Build and save an image. Its name has a hash of it, so equal builds of a template share one."""
    log = BuildLog()
    jail_flags.extend(["--namespaces"] if order["namespaces"] else [])
    cache.owner.extend([order["owner"]] if order["owner"] != "default" else [])
    with store.working() as scratch, contextlib.redirect_stderr(log):
        recipe = Recipe(store, scratch, StepLimits(**order["limits"]), log)
        try:
            manifest = recipe.follow(order)
            digest = hashlib.sha256(format_manifest(manifest, store.own_folder)).hexdigest()
            name = f"{TEMPLATE_PREFIX}{order['template']}.{digest[:32]}"
            with store.alone(name, lambda: None):
                if name not in store.paths():
                    store.save(name, manifest)
            send(result={"image": name, **recipe.outcome()})
        except (ImageError, OSError, MemoryError) as error:
            send(failure=describe(error, store), step=recipe.step)


def forget(store: Store, order: dict[str, Any]) -> None:
    """Remove all the images of a template."""
    for name in store.paths():
        if name.startswith(f"{TEMPLATE_PREFIX}{order['template']}."):
            store.remove(name)
    prune_templates(store)


ACTIONS = {"build": build, "copy": copy, "forget": forget}


def run(store: Store, given: argparse.Namespace) -> None:
    """Do what the server asks, for as long as the server lives."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    ACTIONS[given.action](store, json.load(sys.stdin.buffer))


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Describe the command."""
    parser = commands.add_parser("template", description="Work for `mayfly serve`.")
    parser.add_argument("action", choices=list(ACTIONS))
    parser.set_defaults(run=run)
