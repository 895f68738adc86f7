"""From an answer's text to a program: reasoning, fences, tags and bare bodies."""

import random

import pytest

PASS, WRONG, ERROR, SYNTAX = "passed", "wrong_answer", "runtime_error", "syntax_error"

PROMPTED = {
    "prompt": "from typing import List\n\ndef scale(x):\n    return 3 * x\n\n"
    'def total(xs: List[int]):\n    """Scaled."""\n',
    "entry_point": "total",
    "test": "def check(candidate):\n    assert candidate([1, 2]) == scale(3)\n",
}
METHOD = {
    "prompt": "from typing import *\n",
    "entry_point": "Solution().total",
    "test": "def check(candidate):\n    assert candidate([1, 2]) == 9\n",
}
SCRIPT = {"test": "result = total([1, 2])\nassert result == 9"}
CALLS = {"fn_name": "total", "tests": [{"input": [[1, 2]], "output": 9}]}
FUNCTION_PROBLEMS = {
    "humaneval": PROMPTED,
    "script": SCRIPT,
    "imports": {"test": "from solution import total\n\ndef test_total():\n    assert total([1, 2]) == 9\n"},
    "module": {"test": "import solution\nassert solution.total([1, 2]) == 9\n"},
    "mbpp": {"test_list": ["assert total([1, 2]) == 9"]},
    "calls": CALLS,
}
STDIN = {"tests": [{"input": "2 5\n", "output": "7\n"}, {"input": "1 0\n", "output": "1\n"}]}

RIGHT, DRAFT = "def total(xs):\n    return 9\n", "def total(xs):\n    return 0\n"
ADD = "a, b = map(int, input().split())\nprint(a + b)\n"


def fences(*codes):
    return "".join(f"It's like this:\n\n```python\n{code.rstrip()}\n```\n" for code in codes)


@pytest.fixture
def answers(expect):
    """answers(problem, [(verdict, answer), ...]) grades with --extract."""

    def grade_answers(problem, cases, key="solution", flags=("--extract",)):
        return expect([(verdict, {**problem, key: answer}) for verdict, answer in cases], *flags)

    return grade_answers


@pytest.mark.parametrize("key", ["completion", "response"])
def test_how_a_fence_is_written(answers, key):
    written = [
        f"```\n{RIGHT}```\n```text\n{DRAFT}```",
        f"Here it is: ```py\n{RIGHT.rstrip()}```",
        f"~~~Python\n{RIGHT}~~~".replace("\n", "\r\n"),
        "1. Code:\n   ```python\n   def total(xs):\n       return 9\n   ```",
        '```python\ndef total(xs):\n    """\n    ```\n    """\n    return 9\n```',
        f'```python title="a.py"\n{RIGHT}```',
        f"````python\n{RIGHT}TEXT = '''\n```\n'''\n````",
        "```python def total(xs): return 9```",
        "So: ```def total(xs): return 9``` does it.",
        f"```python {RIGHT}```",
        f"```python\n{RIGHT}",
        f"```python\n{RIGHT}<|im_end|>\n<|endoftext|>",
        f"```python\n{DRAFT}No, again:\n```python\n{RIGHT}```",
        f"<answer>```python\n{RIGHT}```</answer>",
        f"<answer>```\n{RIGHT.rstrip()}```</answer>\nDone.",
        f"```python\n{RIGHT}```<｜end▁of▁sentence｜>",
        f"```python\n{RIGHT}``` That is all.",
        f"\ufeff```python\n\ufeff{RIGHT}```",
        "```python\n  def total(xs):\n      return 9\n```",
        *(
            f"So:\n```{tag}\n{RIGHT}```"
            for tag in ("text", "{.python}", "{python}", "language-py", "markdown")
        ),
        f"```text\n{RIGHT}```\n```python\ntotal([])\n```\n```text\n9\n```",
        "> ```python\n> def total(xs):\n>\n>     return 9\n> ```\n> Done.",
        "So:\n> > ```\n> > def total(xs):\n> >     return 9\n> > ```",
        fences(RIGHT) + "Not:\n> ```python\n> def total(xs):\n>     return 0\n> ```",
        f"````markdown\n# Mine\n{fences(RIGHT, 'total()')}````\nDone.",
        f"```markdown\n# Mine\n```\n{RIGHT}```\nThat's it.\n```\nDone.",
        f"```md\n{fences(DRAFT)}```bash\nls\n```\n```\n{fences(RIGHT)}",
        f"````\n```python\n{RIGHT}```\n````",
    ]
    answers(PROMPTED, [(PASS, answer) for answer in written], key)


def test_a_fence_that_the_prompt_opened(answers):
    cases = [
        (PASS, f"{RIGHT}```\nThat adds them up."),
        (PASS, f"{RIGHT}```\nUse:\n```python\ntotal()\n```"),
        (PASS, f"{DRAFT}```\nBetter:\n```python\n{RIGHT}```"),
        (PASS, f"{DRAFT}```\n{RIGHT}```"),
        (PASS, "    return 9\n```\n\nThis returns nine."),
        (PASS, "    return 9\n```</answer>"),
        (WRONG, "    return 0\n```\n"),
    ]
    answers(PROMPTED, cases, "completion")
    answers(STDIN, [(PASS, f"{ADD}```\nIt adds."), (PASS, f"Use input() and print():\n```\n{ADD}```")])


@pytest.mark.parametrize("problem", FUNCTION_PROBLEMS)
def test_the_last_fence_that_defines_what_the_test_uses(answers, problem):
    longer = "def total(xs):\n    if not xs:\n        return 0\n    return 9\n"
    cases = [
        (PASS, fences(DRAFT, RIGHT, "total()")),
        (PASS, fences(RIGHT, "result = total(input())\nprint(result)")),
        (PASS, fences(RIGHT, "from mine import total\n\ndef test_total():\n    assert total([]) == 1")),
        (PASS, fences(RIGHT, "def other_total(xs):\n    return 0")),
        (PASS, fences(RIGHT, "def total(xs):", 'def total(xs):\n    """Adds."""\n    ...')),
        (PASS, fences(RIGHT, 'print("""\ndef total(xs): return 0\n""")  # def total(xs): return 0')),
        (PASS, fences(longer, longer.removesuffix("    return 9\n"))),
        (PASS, fences("total = lambda xs: 9", "print(9)") + "```\n9 9\n```"),
        (WRONG, fences(RIGHT, DRAFT)),
        (PASS, fences(longer.replace("return 0", "return 0  # none"), longer.removesuffix("    return 9\n"))),
        (PASS, fences(longer.replace("return 9", "return 9 - 1"), longer)),
        (PASS, fences(longer.replace("return 9", "return 90"), longer)),
        (WRONG, fences(longer.replace("return 9", "return 8 + 1"), longer.replace("return 9", "return 8"))),
        (PASS, fences(DRAFT, "total = lambda xs: 9")),
        (WRONG, fences(RIGHT, "total = lambda xs: 0")),
    ]
    answers(FUNCTION_PROBLEMS[problem], cases)


@pytest.mark.parametrize("problem", [METHOD, CALLS])
def test_a_method_is_taken_with_its_class(answers, problem):
    right = "class Solution:\n    def total(self, xs: List[int]):\n        return 9\n"
    cases = [
        (PASS, fences(right, "print(Solution().total(input()))")),
        (PASS, fences(right, "def total(self, xs):\n    return 0")),
        (PASS, fences(right, "class Solution:\n    def other(self):\n        return 0")),
        (WRONG, fences(right, right.replace("9", "0"))),
    ]
    answers(problem, cases)


def test_a_stdin_task_takes_the_fence_that_reads_input(answers):
    defined = "def main():\n    print(sum(map(int, input().split())))\n"
    own_test = "import io, sys\nsys.stdin = io.StringIO('1 1')\nprint(main())"
    cases = [
        (PASS, fences(ADD, "# input: 2 5\nprint(7)")),
        (PASS, fences(ADD, "a, b = map(int, input().split())")),
        (PASS, fences("print(sum(map(int, open(0).read().split())))", "print(7)")),
        (PASS, fences("import sys\nsys.stdout.write(str(sum(map(int, next(sys.stdin).split()))))", "7")),
        (PASS, fences(defined + "main()", own_test)),
        (PASS, fences(defined, "if __name__ == '__main__':\n    main()")),
        (PASS, fences("def add(a, b):\n    return a + b", ADD.replace("a + b", "add(a, b)"))),
        (WRONG, fences(ADD, ADD.replace("+", "-"))),
    ]
    answers(STDIN, cases)


def test_what_the_answer_needs_is_borrowed_from_its_other_fences(answers):
    uses = "def total(xs):\n    return triple(sum(xs))\n"
    triple = "def triple(x):\n    return 3 * x\n"
    cached = "@functools.lru_cache\ndef triple(x):\n    return FACTOR * x\nprint(input())"
    cases = [
        (PASS, fences(triple, uses)),
        (PASS, fences(uses, triple)),
        (PASS, fences(triple.replace("3", "4"), triple, uses)),
        (PASS, fences("import functools\nFACTOR = 3", cached, "from __future__ import annotations\n" + uses)),
        (PASS, fences("from math import *", "def total(xs):\n    return sqrt(81)")),
        (PASS, fences("from os import path as p, sep", "def total(xs):\n    return len(p.join(sep * 9))")),
        (PASS, fences("import absent\nxs = input()\nn = input()", RIGHT + "for n in []:\n    print(n)")),
        (WRONG, fences(triple, triple.replace("3", "4") + uses)),
        (ERROR, fences(uses)),
    ]
    answers(SCRIPT, cases)
    two = {"test": "assert total([]) == triple(3)"}
    answers(two, [(PASS, fences(triple, RIGHT)), (PASS, fences(triple + DRAFT, RIGHT))])
    answers(PROMPTED, [(PASS, fences("def scale(x):\n    return 0", uses.replace("triple", "scale")))])


def test_a_later_fence_adds_an_import_or_a_constant_unless_it_is_an_example(answers):
    root, uses = "def total(xs):\n    return math.sqrt(SQUARE)", "def total(xs):\n    return triple(sum(xs))"
    helper = "import functools\nfactor = 3\n@functools.lru_cache\ndef triple(x):\n    return factor * x"
    cases = [
        (PASS, fences(root, "import math\nSQUARE = 81")),
        (PASS, fences(root, "import math", "SQUARE = 81  # nine nines")),
        (PASS, fences("import math\nSQUARE = 81", root, "SQUARE = 4")),
        (PASS, fences(uses, "factor = 0\nprint(total([]))", helper)),
        (PASS, fences("def total(xs):\n    return 3 * sum(xs)", "sum = 0", "from mine import total, sum")),
        (PASS, fences(RIGHT, "from mine import *")),
        (ERROR, fences(root, "import math\nSQUARE = 81\nprint(total([]))")),
    ]
    answers(SCRIPT, cases)


def test_a_fence_that_may_be_a_quotation_or_a_shorter_version_is_warned_of(answers):
    short = "def total(xs):\n    if not xs:\n        return 0\n"
    whole = short + "    return 9\n"
    replies = [fences(whole, short), fences(whole, short, "total([])"), fences(whole, short, RIGHT)]
    rows = answers(SCRIPT, [(PASS, reply) for reply in [*replies, fences(whole, whole)]])
    assert ["quotation" in str(row.get("warnings")) for row in rows] == [True, True, False, False]


def test_a_later_fence_corrects_a_helper(answers):
    uses = "def total(xs):\n    return triple(sum(xs))\n"
    right, wrong = "def triple(x):\n    y = 3 * x\n    return y\n", "def triple(x):\n    return x\n"
    cases = [
        (PASS, fences(wrong + uses, right)),
        (PASS, fences(wrong, uses, right, "print(total(input()))")),
        (PASS, fences(wrong + "NINE = triple(3)\n" + RIGHT.replace("9", "NINE"), right)),
        (PASS, fences(wrong + uses, "import math\nN = 3\ndef triple(x):\n    return math.prod([N, x])")),
        (PASS, fences(right + uses, "def triple(x):\n    y = 3 * x  # scales")),
        (PASS, fences(right + uses, "def triple(x):\n    ...\n    return y")),
        (PASS, fences(right + uses, "def triple(x, n):\n    return n * x")),
        (WRONG, fences(right + uses, wrong)),
    ]
    answers(SCRIPT, cases)
    method = (
        "class Solution:\n    def by(self):\n        return 0\n    def total(s, xs):\n        return s.by()"
    )
    nine = "def by(self):\n  return 9"
    inside = "class {}:\n  def by(self):\n    return 9"
    cases = [(PASS, nine), (PASS, inside.format("Solution")), (WRONG, inside.format("Other"))]
    answers(METHOD, [(verdict, fences(method, later)) for verdict, later in cases])
    program = "def add(a, b):\n    return 0\ndef main():\n    print(add(*map(int, input().split())))\nmain()"
    answers(STDIN, [(PASS, fences(program, "def add(a, b):\n    return a + b", "def main():\n    print(7)"))])


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_an_answers_own_test_runner_is_not_called(answers, flags):
    own = "import sys, unittest\nclass T(unittest.TestCase):\n    def test(self): assert total([]) == 0\n"
    calls = ["unittest.main()", "unittest.main(\n  verbosity=2)  # go", "sys.exit(pytest.main([__file__]))"]
    codes = [
        (verdict, code + own + call) for verdict, code in ((PASS, RIGHT), (WRONG, DRAFT)) for call in calls
    ]
    cases = [(verdict, text) for verdict, code in codes for text in (code, fences(code))]
    for problem in (SCRIPT, PROMPTED, CALLS):
        answers(problem, cases, flags=["--extract", *flags])
    answers(STDIN, [(PASS, fences(f"{ADD}import unittest\nif __name__ == '__main__':\n    unittest.main()"))])


ENDS = [
    "<|endoftext|>",
    "<|im_end|>",
    "</s>",
    "<|eot_id|>",
    "<end_of_turn>",
    "<｜end▁of▁sentence｜>",
    "<|end|>",
]


@pytest.mark.parametrize("end", ENDS)
def test_what_follows_an_end_of_text_token_is_no_answer(answers, end):
    befores = ["{}", "{}# done", "```python\n{}", fences("{}"), fences("{}") + "It's O(1), as in C# "]
    afters = [fences("{}"), " <think>No.</think>" + fences("{}"), "\n<|im_start|>assistant\n" + fences("{}")]
    cases = [
        (verdict, before.format(first) + end + after.format(second))
        for verdict, first, second in ((PASS, RIGHT, DRAFT), (WRONG, DRAFT, RIGHT))
        for before in befores
        for after in afters
    ]
    cases += [
        (ERROR, end + fences(RIGHT)),
        (ERROR, f"<think>Hm.{end}</think>{fences(RIGHT)}"),
        (PASS, f"It leaves `{end}` and the {end} token alone.\n{fences(RIGHT)}"),
        (PASS, fences(DRAFT, f"END = '{end}'  # as in a{end}\n{RIGHT}")),
    ]
    answers(SCRIPT, cases)


def test_a_text_that_holds_its_prompt_or_a_tools_turn(answers):
    templates = [
        "<|im_start|>user\n{0}<|im_end|>\n<|im_start|>assistant\n{1}<|im_end|><|endoftext|>{0}",
        "<|endoftext|><|im_start|>system\nIt's #1.<|im_end|>\n<|im_start|>assistant\n{1}",
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>{0}<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n{1}<|eot_id|>",
        "<bos><start_of_turn>user\n{0}<end_of_turn>\n<start_of_turn>model\n{1}",
        "<｜begin▁of▁sentence｜>Help.<｜User｜>{0}<｜Assistant｜>{1}",
        "{0}<tool_call>run</tool_call><|im_end|>\n<|im_start|>user\n{0}<|im_end|>\n<|im_start|>assistant\n{1}",
    ]
    pairs = [(PASS, DRAFT, RIGHT), (PASS, DRAFT, fences(RIGHT)), (WRONG, RIGHT, DRAFT)]
    answers(
        SCRIPT, [(verdict, t.format(fences(asked), own)) for t in templates for verdict, asked, own in pairs]
    )


def test_reasoning_on_a_channel_or_between_tokens(answers):
    analysis, final = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
    templates = [
        analysis + "{0}" + final + "{1}<|return|>{0}",
        "<|start|>assistant" + analysis + "{0}" + final + "{1}" + final + "{0}",
        "{0}" + final + "{1}",
        "analysisWe need nine.\n{0}assistantfinal{1}",
        "<|begin_of_thought|>{0}<|end_of_thought|>\n<|begin_of_solution|>\n{1}<|end_of_solution|>",
    ]
    pairs = [(PASS, DRAFT, RIGHT), (PASS, DRAFT, fences(RIGHT)), (WRONG, RIGHT, DRAFT)]
    answers(
        SCRIPT, [(verdict, t.format(fences(draft), own)) for t in templates for verdict, draft, own in pairs]
    )
    answers(SCRIPT, [(PASS, "analysisResult = 1\n" + RIGHT)])


@pytest.mark.parametrize("key", ["completion", "solution"])
def test_reasoning_is_dropped(answers, key):
    cases = [
        (PASS, f"<think>\n{fences(DRAFT)}</think>\n{RIGHT}"),
        (PASS, f"{fences(DRAFT)}No, that's off.</think>Here's mine:\n{fences(RIGHT)}"),
        (PASS, f"<think>Start with ```python\nI will.\n</think>\n{fences(RIGHT)}"),
        (PASS, f'Docstrings open with """.\n</think>\n```python\n"""Adds."""\n{RIGHT}```'),
        (PASS, f"<think># Plan: it's 9</think>{RIGHT}"),
        (PASS, f"<think>a</think>{fences(DRAFT)}<think>b</think>{RIGHT}"),
        (PASS, f"[THINK]{fences(DRAFT)}[/THINK]{RIGHT}"),
        (PASS, "<think>Nine.</think>\n    return 9"),
        (PASS, f"<think>a</think>{fences(RIGHT)}<think>Or:\n{fences(DRAFT)}"),
        (WRONG, f"<think>\n{fences(RIGHT)}</think>\n{DRAFT}"),
        (SYNTAX, f"{fences(RIGHT)}</think>\nI give up."),
    ]
    answers(PROMPTED, cases, key)


def test_unfinished_reasoning_passes_no_test(answers):
    unfinished = [
        "<think>",
        f"\n<think>\n{fences(RIGHT, 'print()')}",
        f"<think>Then `</think>`.\n{fences(RIGHT)}",
        f"<|channel|>analysis<|message|>{fences(RIGHT)}",
        f"<|start|>assistant<|channel|>analysis<|message|>{fences(RIGHT)}<|end|><|start|>assistant",
        f"analysisWe need nine.\n{fences(RIGHT)}",
    ]
    silent = {"tests": [{"input": "", "output": ""}] * 2}
    returns_none = {**PROMPTED, "test": "def check(candidate):\n    assert not candidate([])"}
    suite = {"test": "def test_free(): pass\ndef test_total(): assert total([])"}
    for problem in (silent, returns_none, SCRIPT, suite, {"test_list": ["assert True", "assert total([])"]}):
        for row in answers(problem, [(ERROR, answer) for answer in unfinished], "completion"):
            assert (row["tests_passed"], row["reward"]) == (0, 0)
            assert "reasoning never ends" in row["result"]


@pytest.mark.parametrize("tag", ["<think>", "</think>", "</answer>", "[DONE]", "<|im_end|>"])
def test_a_tag_in_a_string_or_a_comment_is_code(answers, tag):
    codes = [f"TAG = '{tag}'", f'TAG = r"it\'s {tag}"[5:]', f'TAG = """\n{tag}\n""".strip()  # {tag}']
    wrappings = ["{}", fences("{}") + f"It finds `{tag}`.", "<think>Easy.</think>\n" + fences("{}")]
    cases = [(PASS, wrapping.format(code)) for code in codes for wrapping in wrappings]
    answers({"test": f"assert TAG == {tag!r}"}, cases)


def test_code_between_other_marks(answers):
    cases = [
        f"[BEGIN]\n{RIGHT}[DONE]\n[BEGIN]\n{DRAFT}[DONE]",
        f"{RIGHT}[DONE]\nYou are an expert.",
        f"Sure. <answer>\n{RIGHT}</answer>",
        f"[PYTHON]\n{RIGHT}[/PYTHON]",
        f"{RIGHT.rstrip()}<|endoftext|>{DRAFT}",
        f"{RIGHT}</s>",
        f" {RIGHT}",
        'def total(xs):\n    """Use\n    ~~~\n    ```python\n    total([])\n    ```\n    """\n    return 9',
        "DONE = code = 0\ndef total(xs):\n    return [9][DONE] + (DONE<code>DONE)",
    ]
    answers(SCRIPT, [(PASS, answer) for answer in cases])


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_a_bare_body_is_joined_to_its_prompt(answers, flags):
    bodies = [
        (PASS, "    return scale(sum(xs))\n"),
        (PASS, "\treturn 9"),
        (PASS, "return 9"),
        (PASS, "n = sum(xs)\nif n:\n    return scale(n)"),
        (PASS, "n = sum(xs)\n    return scale(n)"),
        (PASS, "if not xs:\n        return 0\n    return 9"),
        (PASS, "def nine():\n    return 9\nreturn nine()"),
        (PASS, "return len('''12345\n789''')"),
        (PASS, "    return nine()\n\ndef nine():\n    return 9"),
        (WRONG, "    return 0"),
    ]
    answers(PROMPTED, bodies, flags=flags)
    fenced = [(verdict, fences(body, "print(total(input()))")) for verdict, body in bodies]
    answers(PROMPTED, fenced, "completion", ["--extract", *flags])
    signature_only = {**PROMPTED, "prompt": "def scale(x): return 3 * x\ndef total(xs):"}
    answers(signature_only, [*bodies, (PASS, RIGHT)], flags=["--extract", *flags])


def test_a_body_is_not_joined_to_a_prompts_helper(answers):
    problem = {**METHOD, "prompt": "def helper():\n    x = 1\n"}
    answers(
        problem, [(SYNTAX, "    return 9\nclass Solution:\n    total = lambda s, xs: helper()")], flags=[]
    )


def test_without_extract_a_completion_is_appended_as_it_is(answers):
    cases = [
        (SYNTAX, "return 9"),
        (SYNTAX, fences(RIGHT)),
        (SYNTAX, f"<think></think>{RIGHT}"),
        (PASS, RIGHT),
    ]
    answers(PROMPTED, cases, "completion", [])


@pytest.mark.parametrize("flags", [[], ["--extract"]])
def test_a_completion_may_go_on_from_the_middle_of_a_function(answers, flags):
    for ending, completion in (
        ("    return", " 9"),
        ("    if xs:\n", "        return 9"),
        ("    ", "return 9"),
    ):
        answers(
            {**PROMPTED, "prompt": PROMPTED["prompt"] + ending}, [(PASS, completion)], "completion", flags
        )


def test_a_bom_before_code_changes_nothing(answers):
    answers(STDIN, [(PASS, "\ufeff" + ADD)], "code", [])
    answers(SCRIPT, [(PASS, "\ufeff" + RIGHT), (WRONG, "\ufeff" + DRAFT)], "code", [])
    marked = {**PROMPTED, "prompt": "\ufeff" + PROMPTED["prompt"]}
    answers(marked, [(PASS, "\ufeff    return 9")], "completion", [])


@pytest.mark.parametrize("flags", [[], ["--extract"]])
def test_a_completion_whose_problem_has_no_prompt(answers, flags):
    problem = {"entry_point": "total", "test": "def check(candidate):\n    assert candidate([1, 2]) == 9\n"}
    rows = answers(problem, [("invalid", "    return 9"), (PASS, RIGHT), (WRONG, DRAFT)], "completion", flags)
    assert '"prompt"' in rows[0]["failure"]["message"]
    assert rows[0]["reward"] == 0
    answers(problem, [(SYNTAX, "    return 9")], "solution", flags)
    answers(SCRIPT, [(SYNTAX, "    return 9")], "completion", flags)


def test_no_text_makes_a_whole_answer_invalid(grade):
    generator = random.Random(12)
    pieces = ["```", "```python", "~~~", "\n", "\n", "    ", "<think>", "</think>", "<answer>", "[DONE]", "'"]
    pieces += ['"""', "(", "\\", "#", "@", "\0", "\ud800", "\ufeff", "return 9", "def total(xs):", "import "]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(25))) for _ in range(60)]
    graded = grade([{**problem, "solution": texts} for problem in (PROMPTED, METHOD, STDIN)], "--extract")
    assert (graded.status, len(graded.rows)) == (0, 3 * len(texts))


def test_an_answer_of_many_small_parts_is_read_in_one_pass(answers):
    """Each of these would take hours if its parts were compared with one another."""
    count = 200_000
    parts = ["<think>a</think>", "\\'", '\\"""', "<|", "` ``", "```python\nx = (\n```\n", "[]"]
    parts += ["<|assistant|> ", "# a<e ", "```md\n```\n", "```python\ndef f(): return 1\n```\n"]
    texts = [part * count + "\n" + fences(RIGHT) for part in parts]
    texts.append(fences(*(f"def f{n}(): return f{n + 1}()" for n in range(count)), RIGHT))
    answers(SCRIPT, [(PASS, text) for text in texts])
