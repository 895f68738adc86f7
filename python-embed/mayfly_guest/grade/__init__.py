"""The guest's side of `mayfly grade`.

The host sends one message, whose name picks a handler and whose other fields are its arguments. A VM serves
one such message and is then reset, so handlers change whatever they like. This package is imported before
the VM's snapshot is taken, so whatever it builds at import costs a job nothing.

Once a sample's code has run, it can send anything that this package can. grader/judges/guest.h says which
replies the host believes for that reason.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

from . import asserts, backports, contest, evalplus, jury, modules, stub
from .replies import fail

_HANDLERS: dict[bytes, Callable[..., None]] = {
    b"grade.compile": contest.compile_ahead,
    b"grade.stdin": contest.run_program,
    b"grade.stdin_file": contest.run_on_file,
    b"grade.converse": contest.run_on_streams,
    b"grade.call": contest.run_call,
    b"grade.check": jury.run_checker,
    b"grade.try_checker": jury.try_checker,
    b"grade.interact": jury.run_interactor,
    b"grade.prepare": asserts.prepare,
    b"grade.test": asserts.run,
    b"grade.serve": asserts.serve,
    b"grade.judge": asserts.judge,
    b"grade.modules": modules.send_names,
    b"grade.stub": stub.write,
    b"grade.plus_call": evalplus.run_call,
    b"grade.plus_judge": evalplus.judge,
}


def warm() -> None:
    """mayfly_guest.warm calls this."""
    asserts.warm()


def handle(fields: list[bytes]) -> None:
    """Every handler ends the process, except those that run a program, which ends as any script does."""
    if sys.version_info >= (3, 14):
        backports.prefer_fork()
    try:
        _HANDLERS[fields[0]](*fields[1:])
    except SystemExit as error:
        if fields[0] in (b"grade.stdin", b"grade.stdin_file", b"grade.converse"):
            raise
        fail(error)
    except BaseException as error:
        fail(error)
