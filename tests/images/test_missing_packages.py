"""What a job hears when it imports or installs a package, whether the image has that or not."""

import json
import subprocess
from pathlib import Path

import pytest

PYTHON = Path(__file__).resolve().parents[2] / "build/guest/sdk/bin/python3"
HINT = "Mayfly's image 'data' has it"


@pytest.fixture
def pip(tmp_path):
    (tmp_path / "all.txt").write_text(
        "\ufeff# tools\r\n--no-index\r\n-r one.txt\r\nsortedcontainers  # why\r\n"
    )
    (tmp_path / "one.txt").write_text("pytest>=8 \\\n  --hash=sha256:00\nabsent; os_name == 'nt'\n")
    (tmp_path / "more.txt").write_text("pytest\nabsent\n")
    (tmp_path / "loop.txt").write_text("-r loop.txt\n")
    return lambda line: subprocess.run(
        [PYTHON, "-m", "pip", *line.split()], cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("install PyTest", 1),
        ("install pytest>=8,<99 --upgrade sortedcontainers -i unused", 2),
        ("install --upgrade pip", 1),
        ("install -r all.txt", 2),
        ("install -qq pytest", 0),
        ("-q install pytest", 0),
    ],
)
def test_installing_what_is_there_succeeds(pip, line, count):
    done = pip(line)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Requirement already satisfied") == count


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("install pytest absent", "does not have absent.\n"),
        ("install Pillow", f"does not have Pillow. {HINT}"),
        ("install pytest==1.0", "not pytest==1.0"),
        ("install pytest[dev]", "does not have"),
        ("install -r more.txt", "does not have absent"),
        ("install -r nowhere.txt", "cannot read"),
        ("install -r loop.txt", "includes itself"),
        ("install --target lib pytest", "--target"),
        ("install .", "not the name of a package"),
        ("install", "no package"),
        ("list --outdated", "--outdated"),
        ("uninstall pytest", "only the commands"),
    ],
)
def test_anything_else_fails_with_the_cause_and_the_way_to_add_a_package(pip, line, cause):
    done = pip(line)
    assert done.returncode == 1
    assert cause in done.stderr and "mayfly image build" in done.stderr


def test_pip_lists_and_shows_packages(pip):
    assert "sortedcontainers==2.4.0\n" in pip("freeze").stdout
    heading, rule, *rows = pip("list").stdout.splitlines()
    assert (heading, rule) == ("Package          Version", "---------------- -------")
    assert "sortedcontainers 2.4.0" in rows
    assert {"name": "sortedcontainers", "version": "2.4.0"} in json.loads(pip("list --format=json").stdout)
    assert "Version: 2.4.0\n" in pip("show sortedcontainers").stdout
    assert pip("show absent").returncode == 1
    assert pip("--version").stdout.endswith("/site-packages/pip (python 3.13)\n")


@pytest.mark.parametrize(("module", "is_named"), [("scipy.stats", True), ("PIL", True), ("absent", False)])
def test_a_missing_modules_error_names_the_image_that_has_it(run, module, is_named):
    result = run(f"import {module}")
    words = f"No module named '{module.partition('.')[0]}'" + (f". {HINT}." if is_named else "")
    assert result["stderr"].endswith(f"\nModuleNotFoundError: {words}\n")
    assert result["error"]["value"] == words


def test_a_child_python_names_it_too_and_the_exception_itself_is_pythons(run):
    code = """
import subprocess
subprocess.run(["python3", "-c", "import numpy"])
try:
    import numpy
except ImportError as error:
    print(error)"""
    result = run(code)
    assert HINT in result["stderr"] and result["stdout"] == "No module named 'numpy'\n"
