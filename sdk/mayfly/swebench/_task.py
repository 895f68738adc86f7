"""Grades one prediction as a patch row whose command is SWE-bench's script, and keeps the harness's files."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from .._calls import grade
from .._errors import Error
from . import _harness
from ._files import Row

_NOTE = "mayfly.json"  # written last, so it shows that the task is done
_REPORT, _LOG, _STORY = "report.json", "test_output.txt", "run_instance.log"


@dataclasses.dataclass(frozen=True)
class Outcome:
    """The harness calls "failed" an error too, but here it is the patch's doing, and "error" never is."""

    status: Literal["resolved", "unresolved", "failed", "error"]
    cause: str = ""
    warnings: Sequence[str] = ()


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace")


class Task:
    def __init__(self, task: Row, prediction: Row, run_id: str, image: str) -> None:
        self.name: str = task["instance_id"]
        self.image = image
        self._prediction = prediction
        self._folder = _harness.log_folder(run_id, prediction)
        self._spec = _harness.make_spec(task)
        self._row = {
            "patch": prediction["model_patch"],
            "command": self._spec.eval_script,
            "directory": _harness.DIRECTORY,
            "run_as": _harness.USER,
            "protect": ["/" + re.sub(r"[*?[\\]", r"\\\g<0>", path) for path in _harness.test_files(task)],
            "keep_log": True,
            "mayfly": {"image": image},
        }

    def fingerprint(self, settings: Any) -> str:
        """Changes with all that could change the task's outcome, which includes the run's `settings`."""
        inputs = [self._row, vars(self._spec), _harness.VERSION, settings]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()

    def recall(self, fingerprint: str) -> Outcome | None:
        """The outcome of an earlier run of just the same."""
        try:
            note = json.loads((self._folder / _NOTE).read_bytes())
            outcome = Outcome(**note["outcome"])
            is_whole = outcome.status == "failed" or (self._folder / _REPORT).exists()
            return outcome if is_whole and note["fingerprint"] == fingerprint else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def forget(self) -> None:
        for name in (_NOTE, _REPORT, _LOG, _STORY):
            (self._folder / name).unlink(missing_ok=True)

    def run(self, fingerprint: str, options: Mapping[str, Any]) -> Outcome:
        """`options` are those of `mayfly.grade`."""
        self._folder.mkdir(parents=True, exist_ok=True)
        _write(self._folder / "patch.diff", self._prediction["model_patch"])
        _write(self._folder / "eval.sh", self._spec.eval_script)
        try:
            outcome = self._conclude(grade([self._row], **options)[0])
        except Error as error:
            outcome = Outcome("error", str(error))
        _write(
            self._folder / _STORY, "".join(f"{line}\n" for line in [*outcome.warnings, outcome.cause] if line)
        )
        if outcome.status != "error":
            note = {"fingerprint": fingerprint, "outcome": dataclasses.asdict(outcome)}
            _write(self._folder / _NOTE, json.dumps(note))
        return outcome

    def _conclude(self, result: Row) -> Outcome:
        verdict, log, warnings = result["verdict"], result.get("log", ""), result.get("warnings", [])
        cause = result.get("failure", {}).get("message", "")
        if verdict in ("invalid", "grader_error"):
            return Outcome("error", cause)
        if verdict == "syntax_error":
            return Outcome("failed", f"{_harness.NOT_APPLIED}: {cause}", warnings)
        _write(self._folder / _LOG, log)
        was_cut_short = verdict == "memory_limit" and _harness.END_OF_TESTS not in log
        if was_cut_short or verdict in ("timeout", "output_limit"):
            return Outcome("failed", cause, warnings)
        try:
            report = _harness.report_task(self._spec, self._prediction, self._folder / _LOG)
        except Exception as error:  # the patch chose the log's text, and must not be able to end the run
            return Outcome("failed", f"the log parser raised {error!r}", warnings)
        _write(self._folder / _REPORT, json.dumps({self.name: report | {"warnings": warnings}}, indent=4))
        return Outcome("resolved" if report["resolved"] else "unresolved", "", warnings)
