"""Runs in the new image, and saves matplotlib's list of fonts and a mended copy of the fallback font."""

import shutil
from importlib import import_module
from pathlib import Path

HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)

import_module("matplotlib.font_manager")
(font_list,) = Path(import_module("matplotlib").get_cachedir()).glob("fontlist-*.json")
shutil.copy(font_list, ".")

# The font says that a syllable is an eighth of its true width, so formulas and PDF files would pile them up.
(path,) = Path("/usr/share/fonts").rglob("*.ttc")
collection = import_module("fontTools.ttLib").TTCollection(path, recalcBBoxes=False, recalcTimestamp=False)
for font in collection.fonts:
    for character, glyph in font.getBestCmap().items():
        if character in HANGUL_SYLLABLES:
            font["hmtx"][glyph] = (font["head"].unitsPerEm, font["hmtx"][glyph][1])
collection.save(path.name)
