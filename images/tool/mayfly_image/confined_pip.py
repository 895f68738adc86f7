"""Runs pip so that it cannot start a program: confined_pip.py PIP_ZIP ARGUMENT...

--only-binary does not stop pip from building a folder, an archive or a repository that is named outright, and
a requirements file can undo it. But pip runs a package's code only in a child process, so with none allowed,
no such code runs whatever is asked for.
"""

import os
import runpy
import sys

STARTS_A_PROGRAM = {"subprocess.Popen", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"}
REFUSAL = "Mayfly builds no package on the host"


def refuse_programs(event: str, _details: tuple[object, ...]) -> None:
    """Refuse with a PermissionError, which pip ignores where it only asks a program for its version."""
    if event in STARTS_A_PROGRAM:
        raise PermissionError(REFUSAL)


if __name__ == "__main__":
    sys.path.append(sys.argv.pop(1))
    # pip would run the dynamic loader that this file names to learn the platform, which its flags give.
    sys.executable = os.devnull
    sys.addaudithook(refuse_programs)
    runpy.run_module("pip", run_name="__main__")
