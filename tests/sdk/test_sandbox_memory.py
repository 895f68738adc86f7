"""A sandbox at its memory limit, and what a pause saves of its memory."""

import mayfly
import pytest

FILL = """
for count in range(1 << 30):
    with open(f"full/{count}", "wb") as file:
        file.write(b"x" * SIZE)
"""
GLUTTON = "python3 -c 'b\"x\" * (1 << 30)'"
SURVIVORS = "small = [[number] for number in range(700_000)]; held = small[::40_000]; del small"


@pytest.mark.parametrize("size", [5000, 1 << 20])
def test_a_sandbox_that_files_have_filled_can_still_be_used(size):
    with mayfly.Sandbox(memory_mib=32) as box:
        box.run_command("mkdir full")
        assert "No space left" in box.run_code(f"SIZE = {size}{FILL}").error.value
        assert len(box.list_files("full")) == int(box.run_code("count + 1").text)
        assert box.read_file("full/0") == b"x" * size
        assert box.run_command(GLUTTON).status == "memory_limit"
        assert box.run_code("SIZE").text == str(size)

        assert box.run_code("b'x' * (20 << 20)").status == "memory_limit"
        assert box.run_code("import json, sqlite3; json.dumps(1)").text == "'1'"
        assert box.run_command("rm -r full").status == "ok"
        assert box.run_code("len(b'x' * (20 << 20))").text == str(20 << 20)


@pytest.mark.parametrize("size", [0, 1])
def test_a_sandbox_that_is_full_of_tiny_files_can_list_and_delete_them(size):
    with mayfly.Sandbox(memory_mib=256) as box:
        for remove in "os.system('rm -r full')", "shutil.rmtree('full')":
            box.run_code("import os, shutil; os.mkdir('full')")
            assert "No space left" in box.run_code(f"SIZE = {size}{FILL}").error.value
            count = box.run_code("len(os.listdir('full'))").text
            assert int(count) > 40_000
            assert box.run_command("ls full | wc -l; find full -type f | wc -l").stdout == f"{count}\n" * 2
            assert box.run_code(f"{remove}; SIZE, os.path.exists('full')").text == f"({size}, False)"


def test_a_cell_is_not_blamed_for_an_earlier_shortage():
    with mayfly.Sandbox(memory_mib=32) as box:
        assert box.run_code(f"import os; os.system({GLUTTON!r})").text != "0"
        assert box.run_code("os.kill(os.getpid(), 9)").status == "error"
        assert box.run_command(f"{GLUTTON}; exit 2").status == "error"
        assert box.run_command(f"{GLUTTON}; exit $?").status == "memory_limit"


@pytest.mark.parametrize(
    ("code", "most_mib"),
    [
        ("held = len(b'x' * (90 << 20))", 10),
        ("held = [b'%d' % size * 3000 for size in range(9000)][::500]", 10),
        ("held = open('gone', 'wb').write(b'x' * (40 << 20)); import os; os.remove('gone')", 10),
        (SURVIVORS, 40),  # Python itself keeps each MiB of small objects that has a survivor
    ],
    ids=["one block", "between survivors", "a file", "small objects"],
)
def test_a_pause_leaves_out_what_was_freed(tmp_path, code, most_mib):
    server = mayfly.Server(state=tmp_path)
    box = mayfly.Sandbox(server=server)
    try:
        before = box.run_code(f"{code}\nhash(repr(held))").text
        box.pause()
        [saved] = tmp_path.glob("sandboxes/*.vm")
        assert saved.stat().st_blocks * 512 < most_mib << 20
        assert before and box.run_code("hash(repr(held))").text == before
        assert box.run_code(f"{code}\nhash(repr(held))").text == before
    finally:
        box.kill()
        server.close()
