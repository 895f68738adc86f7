"""The review's ratings, and what a model is shown."""

import pytest
from mayfly.langchain import Review, python_tool


@pytest.mark.parametrize(
    ("code", "risk", "rule"),
    [
        ("import math, collections.abc\nfrom numpy import linalg\nprint(math.pi)", "low", None),
        ("import re\nre.compile('a')\nawait thing", "low", None),
        ("import random\nrandom.random()", "low", "B311"),
        ("import socket", "medium", "import"),
        ("import mathematics", "medium", "import"),
        ("from . import sibling", "medium", "import"),
        ("__import__('socket')", "medium", "indirect"),
        ("run = exec", "medium", "indirect"),
        ("().__class__.__base__.__subclasses__()", "medium", "indirect"),
        ("pickle.loads(b'')", "medium", "B301"),
        ("os.system('ls')", "high", "call"),
        ("import os as o\nf = o.system", "high", "call"),
        ("from os import execv as go", "high", "call"),
        ("from os import *\nsystem('ls')", "high", "call"),
        ("import os.path\nos.ｓystem('ls')", "high", "call"),
        ("import subprocess\nsubprocess.run(text, shell=True)  # nosec", "high", "B602"),
        ("!ls", "high", "shell"),
        ("x = '\ud800'", "high", "syntax"),
        ("\0", "high", "syntax"),
        pytest.param("1" + "+1" * 20_000, "high", "syntax", id="deep"),
        pytest.param("x\n" * 60_000, "high", "syntax", id="long"),
    ],
)
def test_ratings(code, risk, rule):
    assessment = Review().assess(code)
    assert assessment.risk == risk
    assert not rule or (risk, rule) in [(finding.risk, finding.rule) for finding in assessment.findings]


def test_a_policy_of_ones_own():
    review = Review(allowed_imports={"os.path", "hashlib"}, blocked_calls={"open"}, ignored_rules={"B324"})
    assert review.assess("from os import path\nimport hashlib\nhashlib.md5()").risk == "low"
    assert review.assess("import os").risk == "medium"
    assert review.assess("from builtins import open as o").risk == "high"
    with pytest.raises(TypeError):
        Review(allowed_imports="math")


def shown(code, **options):
    return python_tool(**options).invoke({"code": code}, {"configurable": {"thread_id": "shown"}})


def test_output_is_plain_and_clipped():
    noisy = "\x1b[31mred\x1b[0m \x1b]0;title\x07\x9b2Jbell\x07\u202e\r\n10%\r100%\n\x1b]never ended"
    assert shown(f"print({noisy!r})") == "red bell\n100%\nnever ended"
    text = shown("print('start', 'x' * 99999); 1 / 0", max_characters=200)
    assert len(text) < 250
    assert text.startswith("start") and "characters left out" in text and text.strip().endswith("by zero")


def test_images_are_content_blocks():
    picture = "type('Picture', (), {{'_repr_png_': lambda self: {!r}}})()".format
    _, image = shown(picture(b"\x89PNG\r\n\x1a\n"))
    assert image == {"type": "image", "base64": "iVBORw0KGgo=", "mime_type": "image/png"}
    assert "image was left out" in shown(picture(b"no picture"))


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="memory"):
        python_tool(memory=1)
    with pytest.raises(ValueError, match="thread_id"):
        python_tool().invoke({"code": "1"})
