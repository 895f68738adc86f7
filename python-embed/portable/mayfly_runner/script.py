"""Sets the scene for a program, as `python3 -c` or `python3 FILE` does, and compiles it."""

from __future__ import annotations

import os
import sys

from mayfly_guest.versions import remember_command

from . import relaunch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_HAS_FIRST_PATH = not getattr(sys.flags, "safe_path", False)
_LOADERS = sys.modules["_frozen_importlib_external"]

preloaded: frozenset[str] = frozenset()  # the top-level modules that python3 would not have loaded yet
may_restart = True
_first_main = sys.modules["__main__"]  # the runner is still running in it


def prepare() -> None:
    """Call it after the freeze, since the collector never looks at what a frozen module holds."""
    module = sys.modules["__main__"] = type(sys)("__main__")
    if "__mp_main__" in sys.modules:  # multiprocessing's other name for it
        sys.modules["__mp_main__"] = module
    namespace = vars(module)
    namespace["__loader__"] = sys.modules["_frozen_importlib"].BuiltinImporter
    namespace.update((name, value) for name, value in vars(_first_main).items() if name == "__annotations__")
    namespace["__builtins__"] = sys.modules["builtins"]
    if _HAS_FIRST_PATH:
        sys.path.insert(0, "")


def set_arguments(arguments: list[str], original: list[str]) -> None:
    sys.argv[:] = arguments
    if sys.version_info >= (3, 10):
        sys.orig_argv[1:] = original


def _has_shadow(folder: str) -> bool:
    """Says whether a file in the folder has the name of a preloaded module."""
    try:
        names = os.listdir(folder) if preloaded and _HAS_FIRST_PATH else []
    except OSError:
        return False
    return any(
        name.endswith((".py", ".pyc", ".so")) or os.path.exists(f"{folder}/{name}/__init__.py")
        for name in names
        if name.partition(".")[0] in preloaded
    )


def _compile_command(code: bytes, arguments: list[str]) -> CodeType:
    if b"\0" in code:
        raise SyntaxError("source code cannot contain null bytes")
    source = code.decode()
    set_arguments(["-c", *arguments], ["-c", source, *arguments])
    source += "\n"
    if sys.version_info >= (3, 14) and source.lstrip("\n")[:1] in (" ", "\t"):
        source = __import__("textwrap").dedent(source)
    compiled = compile(source, "<string>", "exec", dont_inherit=True)
    remember_command(compiled, source)
    return compiled


def _check_encoding(code: bytes, path: str) -> None:
    """compile lets such bytes pass in a comment, and python3 does not."""
    try:
        code.decode()
    except UnicodeDecodeError as error:
        if not any(line.lstrip()[:1] == b"#" and b"coding" in line for line in code.split(b"\n", 2)[:2]):
            line = code.count(b"\n", 0, error.start) + 1
            raise SyntaxError(
                f"Non-UTF-8 code starting with '\\x{code[error.start]:02x}' in file {path} on line {line}, "
                "but no encoding declared; see https://peps.python.org/pep-0263/ for details"
            ) from None


def _compile_file(code: bytes, name: str, arguments: list[str], namespace: dict[str, Any]) -> CodeType:
    path = os.path.join(os.getcwd(), name) if sys.version_info >= (3, 9) else name
    set_arguments([name, *arguments], [name, *arguments])
    namespace.update(__loader__=_LOADERS.SourceFileLoader("__main__", path), __file__=path, __cached__=None)
    _check_encoding(code, path)
    return compile(code, path, "exec", dont_inherit=True)


def _save(code: bytes, name: str) -> str:
    """Returns the script's folder."""
    if os.path.dirname(name):
        os.makedirs(os.path.dirname(name), exist_ok=True)
    with open(name, "wb") as file:
        file.write(code)
    return os.path.dirname(os.path.realpath(name)) if "/" in name else os.getcwd()


def load(message: list[bytes], namespace: dict[str, Any]) -> CodeType:
    """Takes the message "run". A job that cannot use the warm interpreter gets a new one."""
    _, code, filename, words, settings = message
    name, arguments = os.fsdecode(filename), os.fsdecode(words).split("\0")[:-1]
    is_stale = bool(settings) and __import__("mayfly_guest.environment").environment.apply(settings)
    folder = _save(code, name) if name else ""
    if may_restart and (is_stale or _has_shadow(folder or ".")):
        relaunch.restart(message, settings)
    if not name:
        return _compile_command(code, arguments)
    if _HAS_FIRST_PATH:
        sys.path[0] = folder
    return _compile_file(code, name, arguments, namespace)
