"""Grading a patch to a real repository."""

import difflib
import shlex
from collections.abc import Iterator
from pathlib import Path

from ..debian import IMAGE, prepare, time_script
from ..figure import Figure
from ..grader import running_grader
from ..harness import Harness, expect, on_cores

# Of SWE-bench Lite's SymPy tasks, more run this file of tests than any other.
MODULE, TESTS = "sympy/printing/latex.py", "sympy/printing/tests/test_latex.py"
# SymPy's own runner, called as SWE-bench's script calls it through bin/test, which the wheel lacks.
RUNNER = f"from sympy.testing.runtests import test; exit(not test('{TESTS}', verbose=True, colors=False))"
COMMAND = shlex.join(["python3", "-c", RUNNER])
NEW_FUNCTION = '''

def latex_boxed(expr, **settings):
    """Return the LaTeX of an expression in a frame. This is answer {number}."""
    return r"\\boxed{{%s}}" % latex(expr, **settings)
'''
NEW_TEST = """

def test_boxed_{number}():
    from sympy.printing.latex import latex_boxed
    assert latex_boxed(x**2) == r"\\boxed{{x^{{2}}}}"
"""


def appending_diff(repository: Path, name: str, text: str) -> str:
    """Return the diff that adds text to the end of a file."""
    before = (repository / name).read_text()
    versions = before.splitlines(keepends=True), (before + text).splitlines(keepends=True)
    return "".join(difflib.unified_diff(*versions, f"a/{name}", f"b/{name}"))


def patch(harness: Harness) -> Iterator[Figure]:
    """A patch to SymPy, from request to verdict, beside its tests alone on the host."""
    debian = prepare(harness)
    repository = debian.root / "testbed"
    first: list[float] = []
    later: list[float] = []
    alone = []
    with on_cores(1), running_grader(harness, ["--image", IMAGE]) as time_row:
        time_row(
            {"directory": "/testbed", "patch": "", "command": "python3 -c 'import sympy'", "keep_log": True}
        )
        for turn in range(harness.count(3)):
            test_patch = appending_diff(repository, TESTS, NEW_TEST.format(number=turn))
            task = {"directory": "/testbed", "test_patch": test_patch, "command": COMMAND}
            for number, samples in enumerate((first, later)):
                answer = appending_diff(repository, MODULE, NEW_FUNCTION.format(number=number))
                samples.append(time_row(task | {"patch": answer}))
            setup = f"cp -a /testbed .; cd testbed; git apply <<<{shlex.quote(answer + test_patch)}"
            elapsed_ms, output = time_script(debian.on_host, COMMAND, setup)
            expect(any(line.startswith(f"test_boxed_{turn} ok") for line in output), True, "the new test")
            alone.append(elapsed_ms)
    baseline = "its tests alone on the host"
    yield Figure("patch", "A SymPy patch, from request to verdict", "ms", later, baseline, alone, 1.15)
    title = "A task's first pass, which also runs the tests with no patch"
    yield Figure("patch-first", title, "ms", first, baseline, alone)
