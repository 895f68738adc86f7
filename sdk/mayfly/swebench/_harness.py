"""All that is taken from the `swebench` package, whose versions 4 and 5 differ.

Version 4 makes a task's script from tables of the repositories that it knows. Version 5 has no such tables,
and needs rows that bring their own script.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import swebench
import unidiff
from swebench.harness import constants, grading, reporting

from .._errors import Error
from ._files import Row

VERSION: str = swebench.__version__
DIRECTORY, USER = "/testbed", "root"
END_OF_TESTS: str = constants.END_TEST_OUTPUT
NOT_APPLIED: str = constants.APPLY_PATCH_FAIL

_HAS_TABLES = VERSION.startswith("4.")
_LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")


def _spec_from_tables(task: Row) -> Any:
    """The package's make_test_spec also downloads what it would need to build the image."""
    from swebench.harness.test_spec.create_scripts import make_eval_script_list
    from swebench.harness.test_spec.test_spec import TestSpec

    repo, version = task["repo"], task["version"]
    settings = constants.MAP_REPO_VERSION_TO_SPECS.get(repo, {}).get(version)
    if settings is None:
        remedy = "; rows with an eval_script need: pip install 'swebench>=5'" * bool(task.get("eval_script"))
        raise Error(f"swebench {VERSION} does not know version {version!r} of {repo}{remedy}")
    script = make_eval_script_list(
        task, settings, "testbed", DIRECTORY, task["base_commit"], task["test_patch"]
    )
    return TestSpec(
        instance_id=task["instance_id"],
        repo=repo,
        version=version,
        eval_script_list=script,
        repo_script_list=[],
        env_script_list=[],
        arch="x86_64",
        language=constants.MAP_REPO_TO_EXT[repo],
        docker_specs={},
        namespace=None,
        **{key: task[key] for key in _LISTS},
    )


def _spec_from_row(task: Row) -> Any:
    from swebench.harness.log_parsers import PARSER_REGISTRY
    from swebench.harness.utils import make_test_spec

    if not task.get("eval_script"):
        raise Error(f"it has no eval_script, which swebench {VERSION} needs: pip install 'swebench<5'")
    spec = make_test_spec({"image": "", **task})
    if spec.log_parser not in PARSER_REGISTRY:
        raise Error(f"swebench {VERSION} has no log parser {spec.log_parser!r}")
    constants.EvalType(spec.eval_type)
    if any(spec.image_assets.get(key) for key in ("patch", "test_patch")):
        raise Error("its tests need the files in image_assets, which Mayfly does not download")
    return spec


def make_spec(task: Row) -> Any:
    """The package's description of how to test a task. Its `eval_script` runs the tests."""
    try:
        lists = {key: json.loads(task[key]) if isinstance(task[key], str) else task[key] for key in _LISTS}
        if not all(isinstance(names, list) for names in lists.values()) or not any(lists.values()):
            raise Error("FAIL_TO_PASS and PASS_TO_PASS must be lists, and name a test")
        return (_spec_from_tables if _HAS_TABLES else _spec_from_row)(task | lists)
    except KeyError as error:
        raise Error(f"it has no {error}") from error
    except (AttributeError, TypeError, ValueError, unidiff.UnidiffParseError) as error:
        raise Error(f"it cannot be read: {error}") from error


def test_files(task: Row) -> list[str]:
    """The files that the task's script will patch."""
    try:
        files = unidiff.PatchSet(task.get("test_patch") or "")
    except unidiff.UnidiffParseError as error:
        raise Error(f"its test_patch cannot be read: {error}") from error
    names = {name for file in files for name in (file.source_file, file.target_file)}
    return sorted(name[2:] for name in names if name.startswith(("a/", "b/")))


def log_folder(run_id: str, prediction: Row) -> Path:
    model = prediction["model_name_or_path"].replace("/", "__")
    return Path(constants.RUN_EVALUATION_LOG_DIR, run_id, model, prediction["instance_id"])


def report_task(spec: Any, prediction: Row, log: Path) -> Row:
    report: Row = grading.get_eval_report(spec, prediction, str(log), True)[spec.instance_id]
    # Version 4 leaves a skipped test out of both lists, so a patch that skips them all would resolve.
    if fixed := report.get("tests_status", {}).get("FAIL_TO_PASS"):
        passed = set(fixed["success"])
        fixed["failure"] = [name for name in spec.FAIL_TO_PASS if name not in passed]
        report["resolved"] = report["resolved"] and not fixed["failure"]
    return report


def report_run(tasks: Mapping[str, Row], predictions: Mapping[str, Row], run_id: str) -> Path:
    """Adds up the tasks' reports, prints the totals, and gives the file that has them."""
    return Path(reporting.make_run_report(dict(predictions), list(tasks.values()), run_id))
