"""Rich results. The tests of figures need the data image, and are skipped without it."""

import base64
import subprocess

import pytest

PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\n"


def test_each_representation_is_given(run):
    code = """
class Thing:
    def __repr__(self): return 'thing'
    def _repr_mimebundle_(self, include, exclude): return {'text/markdown': '*a*'}, {}
    def _repr_markdown_(self): return 'overridden'
    def _repr_html_(self): return '<b>é</b>'
    def _repr_png_(self): return b'\\x89PNG', {'width': 1}
    def _repr_json_(self): return {'big': 10**30, 'nan': float('nan')}
    def _repr_latex_(self): return None
    def _repr_svg_(self): raise OSError('broken')
display(Thing(), Thing)
"""
    result = run(code)
    assert result["results"] == [
        {
            "text/markdown": "*a*",
            "text/html": "<b>é</b>",
            "image/png": "iVBORw==",
            "application/json": {"big": 10**30, "nan": None},
            "text/plain": "thing",
        },
        {"text/plain": "<class '__main__.Thing'>"},
    ]
    assert "broken" in result["stderr"]


def test_results_outlast_a_timeout(run):
    result = run("display(1)\nwhile True: pass", "--timeout", 0.3)
    assert (result["status"], result["results"]) == ("timeout", [{"text/plain": "1"}])


def test_a_forked_child_prints_instead(run):
    result = run("import os\nif os.fork(): os.wait()\nelse: display('a')")
    assert (result["stdout"], result["results"]) == ("'a'\n", [])


def test_malformed_results_are_dropped(run):
    code = r"""
import _mayfly
for text in b'', b'[]', b'{"a":', b'{"a":NaN}', b'{"a":"\xff"}', b'{"a":' + b'[' * 9999 + b']' * 9999 + b'}':
    _mayfly.send(b'result', text, b'display')
_mayfly.send(b'result')
_mayfly.send(b'result', br'{"a": "\ud800 \\ud800 \ud83d\ude00 \udc00\u0000"}', b'display')
"""
    assert run(code)["results"] == [{"a": "\ud800 \\ud800 \U0001f600 \udc00\0"}]


def test_results_that_go_unseen_are_mentioned(mayfly):
    assert b"2 rich results not shown" in mayfly("run", "-c", "display(1, 2)").stderr


@pytest.fixture(scope="module")
def run_data(command, run):
    if (
        subprocess.run([command, "run", "--image=data", "-c", ""], input=b"", capture_output=True).returncode
        == 2
    ):
        pytest.skip("the data image is not built")
    return lambda code, *flags: run(code, "--image=data", *flags)


@pytest.mark.parametrize(
    ("code", "count"),
    [
        (PLOT, 1),
        (PLOT + "plt.show()", 1),
        (PLOT + "plt.show(); plt.show()", 1),
        (PLOT + "plt.savefig('a.png'); plt.show()", 1),
        (PLOT + "plt.gcf().show()", 1),
        (PLOT + "display(plt.gcf()); plt.show()", 1),
        (PLOT + "1 / 0", 1),
        ("import matplotlib; matplotlib.use('Agg')\n" + PLOT + "plt.show()", 1),
        ("import pandas; pandas.Series([1, 2]).plot()", 1),
        (PLOT + "plt.show(); plt.plot([3])", 2),
        (PLOT + "plt.figure(); plt.plot([3])", 2),
        (PLOT + "plt.close()", 0),
        ("import matplotlib.pyplot as plt; plt.figure()", 0),
        (
            f"import os; exit(os.spawnlp(os.P_WAIT, 'python3', 'python3', '-c', {PLOT + 'plt.show()'!r}))",
            0,
        ),
    ],
)
def test_each_figure_gives_one_picture(run_data, code, count):
    result = run_data(code)
    assert result["status"] == ("error" if "1 / 0" in code else "ok"), result
    assert [base64.b64decode(item["image/png"])[:4] for item in result["results"]] == [b"\x89PNG"] * count


def test_a_data_frame_is_a_table(run_data):
    (result,) = run_data("import pandas; display(pandas.DataFrame({'a': [1]}))")["results"]
    assert "<table" in result["text/html"]


def test_numpy_is_reseeded(run_data):
    code = "import numpy; print(numpy.random.rand(), numpy.random.default_rng().random())"
    first, second, seeded, again = (
        run_data(code, *flags)["stdout"].split() for flags in [[]] * 2 + [["--seed=1"]] * 2
    )
    assert len({*first, *second}) == 4
    assert seeded == again
