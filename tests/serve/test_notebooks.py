"""Cells on an image that has IPython, and the forms of a result that a program can read."""

import base64
import json
import re
import subprocess
from pathlib import Path

import pytest
from e2b_code_interpreter import Sandbox

pytestmark = pytest.mark.usefixtures("data_image")


@pytest.fixture
def notebook(server):
    return Sandbox.create("data")


def printed(sandbox, code, **options):
    execution = sandbox.run_code(code, **options)
    assert execution.error is None, execution.error.traceback
    return "".join(execution.logs.stdout)


def test_the_shell_is_as_new_after_its_rehearsal(notebook):
    first = notebook.run_code("print([n for n in dir() if n[0] != '_'], len(In), Out, repr(_), repr(_i)); 20")
    assert first.logs.stdout == ["['In', 'Out', 'exit', 'get_ipython', 'open', 'quit'] 2 {} '' ''\n"]
    notebook.run_code(" ")
    third = notebook.run_code("_ + Out[1] + 2")
    assert (third.text, third.execution_count, notebook.run_code("Out[3]").text) == ("42", 3, "42")
    assert notebook.files.list(".") == []


def test_jobs_do_not_see_ipython(command):
    code = "import sys; print('IPython' in sys.modules); display([1])"
    done = subprocess.run(
        [command, "run", "--json", "--image=data", "-c", code], input=b"", capture_output=True
    )
    result = json.loads(done.stdout)
    assert (result["stdout"], result["results"]) == ("False\n", [{"text/plain": "[1]"}])


def test_magics_shell_lines_and_help(notebook):
    assert printed(notebook, "\n%%writefile m.txt\n>>> a\n  \n") == "Writing m.txt\n"
    assert notebook.files.read("m.txt") == ">>> a\n  \n"
    assert (
        printed(
            notebook, "name = 'm.txt'\nlines = !cat {name}\n!echo {len(lines)}; exit 3\nprint(_exit_code)"
        )
        == "2\n3\n"
    )
    assert printed(notebook, "%%bash\necho $((6 * 7))") == "42\n"
    assert (
        printed(notebook, "%%capture kept\n!echo a") + notebook.run_code("kept.stdout == 'a\\n'").text
        == "True"
    )
    assert "Return the number of items" in printed(notebook, "len?")
    assert "Wall time" in printed(notebook, "%%time\n1")
    assert notebook.run_code("pwd").text == "/home/user"


@pytest.mark.parametrize("image", ["python", "data"])
@pytest.mark.parametrize("indent", ["", "    "])
@pytest.mark.parametrize(
    "text", [">>> 1\n... 2", "![a](b)\n%pip c\nd?", "    a\n      \n  b", "a\x0c!b\u2028!c"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_strings_contents_are_never_rewritten(server, image, indent, text, ending):
    code = f'{indent}a = """\n{text}\n"""\n{indent}!true\n{indent}b = f"""{{1}}\n{text}"""\n{indent}[a, b]\n'
    lines = server.create(templateID=image).execute("\ufeff" + code.replace("\n", ending))
    assert lines["result"]["json"] == [f"\n{text}\n", f"1\n{text}"]


@pytest.mark.parametrize("image", ["python", "data"])
def test_only_a_semicolon_outside_a_comment_hides_the_value(server, image):
    box = server.create(templateID=image)
    cells = ["1 # a;", "1; # a", "  !echo it\\'s\n  1\n  # a;", "len('#');", "len(';#')"]
    assert [box.value(code) for code in cells] == ["1", None, "1", None, "2"]


def test_await_and_tasks(notebook):
    start = "  import asyncio\n  task = asyncio.create_task(asyncio.sleep(0.02, 4))\n  await asyncio.sleep(0)"
    texts = [
        notebook.run_code(code).text for code in (start, "asyncio.run(asyncio.sleep(0, 8))", "await task")
    ]
    assert texts == [None, "8", "4"]


@pytest.mark.parametrize(
    ("code", "name", "words"),
    [
        ("def f():\n    1 / 0\nf()", "ZeroDivisionError", "Cell In[1], line 2, in f()"),
        ("def (", "SyntaxError", "Cell In[1], line 1"),
        ("%absent", "UsageError", "`%absent` not found"),
        ("exit(3)", "SystemExit", "SystemExit: 3"),
        ("open('s.py', 'w').write('{}[7]')\n%run s.py", "KeyError", "s.py:1"),
        ("raise ExceptionGroup('both', [OSError(1)])", "ExceptionGroup", "OSError: 1"),
        ("bytearray(2**50)", "MemoryError", "bytearray(2**50)"),
    ],
)
def test_an_exception_is_reported_once_and_plainly(notebook, code, name, words):
    execution = notebook.run_code(code)
    assert (execution.error.name, execution.logs.stdout, execution.logs.stderr) == (name, [], [])
    assert words in execution.error.traceback
    assert not any(each in execution.error.traceback for each in ("\x1b", "mayfly_guest", "interactiveshell"))
    assert notebook.run_code("1 + 1").text == "2"


@pytest.mark.parametrize("wait", ["while True: pass", "!sleep 100", "await asyncio.sleep(100)"])
def test_a_limit_stops_the_whole_cell_and_keeps_the_variables(server, wait):
    box = server.create(templateID="data")
    lines = box.execute(f"import asyncio\nx = 1\n{wait}\nx = 2", wall_timeout=0.3)
    assert (lines["error"]["name"], box.value("x")) == ("TimeoutError", "1")


def test_a_forked_child_ends_with_its_own_status(notebook):
    code = "import os, sys\nif not (pid := os.fork()): sys.exit(3)\nos.waitpid(pid, 0)[1] >> 8"
    assert notebook.run_code(code).text == "3"
    pool = "import multiprocessing as m\ndef f(n): return n * 2\nwith m.Pool(1) as p: print(p.map(f, [1]))"
    assert printed(notebook, pool) == "[2]\n"


def test_sandboxes_and_forks_draw_their_own_numbers(notebook):
    draw = "import random, ssl, numpy; [random.random(), numpy.random.rand(), ssl.RAND_bytes(8).hex()]"
    draws = [each.run_code(draw).results[0].json for each in (notebook, Sandbox.create("data"))]
    draws += [copy.run_code(draw).results[0].json for copy in notebook.fork(count=2)]
    assert [len(set(kind)) for kind in zip(*draws, strict=True)] == [4, 4, 4]


def test_another_context_has_ipython_too_whatever_the_folder_holds(notebook):
    notebook.files.write("traitlets.py", "raise OSError")
    assert printed(notebook, "%env A=1", context=notebook.create_code_context()) == "env: A=1\n"


def test_an_image_without_ipython_says_so(server):
    assert "this image has no IPython" in server.create().execute("%time 1")["error"]["value"]


def test_display(notebook):
    results = notebook.run_code(
        "from IPython.display import *\ndisplay(Markdown('*a*'), JSON([1]))\nHTML('b')"
    ).results
    assert [(each.markdown, each.json, each.html, each.is_main_result) for each in results] == [
        ("*a*", None, None, False),
        (None, [1], None, False),
        (None, None, "b", True),
    ]


def test_json_and_data(notebook):
    def result(code):
        return notebook.run_code(f"import numpy as np, pandas as pd\n{code}").results[0]

    assert result("{1: np.arange(2), 'b': (np.nan, 2**70)}").json == {"1": [0, 1], "b": [None, 2**70]}
    table = "pd.DataFrame({'a': [1.5, None], 0: pd.to_datetime(['2020-01-02', None])})"
    assert result(table).data == {"a": [1.5, None], "0": ["2020-01-02T00:00:00", None]}
    for code in ("[object()]", "{1: 0, '1': 0}", "a = []; a.append(a); a", "[np.zeros(10**6)]"):
        assert result(code).formats() == ["text"]
    for code in ("pd.DataFrame(np.zeros((10**6, 2)))", "pd.DataFrame([[1, 2]], columns=['a', 'a'])"):
        assert result(code).formats() == ["text", "html"]


@pytest.mark.parametrize("image", ["python", "data"])
def test_a_number_beyond_json_costs_a_result_only_its_json(server, image):
    box = server.create(templateID=image)
    box.execute("class Own:\n    def _repr_json_(self): return [10**400]")
    for code, start in [("[10**400]", "[1000"), ("[-1e999]", "[-inf]"), ("Own()", "<__main__.Own")]:
        result = box.execute(code)["result"]
        assert result["text"].startswith(start) and "json" not in result


@pytest.mark.parametrize("image", ["python", "data"])
def test_json_that_is_too_deep_is_left_out_with_a_word(server, image):
    box = server.create(templateID=image)
    box.execute("import json\nclass Own:\n    def _repr_json_(self): return json.loads('[' * n + ']' * n)")
    assert "json" in box.execute("n = 499; Own()")["result"]
    lines = box.execute("n = 600; Own()")
    assert lines["result"]["text"].startswith("<__main__.Own") and "json" not in lines["result"]
    assert "application/json was left out: it is nested" in lines["stderr"]["text"]
    lines = box.execute("import _mayfly; _mayfly.send(b'result', b'{', b'main')")
    assert "result" not in lines and "A result was left out" in lines["stderr"]["text"]


def test_only_a_missing_value_is_null(notebook):
    code = "import numpy as np, pandas as pd\npd.DataFrame({'a': [np.inf, -np.inf, np.nan]})"
    assert notebook.run_code(code).results[0].data == {"a": ["inf", "-inf", None]}
    code = "days = np.array(['2020-01-02', 'NaT'], 'M8[D]'); [days, days[0], days[1]]"
    assert notebook.run_code(code).results[0].json == [["2020-01-02", None], "2020-01-02", None]


def test_extras_do_not_take_a_cell_past_its_limit(server):
    lines = server.create(mayfly={"max_output": 1000}).execute("['a' * 600]")
    assert "error" not in lines and "json" not in lines["result"]


def test_a_plot_has_a_chart(notebook):
    code = "%matplotlib inline\nfrom matplotlib.pyplot import *\nbar(['a', 'b'], [3, 4]); savefig('a.png')"
    (result,) = notebook.run_code(code).results
    assert base64.b64decode(result.png).startswith(b"\x89PNG")
    assert [(bar.label, bar.value) for bar in result.chart.elements] == [("a", 3), ("b", 4)]


def test_a_charts_bars_have_their_own_values_and_labels(notebook):
    def chart(code):
        start = "import datetime, pandas as pd; from matplotlib.pyplot import *"
        return notebook.run_code(f"{start}\n{code};").results[0].chart

    for code, bars in [
        ("bar(['a', 'b'], [5, 5])", [("a", 5), ("b", 5)]),
        ("bar(['a'], [7])", [("a", 7)]),
        ("barh(['a', 'b'], [1, 2])", [("a", 1), ("b", 2)]),
        ("bar([2020, 2021], [3, 4])", [("2020", 3), ("2021", 4)]),
        ("bar(range(30), range(30))", [(str(n), n) for n in range(30)]),
        ("bar(range(3), [4, 5, 6]); xticks([0, 2], ['a', 'c'])", [("a", 4), ("1", 5), ("c", 6)]),
        ("hist([1, 1, 3], [0, 2, 4]); xticks([0, 2, 4])", [("1", 2), ("3", 1)]),
        ("bar(['a', 'b'], [1, 2]); bar(['b'], [3], bottom=2)", [("a", 1), ("b", 2), ("b", 3)]),
        ("pd.DataFrame([[1, 2], [1, 3]], ['a', 'b']).plot.bar()", [("a", 1), ("b", 1), ("a", 2), ("b", 3)]),
        ("bar([datetime.date(2020, 1, 2)], [1])", [("2020-01-02T00:00:00+00:00", 1)]),
    ]:
        assert [(bar.label, bar.value) for bar in chart(code).elements] == bars, code
    both = chart("subplot(121); bar(['a'], [2]); xlabel('x'); subplot(122); barh(['b'], [3]); ylabel('y')")
    assert [(each.x_label, each.elements[0].value) for each in both.elements] == [("x", 2), ("y", 3)]


def test_a_chart_is_true_or_absent(notebook):
    def result(code):
        return notebook.run_code(f"from matplotlib.pyplot import *\n{code};").results[0]

    for code in ("axes(projection='3d').plot([1, 2], [3, 4], [5, 6])", "plot([1, 2], [5, 5])"):
        assert result(code).formats() == ["text", "png"]
    assert len(result("plot([1, 2], [5, 6]); axhline(5)").chart.elements) == 1
    upper = result("for each in subplots(2, sharex=True)[1]: each.bar(['a'], [1])").chart.elements[0]
    assert upper.elements[0].label == "a"


def test_a_figure_that_cannot_be_drawn_does_not_hide_the_next(notebook):
    done = notebook.run_code("from matplotlib.pyplot import *\ntitle(r'$\\absent$'); figure(); plot([1]);")
    assert (done.error.name, [bool(each.png) for each in done.results]) == ("ValueError", [True])


def test_pillows_pictures(notebook):
    notebook.run_code("import io; from PIL import Image; image = Image.new('RGB', (3, 2))")
    for code, count in [
        ("image", 1),
        ("image.show();", 1),
        ("image.save('a.jpg')", 1),
        ("image.save(io.BytesIO(), 'PNG')", 0),
        ("for n in range(50): image.save(f'{n}.png')", 16),
    ]:
        sizes = [base64.b64decode(each.png)[16:24] for each in notebook.run_code(code).results]
        assert sizes == [b"\0\0\0\3\0\0\0\2"] * count


def test_the_portable_runner_has_ipython_too(serve, command, tmp_path):
    shipped = Path(command).parents[1] / "share/mayfly/images"
    manifest = (shipped / "data.image").read_text().replace(" ../layers/", f" {shipped.parent}/layers/")
    manifest = re.sub(
        r"mayfly-image \d+", "mayfly-image 3", re.sub(r"(?m)^(runner|preload) .*\n", "", manifest)
    )
    (tmp_path / "images").mkdir()
    (tmp_path / "images/own.image").write_text(
        f"{manifest}runner /usr/bin/python3 -u /.mayfly/runner.py\nrunner-layer portable\n"
    )
    box = serve(environment={"MAYFLY_HOME": str(tmp_path)}).create(templateID="own")
    assert box.value("found = !echo a\nimport gc, sys\ngc.collect(); found, len(In)") == "(['a'], 2)"
    assert (
        box.value("'mayfly_runner' in sys.modules, sys.getrefcount(get_ipython()) > 2**30") == "(True, True)"
    )
    assert box.execute("while True: pass", wall_timeout=0.2)["error"]["name"] == "TimeoutError"
    assert "Cell In[4]" in box.execute("found[1]")["error"]["traceback"]
    assert box.execute("echo $((6 * 7))", language="bash")["stdout"]["text"] == "42\n"
