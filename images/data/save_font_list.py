"""Runs in the new image: has matplotlib scan the fonts, and leaves the list in the working folder."""

import importlib
import shutil
from pathlib import Path

importlib.import_module("matplotlib.font_manager")
(font_list,) = Path(importlib.import_module("matplotlib").get_cachedir()).glob("fontlist-*.json")
shutil.copy(font_list, ".")
