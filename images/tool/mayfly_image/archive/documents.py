"""The JSON documents of an image: reading them within limits, and taking fields of the right type."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from ..budget import JSON_BYTES_MAX, LimitError
from ..reference import DIGEST
from ..report import ImageError, shown, size_text

Document = dict[str, Any]
Kind = TypeVar("Kind")
KIND_NAMES = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}


def check_json_size(size: int, name: str) -> None:
    """Refuse a document that is larger than any real one."""
    if size > JSON_BYTES_MAX:
        raise LimitError(f"{shown(name)} is over the limit of {size_text(JSON_BYTES_MAX)} for JSON")


def parse_json(data: bytes, kind: type[Kind], name: str) -> Kind:
    """Return a document, which must be of a kind."""
    check_json_size(len(data), name)
    try:
        # Converting a number takes time that grows with the square of its length.
        return checked(json.loads(data, parse_int=lambda digits: int(digits[:30])), kind, name)
    except RecursionError:
        raise LimitError(f"{shown(name)} is nested too deeply") from None
    except ValueError as error:
        raise ImageError(f"{shown(name)} is not JSON: {shown(str(error))}") from None


def checked(value: object, kind: type[Kind], name: str) -> Kind:
    """Return a value that must be of a kind. As in Go, null is the kind's empty value."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise ImageError(f"the image is malformed: {shown(name)} is not {KIND_NAMES[kind]}")
    return value


def take(document: Document, key: str, kind: type[Kind]) -> Kind:
    """Return a field, or its empty value if it is absent."""
    return checked(document.get(key), kind, key)


def take_list(document: Document, key: str, kind: type[Kind]) -> list[Kind]:
    """Return a field that is a list of one kind."""
    return [checked(item, kind, f"an item of {key}") for item in take(document, key, list)]


def checked_digest(digest: str) -> str:
    """Return a digest that is well formed, and so safe to use in a path."""
    if not re.fullmatch(DIGEST, digest):
        raise ImageError(f"the image is malformed: '{shown(digest)}' is not a SHA-256 or SHA-512 digest")
    return digest


def digest_of(chunks: Iterable[bytes], like: str = "sha256:") -> str:
    """Return the digest of some bytes, by the same algorithm as another digest."""
    digest = hashlib.new(like.partition(":")[0])
    for chunk in chunks:
        digest.update(chunk)
    return f"{digest.name}:{digest.hexdigest()}"


def check_digest(stated: str, found: str, subject: str = "its digest") -> None:
    """Refuse bytes that are not those which the image names."""
    if found != stated:
        raise ImageError(f"{subject} is wrong: it should be {stated}, but is {found}")
