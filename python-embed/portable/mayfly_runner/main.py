"""Warms up, says that it is ready, and serves the host's message. The template is taken during the wait."""

from __future__ import annotations

import builtins
import sys

from . import bare, channel, charts, failure, finish, native, relaunch, script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

_VERSION = b"1"  # MESSAGES_VERSION
_PLAIN_FLAG = "--plain"
_RUN_FIELDS = 5
_PRELUDE = "mayfly_guest.grade.prelude"


def _module(name: str) -> ModuleType:
    """It is looked up first, because an import goes through __import__, which the job may have replaced."""
    return sys.modules.get(name) or __import__(name, fromlist=["_"])


def display(*objects: object, raw: bool = False, **ignored: object) -> None:
    """Add objects to the job's results."""
    _module("mayfly_guest.rich").display(*objects, raw=raw)


def _add_module() -> None:
    module = sys.modules["_mayfly"] = type(sys)("_mayfly")
    functions = (channel.send, channel.receive, channel.is_connected, native.reseed_native, display)
    vars(module).update((function.__name__, function) for function in functions)
    vars(builtins)["display"] = display


def _warm_up(modules: list[str], startup_modules: frozenset[str]) -> bool:
    """Returns whether each job must call mayfly_guest.entropy.reseed_preloaded."""
    _, native.twisters, has_other_generators = _module("mayfly_guest.warm").warm_up(modules)
    if "mayfly_guest.cell" in sys.modules:
        _module(f"{__package__}.cells")
    native.find_libraries()
    finish.allow_quick_end()
    script.preloaded = frozenset(name for name in sys.modules if "." not in name) - startup_modules
    if getattr(sys.modules.get("mayfly_guest.ipython"), "run", None):
        _module(f"{__package__}.heap").settle()
    return bool(has_other_generators)


def _conclude(error: BaseException | None, shows_figures: bool = True) -> int:
    return finish.conclude(0 if error is None else failure.handle(error), shows_figures)


def _serve(message: list[bytes], has_other_generators: bool) -> SystemExit:
    error = None
    try:
        native.reseed_known()
        if has_other_generators:
            _module("mayfly_guest.entropy").reseed_preloaded()
        if message[0] == b"cell":
            message = _module(f"{__package__}.cells").serve(message)
        if message[0] == b"run" and len(message) == _RUN_FIELDS:
            namespace = vars(sys.modules["__main__"])
            return bare.exit_that_runs(script.load(message, namespace), namespace, _conclude)
        _module("mayfly_guest." + message[0].decode().partition(".")[0]).handle(message)
    except BaseException as raised:
        error = raised
    if prelude := sys.modules.get(_PRELUDE):
        prelude.release_programs()
    return SystemExit(_conclude(error, shows_figures=False))


def _wait_for_message() -> list[bytes]:
    """No job is running, so an exception that a signal handler raises during the wait is dropped."""
    while True:
        try:
            return channel.receive()
        except EOFError:
            raise SystemExit from None
        except (MemoryError, OSError):
            raise
        except BaseException:
            continue


def main(arguments: list[str], startup_modules: frozenset[str], writes_bytecode: bool) -> None:
    """`startup_modules` are those that Python loaded by itself. It ends by raising SystemExit."""
    is_restarted = arguments[:1] == [relaunch.RESTART_FLAG]
    is_warm = not is_restarted and arguments[:1] != [_PLAIN_FLAG]
    script.set_arguments(["-c"], ["-c"])
    script.may_restart = not is_restarted
    _add_module()
    sys.meta_path.insert(0, charts.BackendChooser)
    has_other_generators = is_warm and _warm_up(arguments, startup_modules)
    sys.dont_write_bytecode = not writes_bytecode
    finish.freeze()
    script.prepare()
    if prelude := sys.modules.get(_PRELUDE):
        prelude.make_programs()
    if is_restarted:
        raise _serve(relaunch.take_message(arguments[1]), has_other_generators)
    channel.send(b"ready", _VERSION)
    raise _serve(_wait_for_message(), has_other_generators)
