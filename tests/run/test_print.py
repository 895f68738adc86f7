"""The runner's print and stdout take short cuts, which no program may be able to tell from the long way."""

import pytest

RANDOM_PRINTS = """
import io, random, sys
random.seed(5)
values = ["", "a", "é", "\\u4e2d", "\\U0001f600", "x" * 5000, "a\\nb", 0, -1, 9, 10, 2**63 - 1, -2**63, 2**63,
          10**40, 0.1, -0.0, 1e100, float("nan"), True, False, None, [1], b"b", type("Own", (int,), {})(7)]
model = io.StringIO()
for _ in range(1500):
    chosen = random.choices(values, k=random.randrange(5))
    names = random.sample(["sep", "end"], random.randrange(3))
    options = {name: random.choice(["", ", ", "\\u2192", None]) for name in names}
    options |= random.choice([{}, {"flush": True}, {"flush": 0}, {"file": None}])
    assert print(*chosen, **options) is None
    print(*chosen, **options | {"file": model})
    text = str(random.choice(values))[:9]
    assert sys.stdout.write(text) == model.write(text)
sys.stderr.write(model.getvalue())
"""

CHANGED_STREAMS = {
    "own write": ("sys.stdout.write = lambda text: os.write(1, b'<%s>' % text.encode())", "<a>< ><1><\n>"),
    "own raw write": ("sys.stdout.buffer.write = lambda data: os.write(1, bytes(data).upper())", "A 1\n"),
    "own flush": ("sys.stdout.flush = lambda: os.write(1, b'!')", "a 1\n!"),
    "line ends": ("sys.stdout.reconfigure(newline='\\r\\n')", "a 1\r\n"),
    "encoding": ("sys.stdout.reconfigure(encoding='utf-16-le')", "a\0 \x001\0\n\0"),
    "text held back": (
        "sys.stdout.reconfigure(write_through=False); print('held'); os.write(1, b'first ')",
        "first held\na 1\n",
    ),
    "no stream": ("sys.stdout = None", ""),
}


def test_random_prints_write_what_the_real_print_does(run):
    result = run(RANDOM_PRINTS)
    assert result["status"] == "ok" and len(result["stdout"]) > 100_000
    assert result["stdout"] == result["stderr"]


@pytest.mark.parametrize(("change", "printed"), CHANGED_STREAMS.values(), ids=CHANGED_STREAMS)
def test_a_changed_stdout_is_obeyed(output, change, printed):
    assert output(f"import os, sys\n{change}\nprint('a', 1, flush=True)\nos._exit(0)") == printed


@pytest.mark.parametrize(
    ("code", "printed", "error"),
    [
        ("sys.stdout.reconfigure(errors='strict'); print('a', '\\ud800')", "a ", "UnicodeEncodeError"),
        ("print('a', 10**5000)", "a ", "ValueError"),
        ("print('a', sep=1)", "", "TypeError"),
        ("sys.stdout.close(); print('a')", "", "ValueError"),
        ("sys.stdout.buffer.close(); print('a')", "", "ValueError"),
        ("os.close(1); print('a')", "", "OSError"),
        ("ends = os.pipe(); os.dup2(ends[1], 1); os.close(ends[0]); print('a')", "", "BrokenPipeError"),
    ],
)
def test_a_print_fails_where_the_real_one_does(run, code, printed, error):
    result = run(f"import os, sys\n{code}")
    assert result["stdout"] == printed and f"\n{error}: " in result["stderr"]


def test_a_blocked_print_lets_threads_and_signal_handlers_run(run):
    code = """
import os, signal, sys, threading
reader, writer = os.pipe()
os.dup2(writer, 1)
def stop(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, stop)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    while True:
        print("x" * 99)
except TimeoutError:
    pass
def drain():
    while os.read(reader, 4096):
        pass
threading.Thread(target=drain, daemon=True).start()
for _ in range(5000):
    print("x" * 99)
"""
    assert run(code)["status"] == "ok"


@pytest.mark.parametrize("ending", ["import ctypes; ctypes.string_at(1)", "while True: pass"])
def test_no_short_write_is_lost_or_repeated(run, ending):
    """These take many ticks, at each of which the host takes the packet that the guest is adding to."""
    result = run(f"for i in range(1_500_000): print(i % 7, end='')\n{ending}", "--timeout", 2)
    assert result["status"] != "ok"
    assert result["stdout"] == ("0123456" * 220_000)[:1_500_000]
