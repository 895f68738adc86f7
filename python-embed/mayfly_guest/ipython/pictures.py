"""Shows plotly's figures, and Pillow's images as they are saved. It imports neither library itself."""

from __future__ import annotations

import functools
import io
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from .. import rich, structure

_SAVED_PIXELS_MAX = 4_000_000
_SAVED_IMAGES_MAX = 16

shown_in_this_cell: list[str] = []


def _adapt_plotly(module: Any) -> None:
    """Its own renderers for notebooks need Jupyter's nbformat, and one sends 5 MB of script first."""

    class Renderer(module.ExternalRenderer):  # type: ignore[misc]
        def render(self, figure: dict[str, Any]) -> None:
            plotly_io = sys.modules["plotly.io"]
            page = plotly_io.to_html(figure, include_plotlyjs="cdn", full_html=False, validate=False)
            content = json.loads(plotly_io.to_json(figure, validate=False))
            summary = f"<plotly figure with {len(figure.get('data', ()))} traces>"
            rich.publish(
                {"text/plain": summary, "text/html": page, "application/vnd.plotly.v1+json": content}
            )

    module.renderers["mayfly"] = Renderer()
    if not os.environ.get("PLOTLY_RENDERER"):
        module.renderers.default = "mayfly"


def _show_saved(image: Any, name: str) -> None:
    if image.width * image.height > _SAVED_PIXELS_MAX or len(shown_in_this_cell) >= _SAVED_IMAGES_MAX:
        return
    shown_in_this_cell.append(name)
    picture = io.BytesIO()
    try:
        image.save(picture, "PNG", compress_level=1)
    except (OSError, ValueError):  # PNG cannot hold every mode
        return
    if structure.afford(picture.tell() * 4 // 3):
        rich.publish({"text/plain": f"<image saved as {name}>", "image/png": picture.getvalue()})


def _adapt_pillow(module: Any) -> None:
    """As on E2B, an image that a cell saves to a path is a result too."""
    save = module.Image.save

    @functools.wraps(save)
    def save_and_show(self: Any, fp: Any, *arguments: object, **options: object) -> None:
        save(self, fp, *arguments, **options)
        is_a_cells = sys._getframe(1).f_globals.get("__name__") == "__main__"
        if is_a_cells and isinstance(fp, (str, os.PathLike)) and structure.is_wanted():
            _show_saved(self, os.fsdecode(fp))

    module.Image.save = save_and_show


_ADAPTERS = {"plotly.io._renderers": _adapt_plotly, "PIL.Image": _adapt_pillow}


class _Finder:
    """Has a module adapted as soon as it has been imported."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _ADAPTERS else None
        if spec:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                execute(module)
                if module.__name__ == name:  # a zip file's modules share one loader
                    _ADAPTERS[name](module)

            loader.exec_module = execute_and_adapt
        return spec


def install() -> None:
    """Adapt the libraries that are loaded, and the others when they are."""
    for name, adapt in _ADAPTERS.items():
        if name in sys.modules:
            adapt(sys.modules[name])
    sys.meta_path.insert(0, _Finder)
