"""Executes the runner afresh, in the same process, which keeps the message channel."""

from __future__ import annotations

import marshal
import os
import sys

from mayfly_guest.versions import open_nameless_file

RESTART_FLAG = "--restarted"
_FIXED_FLAG = "--fixed-hashes"  # the variable below is the runner's own doing
_HASH_SEED = b"PYTHONHASHSEED"
# An image may not set these. One would take the assertions out of graded tests. The other ignores an exit.
_IGNORED = (b"PYTHONOPTIMIZE", b"PYTHONINSPECT")
# A template would draw it once for all its jobs, so an image that sets this is like one that sets no seed.
_RANDOM_SEED = _HASH_SEED + b"=random"
_COMMAND = [sys.executable, "-u", sys.argv[0]]

_added_seed = False


def _execute(arguments: list[str], settings: bytes) -> None:
    """Python's start-up changes the environment, so the new one starts from what this one was given."""
    with open("/proc/self/environ", "rb") as file:
        first = file.read().split(b"\0")
    dropped = (*_IGNORED, _HASH_SEED) if _added_seed else _IGNORED
    first = [each for each in first if each.partition(b"=")[0] not in dropped and each != _RANDOM_SEED]
    pairs = (each.partition(b"=") for each in first + settings.split(b"\0"))
    environment = {name: value for name, _, value in pairs if name}
    if _HASH_SEED not in environment:
        environment[_HASH_SEED] = b"0"
        arguments = [_FIXED_FLAG, *arguments]
    os.execve(_COMMAND[0], _COMMAND + arguments, environment)


def with_fixed_hashes(arguments: list[str]) -> list[str]:
    """Returns the host's arguments, in an interpreter whose order of sets is the same in every template."""
    global _added_seed
    if arguments[:1] == [_FIXED_FLAG]:
        _added_seed = True
        os.environb.pop(_HASH_SEED, None)
        return arguments[1:]
    has_ignored = os.environb.get(_HASH_SEED) == b"random" or any(name in os.environb for name in _IGNORED)
    if (has_ignored and arguments[:1] != [RESTART_FLAG]) or _HASH_SEED not in os.environb:
        _execute(arguments, b"")
    return arguments


def restart(message: list[bytes], settings: bytes) -> None:
    """Hands a message on to a new runner that has these NUL-terminated variables too. It does not return."""
    with open(open_nameless_file("message"), "w+b") as file:
        marshal.dump(message, file)
        file.flush()
        os.set_inheritable(file.fileno(), True)
        _execute([RESTART_FLAG, str(file.fileno())], settings)


def take_message(argument: str) -> list[bytes]:
    """In the new runner, returns the message, given the argument that follows RESTART_FLAG."""
    with open(int(argument), "rb") as file:
        file.seek(0)
        message: list[bytes] = marshal.load(file)
    return message
