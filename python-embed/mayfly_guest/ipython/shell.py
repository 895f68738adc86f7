"""An IPython shell in the runner's own process. It has no Jupyter kernel, no sockets and no threads."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import warnings
from typing import Any

from IPython import version_info
from IPython.core.compilerop import CachingCompiler
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from .. import cell, failure, figures
from . import outputs, pictures, source

_BACKEND = "module://mayfly_guest.matplotlib_backend"


def _print_page(shell: object, data: Any, start: int = 0, screen_lines: int = 0) -> None:
    print(data["text/plain"] if isinstance(data, dict) else data)


class _Compiler(CachingCompiler):  # type: ignore[misc]
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        """IPython's own name needs OpenSSL for a SHA-1, and each sandbox would have to reseed that."""
        return f"<ipython-input-{number}-{hash(transformed_code) & 0xFFFFFFFF:08x}>"


class Shell(InteractiveShell):  # type: ignore[misc]
    """Keeps the exception that IPython would print, for the runner to report."""

    _shown: tuple[BaseException, str] | None = None
    _is_main = False

    @classmethod
    def start(cls) -> Shell:
        """Return the process's shell. IPython's own folder is kept out of the user's home."""
        folder = f"/dev/shm/.ipython-{os.getuid()}"
        os.makedirs(folder, exist_ok=True)
        config = Config()
        config.HistoryManager.enabled = False
        config.PlainTextFormatter.max_seq_length = 0
        main = sys.modules["__main__"]
        try:
            shell: Shell = cls.instance(
                config=config,
                ipython_dir=folder,
                colors="nocolor" if version_info >= (9,) else "NoColor",
                compiler_class=_Compiler,
                displayhook_class=outputs.MainResult,
                display_pub_class=outputs.Displays,
            )
        finally:
            sys.modules["__main__"] = main
        shell.loop_runner = cell.run_on_loop
        shell.set_hook("show_in_pager", _print_page)
        source.protect_strings(shell)
        pictures.install()
        warnings.filterwarnings("ignore", "To exit: use")
        return shell

    def run_for_host(self, code: str) -> None:
        """Run a cell, and raise its exception. The runner makes a new __main__ after it has warmed up."""
        if not self._is_main:
            self._is_main = True
            sys.modules["__main__"] = self.user_module
            if "__mp_main__" in sys.modules:  # multiprocessing's other name for it
                sys.modules["__mp_main__"] = self.user_module
        pictures.shown_in_this_cell.clear()
        self._shown = None
        # IPython would not count a blank cell, and the host does.
        result = self.run_cell(code if code.strip() else "pass", store_history=True)
        error = result.error_before_exec if result.error_in_exec is None else result.error_in_exec
        if self._shown and (error is None or error is self._shown[0]):
            error = self._shown[0]
            failure.remember(*self._shown)
        self._shown = None
        if error is not None:
            raise error

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        """Spare most cells the compilation with which IPython finds out."""
        return ("await" in raw_cell or "async" in raw_cell) and super().should_run_async(raw_cell, **options)

    def _showtraceback(self, etype: object, evalue: BaseException, stb: list[str]) -> None:
        """A cell has one exception, so an earlier one is printed. An interrupt only cancels on its way."""
        if self._shown and self._shown[0] is not evalue and not isinstance(evalue, KeyboardInterrupt):
            print(self._shown[1], end="", file=sys.stderr)
        self._shown = (evalue, self.InteractiveTB.stb2text(stb).rstrip("\n") + "\n")

    def showtraceback(self, exc_tuple: Any = None, *arguments: Any, **options: Any) -> None:
        """Leave to the runner what IPython has no memory to format, or would print instead."""
        error = (exc_tuple or sys.exc_info())[1]
        if error is not None and (isinstance(error, MemoryError) or failure.has_group(error)):
            self._shown = (error, failure.describe(error)[2])
        else:
            super().showtraceback(exc_tuple, *arguments, **options)

    def show_usage_error(self, exc: UsageError) -> None:
        """Serve a magic that is unknown or misused."""
        self._showtraceback(UsageError, exc, [f"UsageError: {exc}"])

    def system(self, cmd: str) -> None:
        """Serve a `!` line. It needs no terminal, and an interrupt ends the cell."""
        command = self.var_expand(cmd, depth=1)
        is_captured = sys.stdout is not sys.__stdout__
        pipe = subprocess.PIPE if is_captured else None
        done = subprocess.run(
            command, shell=True, executable=shutil.which("bash"), stdout=pipe, stderr=pipe, check=False
        )
        if is_captured:
            sys.stdout.write(done.stdout.decode(errors="replace"))
            sys.stderr.write(done.stderr.decode(errors="replace"))
        self.user_ns["_exit_code"] = done.returncode

    def init_display_formatter(self) -> None:
        """Use Mayfly's."""
        self.display_formatter = outputs.Formatter(parent=self)
        self.configurables.append(self.display_formatter)

    def init_user_ns(self) -> None:
        """As in a plain cell, `exit` raises SystemExit."""
        super().init_user_ns()
        self.push({"exit": sys.exit, "quit": sys.exit}, interactive=False)

    def init_virtualenv(self) -> None:
        """Leave the module path as the image's Python made it."""

    def enable_gui(self, gui: object = None) -> None:
        """There are no windows."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str, str]:
        """Serve %matplotlib. Whichever backend it names, figures become results."""
        if "matplotlib" in sys.modules:
            figures.show_open()
            sys.modules["matplotlib"].use(_BACKEND)
        return "inline", "inline"

    # IPython 9 would keep all output for %notebook, at a cost to every print and every exception.

    def _tee(self, channel: str) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def _format_exception_for_storage(self, exception: BaseException) -> dict[str, Any]:
        return {"ename": type(exception).__name__, "evalue": "", "traceback": []}
