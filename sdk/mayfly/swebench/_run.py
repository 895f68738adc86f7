"""A whole run: chooses the tasks and their images, grades those that are not done, and writes the report."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from .. import images
from .._errors import Error
from .._server import Server, resolve
from . import _files, _harness
from ._files import Row
from ._task import Outcome, Task

OFFICIAL_IMAGE = "swebench/sweb.eval.x86_64.{docker_id}:latest"

# A server keeps the files of every image that it has used open, so it is started anew after this many.
_TASKS_PER_SERVER = 200


def say(text: str) -> None:
    """A patch chose some of the text, and a terminal will show it."""
    print("".join(letter if letter.isprintable() else " " for letter in text), file=sys.stderr, flush=True)


def _image_name(task: Row, pattern: str | None) -> str:
    if pattern is None and task.get("image"):
        return str(task["image"])
    docker_id = task["instance_id"].lower().replace("__", "_1776_")
    try:
        return (pattern or OFFICIAL_IMAGE).format_map(task | {"docker_id": docker_id})
    except (LookupError, ValueError, AttributeError) as error:
        raise Error(f"--image-pattern cannot be filled in from its fields: {error!r}") from error


def _read(flags: argparse.Namespace) -> tuple[dict[str, Row], dict[str, Row]]:
    tasks = _files.read_tasks(flags.tasks)
    is_gold = str(flags.predictions) == "gold"
    predictions = (
        _files.reference_predictions(tasks) if is_gold else _files.read_predictions(flags.predictions)
    )
    if strays := predictions.keys() - tasks.keys():
        say(
            f"Left out {len(strays)} predictions that are for no task in {flags.tasks}, such as {min(strays)}"
        )
    if unknown := set(flags.instance_ids or ()) - tasks.keys():
        raise Error(f"{flags.tasks} has no task {min(unknown)}")
    tasks = {name: tasks[name] for name in flags.instance_ids or tasks}
    predictions = {name: predictions[name] for name in tasks if name in predictions}
    if not predictions:
        raise Error("there is no prediction for any of the tasks")
    return tasks, predictions


def _layers() -> dict[str, list[str]]:
    return {image.name.removesuffix(":latest"): image.layers for image in images.list()}


class _Run:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags
        self.server = resolve(Server(flags=[f"--allow={host}" for host in flags.allow]))
        if self.server.url and flags.pull:
            raise Error("--pull brings images to this machine, but MAYFLY_URL names a server")
        self.layers = {} if self.server.url else _layers()
        self.options = {
            "timeout": flags.timeout,
            "wall_timeout": flags.timeout,
            "memory_mib": flags.memory,
            "disk_mib": flags.disk,
            "keep_test_changes": flags.keep_test_changes,
        }

    def _layers_of(self, task: Task) -> list[str] | None:
        return self.layers.get(task.image.removesuffix(":latest"))

    def fingerprint(self, task: Task) -> str:
        return task.fingerprint([self.options, self.flags.allow, self.server.url, self._layers_of(task)])

    def recall(self, task: Task) -> Outcome | None:
        return task.recall(self.fingerprint(task))

    def _grade(self, task: Task) -> Outcome:
        if not self.server.url and self._layers_of(task) is None:
            if not self.flags.pull:
                return Outcome("error", f"there is no image {task.image}: add --pull, or --image-pattern")
            try:
                images.pull(task.image)
            except Error as error:
                return Outcome("error", str(error))
            self.layers.update(_layers())
        return task.run(self.fingerprint(task), self.options | {"server": self.server})

    def grade(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        for start in range(0, len(tasks), _TASKS_PER_SERVER):
            workers = ThreadPoolExecutor(self.flags.jobs)
            running = {workers.submit(self._grade, task): task for task in tasks[start:][:_TASKS_PER_SERVER]}
            try:
                for done in as_completed(running):
                    yield running[done], done.result()
            finally:
                workers.shutdown(wait=False, cancel_futures=True)
            self.server.close()


def _write_report(
    tasks: dict[str, Row], predictions: dict[str, Row], run_id: str, outcomes: Mapping[str, Outcome]
) -> None:
    path = _harness.report_run(tasks, predictions, run_id)
    report = json.loads(path.read_bytes())
    ordered = sorted(outcomes.items())
    report["errors"] = {name: outcome.cause for name, outcome in ordered if outcome.cause}
    report["warnings"] = {name: outcome.warnings for name, outcome in ordered if outcome.warnings}
    path.write_text(json.dumps(report, indent=4) + "\n")


def evaluate(flags: argparse.Namespace) -> bool:
    """Returns whether every prediction was judged."""
    rows, predictions = _read(flags)
    run = _Run(flags)
    flags.output.mkdir(parents=True, exist_ok=True)
    os.chdir(flags.output)  # the package reads and writes its reports in the working folder
    tasks = []
    for name, prediction in predictions.items():
        try:
            if prediction["model_patch"]:
                tasks.append(
                    Task(rows[name], prediction, flags.run_id, _image_name(rows[name], flags.image_pattern))
                )
        except Error as error:
            raise Error(f"the task {name} cannot be used: {error}") from error

    outcomes = {task.name: outcome for task in tasks if (outcome := run.recall(task))}
    waiting = [task for task in tasks if task.name not in outcomes]
    for task in waiting:
        task.forget()
    empty = len(predictions) - len(tasks)
    say(f"{len(waiting)} to grade, {len(outcomes)} done before, {empty} with an empty patch")
    for task, outcome in run.grade(waiting):
        outcomes[task.name] = outcome
        remarks = "".join(f"; {text}" for text in [outcome.cause, *outcome.warnings] if text)
        say(f"[{len(outcomes)}/{len(tasks)}] {task.name}: {outcome.status}{remarks}")
    _write_report(rows, predictions, flags.run_id, outcomes)
    if unjudged := sum(outcome.status == "error" for outcome in outcomes.values()):
        say(f"{unjudged} of the predictions could not be judged. The same command tries them again.")
    return not unjudged
