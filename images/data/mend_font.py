"""Runs in the new image. The fallback font says that a Korean syllable is an eighth of its true width, so
formulas and PDF files would pile them up."""

from importlib import import_module
from pathlib import Path

HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)

(path,) = Path("/usr/share/fonts").rglob("*.ttc")
collection = import_module("fontTools.ttLib").TTCollection(path, recalcBBoxes=False, recalcTimestamp=False)
for font in collection.fonts:
    for character, glyph in font.getBestCmap().items():
        if character in HANGUL_SYLLABLES:
            font["hmtx"][glyph] = (font["head"].unitsPerEm, font["hmtx"][glyph][1])
collection.save(path.with_suffix(".new"))
path.with_suffix(".new").replace(path)
