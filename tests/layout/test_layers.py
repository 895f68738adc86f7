"""Each folder includes only those below it, as docs/architecture.md lists them."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

COMMON = ["common", "vmm/include"]
BELOW = ["languages", *COMMON]
DIALECTS = ["api", "cli", "e2b", "fusion", "judge0", "mcp", "page"]


def stack(top, *rooms):
    """A folder whose subfolders are given from the lowest up. Its own files may use them all."""
    folders = [f"{top}/{room}" for room in rooms]
    return {top: BELOW} | {folder: folders[:at] + BELOW for at, folder in enumerate(folders)}


# A file belongs to the longest of these that it is in. It may also include its own folder's files.
MAY_INCLUDE = {
    "guest": [],
    "guest/abi": [],
    "python-embed": ["guest/abi"],
    "vmm/include": [],
    "vmm/link": [],
    "vmm/jail": [],
    "vmm/monitor": ["guest/abi", "vmm/link", "vmm/jail"],
    "common": ["vmm/include"],
    "vmm/library": ["guest/abi", "vmm/link", *COMMON],
    "proxy": ["vmm/jail", *COMMON],
    "languages": COMMON,
    **stack("grader", "formats", "answers", "judges", "report"),
    **stack("service", "runtime", "shared", "accounting", "jobs", "secrets", "sandboxes", "templates"),
    "frontends": ["service", "grader", *BELOW],
    "frontends/http": ["service", *BELOW],
    "frontends/nodes": ["frontends/http", "service", *BELOW],
    **{
        f"frontends/{name}": ["frontends/nodes", "frontends/http", "service", "grader", *BELOW]
        for name in DIALECTS
    },
}

SEARCH_PATH = [ROOT, ROOT / "guest", ROOT / "vmm", ROOT / "vmm/include"]


def is_in(path, folder):
    return path.is_relative_to(ROOT / folder)


def included_by(path, text):
    """The project's own files among those that the text includes."""
    for name in re.findall(r'^\s*#\s*include [<"](.*?)[>"]', text, re.MULTILINE):
        places = (Path(os.path.normpath(folder / name)) for folder in [path.parent, *SEARCH_PATH])
        yield from [place for place in places if place.is_file()][:1]


def trespasses(path, text):
    home = max((folder for folder in MAY_INCLUDE if is_in(path, folder)), key=len)
    return [
        f"{path.relative_to(ROOT)} includes {header.relative_to(ROOT)}"
        for header in included_by(path, text)
        if not any(is_in(header, folder) for folder in [home, *MAY_INCLUDE[home]])
    ]


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.[chS]")]


def test_no_folder_includes_one_above_or_beside_it():
    files = sources(*{folder.split("/")[0] for folder in MAY_INCLUDE})
    assert len(files) > 300
    assert [line for path in files for line in trespasses(path, path.read_text())] == []


def test_every_room_has_its_rule():
    rooms = {str(path.parent.relative_to(ROOT)) for path in sources("frontends", "grader", "service")}
    assert rooms <= set(MAY_INCLUDE)


def test_the_service_and_the_grader_know_no_http():
    assert [
        path for path in sources("service", "grader") if re.search("evhttp|HTTP_", path.read_text())
    ] == []


def test_only_the_formats_name_a_format():
    assert {path.parent.name for path in sources("grader") if "&format_" in path.read_text()} == {"formats"}


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("service/jobs/new.c", "frontends/http/request.h"),
        ("service/accounting/new.c", "service/jobs/pools.h"),
        ("frontends/mcp/new.c", "../e2b/e2b.h"),
        ("frontends/api/new.c", "vmm/library/vm/vm.h"),
        ("grader/judges/new.c", "service/runtime/fiber.h"),
        ("vmm/monitor/new.c", "mayfly.h"),
    ],
)
def test_a_wrong_include_is_found(path, header):
    assert len(trespasses(ROOT / path, f'#include "{header}"')) == 1
