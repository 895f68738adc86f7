"""Finds the image that a template starts from. A client makes the host pull only what its operator allows."""

import base64
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ..dockerfile import cache
from ..manifest import Manifest
from ..pull import local_name, pull_image
from ..reference import Reference, parse_reference
from ..report import ImageError, progress, shown
from ..store import PULLED_PREFIX, STOCK_NAMES, Store, check_new_name

E2B_BASE = parse_reference("e2bdev/base")


def login_of(registry: object) -> str:
    """Return USER:PASSWORD from a `fromImageRegistry`, or nothing if there is none."""
    match registry:
        case None:
            return ""
        case {"type": "registry", "username": str(user), "password": str(password)}:
            return f"{user}:{password}"
        case {"type": "gcp", "serviceAccountJson": str(key)}:
            return f"_json_key:{key}"
        case {"type": "aws"}:
            raise ImageError(
                "Mayfly cannot trade AWS keys for a login: give the user AWS, and the password that "
                "`aws ecr get-login-password` prints"
            )
    raise ImageError("fromImageRegistry must have the type registry, with a username and a password, or gcp")


def pull(store: Store, reference: Reference, login: str, scratch: Path, *, again: bool) -> Manifest:
    """Return an image of a registry. It is kept only for its key's builds that give the same login."""
    name = (
        PULLED_PREFIX + hashlib.sha256(ascii((str(reference), login, *cache.owner)).encode()).hexdigest()[:32]
    )
    with store.alone(name, lambda: progress(f"Waiting for another pull of {reference}")):
        if again or name not in store.paths():
            # With a file of its own, skopeo reads none of the operator's logins.
            secret = base64.b64encode(login.encode(errors="replace")).decode()
            logins = scratch / "logins.json"
            logins.touch(0o600)
            logins.write_text(json.dumps({"auths": {reference.registry: {"auth": secret}} if login else {}}))
            os.environ.update(REGISTRY_AUTH_FILE=str(logins), DOCKER_CONFIG=str(scratch))
            pull_image(store, reference, name, scratch)
        return store.load(name)


def load_base(store: Store, order: dict[str, Any], scratch: Path) -> Manifest:
    """Return the image that `fromImage` names: a local one, or else one that may be pulled."""
    asked, text = order["asked"], order["image"]
    reference = parse_reference(text)
    if not reference:
        check_new_name(text)
    if local_name(store, text) or not reference or text in STOCK_NAMES:
        return store.load(local_name(store, text) or text)
    if reference.registry in order["registries"]:
        login = login_of(asked.get("fromImageRegistry"))
        return pull(store, reference, login, scratch, again=asked.get("force") is True)
    if reference == E2B_BASE:
        name = "dev" if "dev" in store.paths() else order["default_image"]
        progress(f"This server has no image called {text}, so its image {name} stands in")
        return store.load(local_name(store, name) or name)
    raise ImageError(
        f"this server has no image called {shown(text)}, and may not pull it. Its operator can add it with "
        f"`mayfly image pull`, or start the server with --registry {reference.registry}"
    )
