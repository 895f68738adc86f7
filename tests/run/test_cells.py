"""The notebook's conventions in cells, called from within one job. tests/serve covers their messages."""

import json

import pytest

DRIVER = """
import json, sys
from mayfly_guest import cell
for code, options in json.loads(sys.stdin.read()):
    try: cell.handle([b'cell', code.encode(), json.dumps(options).encode()])
    except BaseException as error: print(type(error).__name__)
    cell.clean_up()
"""


@pytest.fixture
def cells(run):
    """cells(*cells) gives their output and their results. A cell is code, or (code, options)."""

    def run_cells(*given):
        pairs = [cell if isinstance(cell, tuple) else (cell, {}) for cell in given]
        result = run(DRIVER, stdin=json.dumps(pairs).encode())
        assert result["status"] == "ok", result
        return result["stdout"].split(), [item["text/plain"] for item in result["results"]]

    return run_cells


def test_only_a_last_expression_with_a_value_is_a_result(cells):
    assert cells("1\n2", "_ + 1", "4;", "None", "x = 5", "", "if x: 6") == ([], ["2", "3"])


def test_a_task_outlasts_the_cell_that_made_it(cells):
    start = "import asyncio\nawait asyncio.sleep(0)\ntask = asyncio.create_task(asyncio.sleep(0.05, 7))"
    assert cells(start, "await task", "asyncio.run(asyncio.sleep(0, 8))", "await task") == (
        [],
        ["7", "8", "7"],
    )


def test_exit_leaves_stdin_open(cells):
    assert cells("exit(3)", "import sys; sys.stdin.closed") == (["SystemExit"], ["False"])


def test_shell_lines_are_taken_only_where_python_is_invalid(cells):
    shell = "%matplotlib inline\nfor _ in 1, 2:\n    !echo 'a'"
    assert cells(shell, "'''\n!echo b'''", "!echo c\n1 +") == (["a", "a", "SyntaxError"], ["'\\n!echo b'"])


@pytest.mark.parametrize(
    ("python", "value"),
    [
        ('"""a\n![b](c)\n%pip d"""', "a\n![b](c)\n%pip d"),
        ("'a\\\n!b'", "a!b"),
        ('f"""{1}\n!{2}"""', "1\n!2"),
        ("(1\n!= 2)", True),
        ("1 \\\n!= 2", True),
    ],
)
def test_a_line_inside_a_string_or_a_statement_is_not_a_shell_line(cells, python, value):
    code = f'!echo it\\\'s """"\nvalue = {python}\n!echo done\nvalue'
    assert cells(code) == (["it's", "done"], [repr(value)])


def test_variables_in_a_shell_line(cells):
    filled = "name = 'a'\ndef f(n):\n    !echo {name.upper()} $name '$name{n + 1}' {{b}} \\\n  c\nf(1)"
    left = "!echo 5 6 | awk '{print $2}'; X=7; echo ${X}"
    assert cells(filled, left) == (["A", "a", "$name2", "{b}", "c", "6", "7"], [])


def test_an_indented_cell_keeps_its_strings(cells):
    indented = "\n# note\n    a = '''x\n    y'''\n    !echo z\n    a\n"
    assert cells(indented, "  a = 1\n    b = 2") == (["z", "IndentationError"], [repr("x\n    y")])


def test_a_task_may_be_made_before_the_last_await(cells):
    assert cells("import asyncio\ntask = asyncio.create_task(asyncio.sleep(0, 4))\nawait task") == ([], ["4"])


def test_variables_last_as_long_as_asked(cells):
    look = "import os; os.getenv('A'), os.getenv('B')"
    options = {"lasting_env": {"A": "kept"}, "env": {"A": "1", "B": "2"}}
    assert cells((look, options), look) == ([], ["('1', '2')", "('kept', None)"])


def test_reseeding(cells):
    draw = "random.random()"
    _, draws = cells(*["import random; random.seed(1)", draw] * 2, "random.seed(1)", (draw, {"reseed": True}))
    assert draws[0] == draws[1] != draws[2]


def test_a_future_import_holds_for_its_cell(cells):
    assert cells("from __future__ import annotations\ndef f(a: absent): pass\nf(1) or 2") == ([], ["2"])
