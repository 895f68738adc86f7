"""The manual's `console` and `python` examples run, and its links lead somewhere.

In a console example, the lines after a command are its output, in which `...` stands for anything. The Python
package's own pages need its extras, so tests/sdk/extras runs theirs.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from serve.harness import Server

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "NOTICE.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language, pages):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [pytest.param(text, id=page.name) for page in pages for text in pattern.findall(page.read_text())]


@pytest.fixture(scope="module")
def server(command, tmp_path_factory):
    started = Server(command, tmp_path_factory.mktemp("server"), key=None)
    yield started
    started.close()


@pytest.fixture
def run_example(command, server, tmp_path):
    environment = os.environ | {
        "PATH": f"{Path(command).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "sdk"),
        "E2B_API_URL": server.url,
        "E2B_SANDBOX_URL": server.url,
        "E2B_DOMAIN": "mayfly.invalid",
        "no_proxy": "*",
        "E2B_API_KEY": "e2b_0123",
    }

    def run(*words):
        return subprocess.run(words, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)

    return run


@pytest.mark.parametrize("example", examples("console", PAGES))
def test_console_examples(example, run_example, server):
    for step in re.split(r"^\$ ", example, flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        done = run_example("bash", "-c", line.replace("http://127.0.0.1:7410", server.url))
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), (line, done.stdout, done.stderr)
        assert shown or done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", ["42"]),
        ("docs/sandboxes.md", ["2"] * 8),
        ("docs/ports.md", ["<h1>Hello</h1>"]),
        ("docs/templates.md", ["1", "hello"]),
    ],
    ids=["README", "sandboxes", "ports", "templates"],
)
def test_python_examples(page, printed, run_example):
    (example,) = examples("python", [ROOT / page])
    done = run_example(sys.executable, "-c", *example.values)
    assert done.stdout.split() == printed, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/(.*?)\)", (ROOT / "README.md").read_text().partition("## Manual")[2])
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))
