"""Programs that were written against a release run unchanged on this build.

The programs are the release's own tests of its header, flags, routes and Python package, and its manual's
examples. They run from the release's source, with the present build in place of their own. If one of them
expects a wrong result that has since been corrected, add it to LEFT_OUT with the reason.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

FLAGS = ["run/test_command.py", "run/test_cases.py", "grade/test_verdicts.py", "grade/test_formats.py"]
ROUTES = [
    f"serve/test_{name}.py" for name in ["api", "fusion", "mcp", "e2b_code", "e2b_files", "e2b_lifecycle"]
]
PACKAGE = ["sdk/test_calls.py", "sdk/test_sandbox.py", "sdk/test_rewards.py"]

LEFT_OUT = [
    "tests/serve/test_api.py::test_each_of_mayflys_routes_is_described",  # it reads the release's C source
    "tests/run/test_command.py::test_ctrl_c_raises_keyboard_interrupt",  # it races with Python's own blocking
    "tests/sdk/test_rewards.py::test_our_fault_raises",  # it patches a name that the module merely imported
    "tests/grade/test_formats.py::test_bigcodebench",  # it pays for a test that skips itself
    "tests/serve/test_mcp.py::test_the_rules_of_http",  # it omits the capabilities that MCP requires
    "tests/serve/test_fusion.py::test_endless_loops_give_way",  # it expects the nice value that starved calls
    "tests/serve/test_fusion.py::test_bash_and_other_languages",  # it expects C++ to be refused
    "tests/serve/test_e2b_code.py::test_another_language_is_refused",  # that language is JavaScript
    "tests/serve/test_e2b_files.py::test_what_is_not_supported_says_so",  # among it, terminals and watching
    "tests/serve/test_e2b_files.py::test_directories",  # it expects links to be listed otherwise than by E2B
    "tests/serve/test_e2b_files.py::test_file_errors_and_users",  # it expects refusals that E2B does not make
]

# Each is the release's tests to run, and whose Python package they import.
SUITES = {
    "flags": (FLAGS, "release"),
    "routes": (ROUTES, "release"),
    "package": (PACKAGE, "present"),
    "old package on the new server": (["sdk/test_sandbox.py"], "release"),
    "manual": (["docs/test_manual.py", "-k", "examples"], "release"),
}


def output_of(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout[-20000:]
    return done.stdout


@pytest.mark.parametrize(("arguments", "package"), SUITES.values(), ids=SUITES)
def test_its_own_tests_pass(release, present, tmp_path, arguments, package):
    search_path = f"pythonpath={release / 'tests'} {(ROOT if package == 'present' else release) / 'sdk'}"
    pytest_command = [sys.executable, "-m", "pytest", "-q", "-o", search_path, f"--basetemp={tmp_path}"]
    pytest_command += [f"--deselect={name}" for name in LEFT_OUT]
    environment = os.environ | {"MAYFLY_TEST_BUILD": str(present)}
    printed = output_of(*pytest_command, *arguments, cwd=release / "tests", env=environment)
    assert re.search(r"\d+ passed", printed), printed


def flags_of(command):
    """Every subcommand that the help lists, with each of its flags."""
    names = re.findall(r"^  (\w+) ", output_of(command, "--help"), re.MULTILINE)
    return {
        (name, flag)
        for name in [*names, "image build"]
        for flag in re.findall(r"(?<= )--?[a-z][a-z-]*", output_of(command, *name.split(), "--help"))
    }


def test_no_flag_has_gone(release, command):
    released = flags_of(release / "build/bin/mayfly")
    assert ("serve", "--max-queue") in released
    assert released - flags_of(command) == set()


def exports_of(library):
    symbols = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    return {symbol.partition("@")[0] for symbol in symbols.split()}


def test_no_function_has_gone(release, present):
    released = exports_of(release / "build/lib/libmayfly.so")
    assert "mayfly_run" in released
    assert released - exports_of(present / "lib/libmayfly.so") == set()


@pytest.mark.parametrize("built_with", ["release", "present"])
@pytest.mark.parametrize("program", ["test_jobs", "test_sandboxes"])
def test_c_programs(release, present, tmp_path, program, built_with):
    """Built with the release's header and library, it is an old binary. Either way it runs on the new one."""
    source, build = (release, release / "build") if built_with == "release" else (ROOT, present)
    # The programs borrow a few of the release's helpers, which the library does not export.
    helpers = [release / f"vmm/base/{name}.c" for name in ("buffer", "error", "files")]
    files = [release / f"tests/library/{program}.c", release / "tests/library/support.c", *helpers]
    flags = ["-D_GNU_SOURCE", "-pthread", f"-I{source}/vmm/include", f"-L{build}/lib"]
    output_of("cc", *flags, *files, "-lmayfly", "-lcmocka", "-o", tmp_path / program)

    environment = os.environ | {"LD_LIBRARY_PATH": str(present / "lib")}
    assert str(present / "lib/libmayfly.so.0") in output_of("ldd", tmp_path / program, env=environment)
    assert "PASSED" in output_of(tmp_path / program, cwd=release, env=environment)
