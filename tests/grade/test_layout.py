"""Each of the grader's folders uses only those below it, and only formats/ knows the formats apart."""

import re
from pathlib import Path

GRADER = Path(__file__).parents[2] / "grader"
LOWEST_FIRST = ["formats", "answers", "judges", "report", "grader"]
SOURCES = sorted(GRADER.rglob("*.[ch]"))


def may_include(source, header):
    if header.parts[0] != "grader":
        return header.parts[0] == "common" and header.name != "options.h"
    return LOWEST_FIRST.index(header.parent.name) <= LOWEST_FIRST.index(source.parent.name)


def test_includes_go_downward():
    includes = [(path, name) for path in SOURCES for name in re.findall('#include "(.*)"', path.read_text())]
    assert includes
    assert [(path, name) for path, name in includes if not may_include(path, Path(name))] == []


def test_only_the_formats_name_a_format():
    assert {path.parent.name for path in SOURCES if "&format_" in path.read_text()} == {"formats"}
