"""Rich results: an object's representations by MIME type, found by the methods that Jupyter looks for."""

from __future__ import annotations

import binascii
import json
import sys
from typing import Any, Dict

import _mayfly

from . import figures, structure

Bundle = Dict[str, Any]

_DEPTH_MAX = 500  # the host refuses a whole result that is much deeper
_METHODS = {
    "_repr_html_": "text/html",
    "_repr_markdown_": "text/markdown",
    "_repr_latex_": "text/latex",
    "_repr_svg_": "image/svg+xml",
    "_repr_png_": "image/png",
    "_repr_jpeg_": "image/jpeg",
    "_repr_pdf_": "application/pdf",
    "_repr_json_": "application/json",
    "_repr_javascript_": "application/javascript",
}


def _ask(value: object, method: str, **arguments: object) -> Any:
    """Return what the method gives, less any metadata; None if it is missing or fails."""
    # Asked of the type, since a mock or a proxy has every attribute, and a class has its instances' methods.
    if not callable(getattr(type(value), method, None)):
        return None
    try:
        answer = getattr(value, method)(**arguments)
    except NotImplementedError:
        return None
    except Exception as error:
        print(f"{type(value).__name__}.{method} failed: {error!r}", file=sys.stderr)
        return None
    return answer[0] if isinstance(answer, tuple) and len(answer) == 2 else answer


def bundle_of(value: object) -> Bundle:
    """Return every representation that the object offers."""
    if figures.is_figure(value):
        return figures.render(value)
    offered = _ask(value, "_repr_mimebundle_", include=None, exclude=None)
    bundle = dict(offered) if isinstance(offered, dict) else {}
    for method, mime in _METHODS.items():
        if mime not in bundle and (answer := _ask(value, method)) is not None:
            bundle[mime] = answer
    if "text/plain" not in bundle:
        bundle["text/plain"] = repr(value)
    structure.add(bundle, value)
    return bundle


def _read_integer(digits: str) -> int:
    """The host refuses a whole result for one number that JSON's readers would take for infinite."""
    if abs(float(digits)) > sys.float_info.max:
        raise ValueError("it has an integer beyond a float's range")
    return int(digits)


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(_DEPTH_MAX):
        holders = [each for each in level if isinstance(each, (list, dict))]
        if not holders:
            return
        level = [item for each in holders for item in (each.values() if isinstance(each, dict) else each)]
    raise ValueError(f"it is nested {_DEPTH_MAX} deep or more")


def _encode(mime: str, content: object) -> str | None:
    """Return one representation as JSON, or None if it is not of the kind that its type calls for."""
    if isinstance(content, (bytes, bytearray)):
        is_text = mime.startswith("text/") or mime.endswith(("+xml", "javascript"))
        content = (content if is_text else binascii.b2a_base64(content, newline=False)).decode(
            errors="replace"
        )
    if not isinstance(content, str) and not mime.endswith("json"):
        return None
    try:
        # Strict JSON has no NaN or Infinity, so they go round once more to become null.
        text = json.dumps(content, default=str)
        plain = json.loads(text, parse_constant=lambda _: None, parse_int=_read_integer)
        _check_depth(plain)
        return json.dumps(plain)
    except (TypeError, ValueError, RecursionError) as error:
        print(f"A result's {mime} was left out: {error}", file=sys.stderr)
        return None


def publish(bundle: Bundle, is_main: bool = False) -> None:
    """Send one result. A forked child has no way to the host, so it prints the plain text."""
    if not _mayfly.is_connected():
        print(bundle.get("text/plain", ""))
        return
    encoded = {str(mime): _encode(str(mime), content) for mime, content in bundle.items()}
    members = ",".join(f"{json.dumps(mime)}:{text}" for mime, text in encoded.items() if text is not None)
    _mayfly.send(b"result", f"{{{members}}}".encode(), b"main" if is_main else b"display")


def display(*objects: Any, raw: bool = False, **ignored: object) -> None:
    """Add each object to the job's results. With `raw`, each is already a dict keyed by MIME type."""
    for value in objects:
        publish(dict(value) if raw else bundle_of(value))
