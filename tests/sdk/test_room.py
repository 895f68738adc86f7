"""A sandbox whose memory has no room for a file loses nothing."""

import random

import mayfly
import pytest

MIB = 1 << 20


@pytest.fixture
def box():
    with mayfly.Sandbox(memory_mib=32) as sandbox:
        sandbox.run_code("import os; kept = 42")
        yield sandbox
        assert sandbox.run_code("kept").text == "42"


def test_a_refused_write_changes_nothing(box):
    box.write_file("old", "old")
    box.run_code("open('sparse', 'wb').truncate(40 << 20)")
    survey = "[(name, (s := os.stat(name)).st_size, s.st_blocks, s.st_mtime_ns) for name in os.listdir()]"
    before = box.run_code(survey).text
    for path in ("old", "sparse", "new", "folder/new"):
        with pytest.raises(OSError, match="no room"):
            box.write_file(path, b"x" * (40 * MIB))
    assert box.run_code(survey).text == before
    assert box.read_file("old") == b"old"


def test_a_write_fits_whole_or_not_at_all(box):
    """The search closes in on the limit, where the pages that index a file decide."""
    low, high = 0, 32 * MIB
    while high - low > 8192:
        size = (low + high) // 2
        box.write_file("file", "old")
        try:
            box.write_file("file", bytes(size))
            low = size
        except OSError:
            high, size = size, 3
            assert box.read_file("file") == b"old"
        assert [each.size for each in box.list_files()] == [size]
    assert low > 16 * MIB
    box.write_file("file", "")


def test_a_file_is_replaced_where_two_would_not_fit(box):
    box.write_file("file", b"x" * (18 * MIB))
    box.run_command("chmod 750 file; ln file hard; ln -s file soft")
    content = random.Random(1).randbytes(17 * MIB + 5)
    box.write_file("soft", content)
    assert box.read_file("hard") == content
    box.write_file("file", "short")
    box.run_code("os.truncate('file', 9000)")
    assert box.read_file("hard") == b"short".ljust(9000, b"\0")
    assert box.run_code("oct(os.stat('file').st_mode)").text == "'0o100750'"


def test_a_large_write_leaves_a_read_only_file_alone(box):
    box.write_file("file", "old")
    box.run_command("chmod 444 file")
    with pytest.raises(OSError, match="Permission denied"):
        box.write_file("file", b"x" * MIB)
    assert box.read_file("file") == b"old"


@pytest.mark.parametrize("smallest", [MIB, 0])
def test_a_sandbox_that_uploads_have_filled_can_still_be_used(box, smallest):
    """With a smallest size of 0, there is not even room for another name."""
    paths = []
    for size in (size for size in (MIB, 65536, 4096, 0) if size >= smallest):
        with pytest.raises(OSError, match="no room"):
            for _ in range(5000):
                box.write_file(f"full/{len(paths)}", b"x" * size)
                paths.append(str(len(paths)))
    assert [each.name for each in box.list_files("full")] == sorted(paths)
    box.write_file("full/0", b"y" * MIB)
    assert box.read_file("full/0") == b"y" * MIB
    assert box.run_code("import json; json.dumps(kept)").text == "'42'"
    box.pause()
    assert box.run_command("ls full | wc -l; rm -r full").stdout == f"{len(paths)}\n"
    box.write_file("file", bytes(12 * MIB))
