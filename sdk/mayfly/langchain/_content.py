"""Turns a cell's result into what a model reads: short, plain text, and images."""

import base64
import re
from typing import Any

from .._results import Result

_IMAGES_MAX = 4
_IMAGE_BYTES_MAX = 3 << 20
_IMAGE_SIGNATURES = {"image/png": b"\x89PNG\r\n\x1a\n", "image/jpeg": b"\xff\xd8\xff"}

_CONTROLS = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # a control sequence, such as a colour
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\n\x90-\x9f]*(?:\x07|\x1b\\|\x9c)"  # a title, a link
    r"|\x1b[ -/]*[0-~]"  # any other escape
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]"
    r"|[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"  # these reorder or hide text
)


def plain(text: str) -> str:
    """Without terminal controls. Of a line that was redrawn, as a progress bar is, the last drawing stays."""
    lines = _CONTROLS.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def clip(text: str, characters_max: int) -> str:
    """Keeps the start and the end, where the error is."""
    if len(text) <= characters_max:
        return text
    head = characters_max // 2
    left_out = len(text) - characters_max
    return f"{text[:head]}\n[... {left_out} characters left out ...]\n{text[head + left_out :]}"


def _image(rich: dict[str, Any], mime_type: str) -> dict[str, str] | None:
    """None unless it looks sound: a provider that refuses one image refuses the whole conversation."""
    try:
        content = base64.b64decode(rich[mime_type])
    except (ValueError, TypeError):
        return None
    if len(content) > _IMAGE_BYTES_MAX or not content.startswith(_IMAGE_SIGNATURES[mime_type]):
        return None
    return {"type": "image", "base64": base64.b64encode(content).decode(), "mime_type": mime_type}


def content_of(result: Result, notes: list[str], characters_max: int) -> str | list[dict[str, str]]:
    """Text, or content blocks if there is an image. `notes` come first, and are never clipped."""
    parts = [result.stdout, result.stderr.strip() and f"stderr:\n{result.stderr}"]
    images: list[dict[str, str]] = []
    for rich in result.results:
        mime_type = next((name for name in _IMAGE_SIGNATURES if name in rich), None)
        if not mime_type:
            parts.append(str(rich.get("text/plain", "")))
        elif len(images) < _IMAGES_MAX and (image := _image(rich, mime_type)):
            images.append(image)
        else:
            parts.append("[An image was left out: it is damaged, too large, or one too many.]")
    if result.error:
        parts.append(result.error.traceback or f"{result.error.name}: {result.error.value}")

    output = clip(plain("\n".join(part.rstrip("\n") for part in parts if part)), characters_max)
    text = "\n".join([*notes, output if output.strip() else "[No text was printed.]"])
    return [{"type": "text", "text": text}, *images] if images else text
