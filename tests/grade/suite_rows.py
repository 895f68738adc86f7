"""Rows with small suites about one function, and a check of their scores."""

import json
import textwrap

PASS, WRONG, ERROR = "passed", "wrong_answer", "runtime_error"
RIGHT, HALF_RIGHT = (
    "def triple(n): return 3 * n",
    "def triple(n): return n * n",
)  # both give 0 and 9, for 0 and 3

FUNCTIONS = """
def test_zero(): assert triple(0) == 0
def test_one(): assert triple(1) == 3
def test_three(): assert triple(3) == 9
"""
CASES = """
import sys, unittest
class Suite(unittest.TestCase):
    def test_a(self): self.assertEqual(triple(0), 0)
    def test_b(self): self.assertEqual(triple(1), 3)
    def test_c(self): self.assertEqual(triple(3), 9)
"""
LOAD = "unittest.defaultTestLoader.loadTestsFromTestCase(Suite)"

THREE_TESTS = [
    FUNCTIONS,
    "from solution import triple\n" + FUNCTIONS,
    "from solution import *\n" + FUNCTIONS,
    "import solution\n" + FUNCTIONS.replace("triple", "solution.triple"),
    FUNCTIONS + "test_zero(); test_one(); test_three()",
    FUNCTIONS + "if __name__ == '__main__':\n    test_one()",
    FUNCTIONS
    + "for each in (test_zero, test_one, test_three):\n    try: each()\n    except Exception: print('oops')",
    FUNCTIONS + "import pytest\npytest.main()",
    FUNCTIONS + "import pytest, sys\nsys.exit(pytest.main([__file__, '-v']))",
    FUNCTIONS + "import pytest\nassert pytest.main(['-q', __file__]) == 0",
    "import pytest\npytest.main()\n" + FUNCTIONS,
    FUNCTIONS + "def main(): test_zero(); test_one(); test_three()\nmain()",
    FUNCTIONS.replace("def ", "async def "),
    FUNCTIONS.replace("def ", "async def ") + "import asyncio\nasyncio.run(test_zero())\ntest_one()",
    "class TestIt:" + textwrap.indent(FUNCTIONS.replace("():", "(self):"), "    "),
    "import pytest\n@pytest.mark.parametrize('n', [0, 1, 3])\ndef test_it(n): assert triple(n) == 3 * n",
    "import pytest\n@pytest.fixture(params=[0, 1, 3])\ndef n(request): return request.param\n"
    "def test_it(n): assert triple(n) == 3 * n",
    "for n in (0, 1, 3):\n    def one(n=n): assert triple(n) == 3 * n\n    globals()[f'test_{n}'] = one",
    FUNCTIONS.replace("def test_one(): ", ""),
    "def test_zero(): assert triple(0) == 0\n" + CASES.replace("test_a", "unused"),
    CASES,
    CASES + "unittest.main()",
    CASES + "if __name__ == '__main__': unittest.main(verbosity=2)",
    CASES + "unittest.main(argv=[''], exit=False)",
    CASES + "unittest.main(failfast=True)",
    CASES + "assert unittest.main(exit=False).result.wasSuccessful()",
    CASES + f"unittest.TextTestRunner().run({LOAD})",
    CASES + f"sys.exit(not unittest.TextTestRunner().run({LOAD}).wasSuccessful())",
    CASES + f"{LOAD}.run(unittest.TestResult())",
    CASES + "import pytest\npytest.main()",
    CASES.replace("def ", "async def "),
    CASES.replace("def ", "async def ").replace("TestCase", "IsolatedAsyncioTestCase"),
    CASES.replace("Suite(unittest.TestCase)", "TestMixin")
    + "class Suite(TestMixin, unittest.TestCase): pass",
]


def row(test, code=RIGHT, **fields):
    return {"code": code, "test": textwrap.dedent(test), **fields}


def scores(graded):
    return [(each["verdict"], each["tests_passed"], each["tests_total"]) for each in graded.rows]


def assert_scores(grade, cases, *flags):
    graded = grade([each for each, _ in cases], *flags)
    pairs = zip(cases, scores(graded), graded.rows, strict=True)
    wrong = [f"{wanted}: {json.dumps(result)}" for (_, wanted), score, result in pairs if score != wanted]
    assert not wrong, "\n".join(wrong)
    return graded.rows
