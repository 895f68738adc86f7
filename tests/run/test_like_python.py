"""Each program runs as a job and under the same build's python3 on the host, and must do the same."""

import os
import subprocess
from pathlib import Path

import pytest

PROGRAMS = {
    "globals": "print(list(globals()), __name__, __spec__, __doc__, __builtins__, globals().get('__file__'))",
    "arguments": "import sys; print(sys.argv, sys.orig_argv[1:], repr(sys.path[0]))",
    "no frame beneath": "import sys, traceback; print(sys._getframe().f_back); traceback.print_stack()",
    "recursion depth": """
def depth():
    try: return depth() + 1
    except RecursionError: return 0
print(depth())
""",
    "traceback": "def divide(a, b):\n    return a / b\ndivide(1, 0)",
    "chained and grouped": """
try: {}['k']
except KeyError as error:
    error.add_note('note')
    raise ExceptionGroup('many', [ValueError(1), TypeError(2)]) from error
""",
    "suggestion": "import math\nmath.sqr(2)",
    "endless recursion": "def down(): down()\ndown()",
    "syntax error": "print(1)\nif True print(2)",
    "syntax warning": "print(1 is 1)",
    "unprintable exception": "class Odd(Exception):\n    def __str__(self): 1 / 0\nraise Odd",
    "traceback limit": "import sys; sys.tracebacklimit = 0; 1 / 0",
    "exception hook": "import sys; sys.excepthook = lambda *info: print(info[1]); 1 / 0",
    "hook that exits": "import sys; sys.excepthook = lambda *info: sys.exit(9); 1 / 0",
    "exit with a number": "exit(259)",
    "exit with text": "raise SystemExit('bye')",
    "exit with None": "import sys; sys.exit()",
    "keyboard interrupt": "import atexit; atexit.register(print, 'end'); raise KeyboardInterrupt",
    "_exit": "import atexit, os; atexit.register(print, 'never'); print('a'); os._exit(4)",
    "exec": "import os; os.execv('/bin/sh', ['sh', '-c', 'echo a; exit 5'])",
    "order of the end": """
import atexit, threading, time
class Last:
    def __del__(self): print('finalizer')
last = Last()
atexit.register(print, 'atexit')
threading.Thread(target=lambda: (threading.main_thread().join(), print('thread'))).start()
""",
    "holder is finalized first": """
class Loud:
    def __init__(self, name, held=None): self.name, self.held = name, held
    def __del__(self): print(self.name)
outer = Loud('outer', Loud('inner'))
""",
    "suspended generator": """
def numbers():
    try: yield 1
    finally: print('closed')
pending = numbers(); next(pending)
""",
    "unclosed file": "out = open(1, 'w', closefd=False); out.write('kept')",
    "unclosed file and a daemon thread": """
import threading, time
out = open(1, 'w', closefd=False); out.write('kept')
threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
""",
    "unclosed file after gc.freeze": "import gc; out = open(1, 'w'); out.write('kept'); gc.freeze()",
    "replaced stdout": "import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.detach()); print('kept')",
    "closed stdout": "import sys; print('a'); sys.stdout.close()",
    "stdout that cannot be flushed": "import sys; sys.stdout = open('/dev/full', 'w'); print('lost')",
    "unjoined executor": """
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(); pool.submit(print, 'ran')
""",
    "forked child falls off the end": """
import atexit, os
atexit.register(print, 'end')
if os.fork(): print(os.wait()[1])
""",
    "forked child fails": "import os\nif os.fork(): print(os.wait()[1])\nelse: 1 / 0",
    "pickling from __main__": """
import pickle
class Point: pass
print(type(pickle.loads(pickle.dumps(Point()))))
""",
    "own source": "import inspect\ndef mine():\n    pass\nprint(inspect.getsource(mine))",
    "streams": """
import sys
for stream in sys.stdin, sys.stdout, sys.stderr: print(stream, stream.errors, stream.isatty())
""",
    "print": "print(*range(9999), 0.5, None, True, sep='é', end='!'); print(print); print(1, sep=2)",
    "print that fails midway": "print(1, chr(0xd800), 2)",
    "print within print": """
import os
class Loud:
    def __str__(self): os.write(1, b'b'); os._exit(0)
print('a', Loud())
""",
    "set order": "print(hash('a'), {'x', 'y', 'z', 'w'})",
    "line ends": "a = '''1\r\n2'''\r\nprint(repr(a))\r\n",
}

FILES_ONLY = {
    "coding line": b"# coding: latin-1\nprint('\xe9')",
    "byte order mark": b"\xef\xbb\xbfprint(1)",
    "not UTF-8": b"print('\xe9')",
    "NUL": b"print(1)\0",
    "empty": b"",
    "spawned workers": b"""
import multiprocessing
class Doubled(int): pass
def double(n): return Doubled(2 * n)
if __name__ == '__main__':
    with multiprocessing.get_context('spawn').Pool(2) as pool: print(pool.map(double, [1, 2]))
""",
}

IS_PORTABLE = "MAYFLY_TEST_HOME" in os.environ  # tests/pythons has given an image with a Python of its own
if IS_PORTABLE:  # docs/image-python.md lists these differences
    del PROGRAMS["recursion depth"], PROGRAMS["endless recursion"], FILES_ONLY["NUL"], FILES_ONLY["not UTF-8"]


@pytest.fixture
def compare(command, mayfly, tmp_path):
    python = Path(command).parent.parent / "guest/sdk/bin/python3"

    def both(*words, flags=(), environment=None):
        environment = environment or {}
        variables = {"LANG": "C.UTF-8", "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"} | environment
        if IS_PORTABLE:
            settings = [f"--env={name}={value}" for name, value in variables.items()]
            host = mayfly(
                "exec", "--file=.:/home/user", "--cwd=/home/user", *settings, "--", "python3", *words
            )
        else:
            host = subprocess.run(
                [python, *words], cwd=tmp_path, env=variables, input=b"", capture_output=True
            )
        guest = mayfly(
            "run", *flags, *(f"--env={name}={value}" for name, value in environment.items()), *words
        )
        moved = [text.replace(bytes(tmp_path), b"/home/user") for text in (host.stdout, host.stderr)]
        assert [guest.stdout, guest.stderr] == moved
        assert guest.returncode == (host.returncode if host.returncode >= 0 else 128 - host.returncode)
        return guest.stdout

    return both


@pytest.mark.parametrize("name", PROGRAMS)
def test_command(compare, name):
    compare("-c", PROGRAMS[name], "-x", "", "é")


@pytest.mark.parametrize("name", PROGRAMS | FILES_ONLY)
def test_file(compare, tmp_path, name):
    (tmp_path / "main.py").write_bytes(FILES_ONLY[name] if name in FILES_ONLY else PROGRAMS[name].encode())
    compare("main.py", "--json", "a b")


@pytest.mark.parametrize("path", ["statistics.py", "statistics/__init__.py"])
@pytest.mark.parametrize("words", [("main.py",), ("-c", "import main")])
def test_a_file_shadows_a_preloaded_module(compare, tmp_path, path, words):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text("mean = 'mine'")
    (tmp_path / "main.py").write_text("import statistics; print(statistics.mean)")
    assert compare(*words, flags=["--file", "."]) == b"mine\n"


@pytest.mark.parametrize(
    "environment",
    [
        {"PYTHONHASHSEED": "7"},
        {"PYTHONOPTIMIZE": "1"},
        {"PYTHONPATH": "/nowhere"},
        {"TZ": "EST5"},
        {"A": "é=b"},
    ],
    ids=str,
)
def test_variables_take_effect(compare, environment):
    code = """
import os, sys, time
print(hash('a'), __debug__, '/nowhere' in sys.path, time.ctime(0), os.getenv('A'))
"""
    assert compare("-c", code, environment=environment) != compare("-c", code)


def test_sys_executable_is_a_working_python(output):
    assert output("import subprocess, sys; subprocess.run([sys.executable, '-c', 'print(7)'])") == "7\n"


def test_what_a_handler_prints_in_the_middle_of_a_print_is_not_lost(output):
    code = """
import os, signal
def give_up(*_):
    print("out of time")
    os._exit(0)
signal.signal(signal.SIGALRM, give_up)
signal.setitimer(signal.ITIMER_REAL, 0.05)
nothing = [""] * 1000
while True:
    print(*nothing, sep="", end="")
"""
    assert output(code) == "out of time\n"


@pytest.mark.parametrize(("call", "is_whole"), [("gc.collect()", False), ("gc.freeze()", True)])
def test_a_collection_does_not_cost_the_job_a_whole_shutdown(run, call, is_whole):
    """Only Py_FinalizeEx calls what Py_AtExit was given."""
    code = f"import ctypes, gc\nctypes.pythonapi.Py_AtExit(ctypes.CDLL(None).abort)\n{call}"
    assert (run(code)["status"] != "ok") == is_whole
