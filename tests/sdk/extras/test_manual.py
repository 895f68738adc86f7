"""The Python examples in the manual run."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("page", "output"),
    [
        ("python.md", ["42", "300", "passed", "2"]),
        ("agents.md", []),
        ("rewards.md", ["0.5", "[1.0,", "0.0]"]),
    ],
)
def test_examples(page, output, capsys):
    text = (Path(__file__).parents[3] / "docs" / page).read_text()
    examples = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
    assert capsys.readouterr().out.split() == output
