"""The command's own behaviour: its flags, its streams, its files and its exit status."""

import json
import os
import signal
import subprocess

import pytest


def start(command, code):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([command, "run", "-c", code], **pipes)


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_command_has_help(mayfly):
    listing = mayfly("--help").stdout.decode()
    names = [line.split()[0] for line in listing.splitlines() if line.startswith("  ")]
    assert {"run", "doctor"} <= set(names)
    for name in names:
        done = mayfly(name, "--help")
        assert done.returncode == 0
        assert f"mayfly {name}" in done.stdout.decode()
    assert mayfly("--version").stdout.startswith(b"mayfly ")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "Usage"),
        (["walk"], "no command 'walk'"),
        (["run"], "give a FILE"),
        (["run", "-c"], "-c needs a value"),
        (["run", "--time", "1", "-c", "1"], "no flag --time"),
        (["run", "--json=1", "-c", "1"], "--json takes no value"),
        (["run", "--timeout", "nan", "-c", "1"], "--timeout must be a number of seconds"),
        (["run", "--timeout", "0", "-c", "1"], "above 0"),
        (["run", "--memory", "1G", "-c", "1"], "--memory must be a whole number"),
        (["run", "--seed", "-1", "-c", "1"], "--seed must be a whole number"),
        (["run", "--seed", str(2**64), "-c", "1"], "--seed must be a whole number"),
        (["run", "--env", "A", "-c", "1"], "NAME=VALUE"),
        (["run", "--allow", "a b", "-c", "1"], "a b"),
        (["run", "--image", "absent", "-c", "1"], "absent"),
        (["run", "--file", "absent", "-c", "1"], "cannot read absent: No such file"),
        (["run", "--memory", "16", "--file", "/dev/zero", "-c", "1"], "does not fit"),
        (["run", "--out", "/dev/null/a", "-c", "1"], "cannot write to the folder"),
        (["run", "\x1b[2J.py"], r"cannot read \x1b[2J.py"),
        (["run", "."], "Is a directory"),
    ],
)
def test_wrong_usage_names_its_cause(mayfly, words, complaint):
    done = mayfly(*words)
    assert (done.returncode, done.stdout) == (2, b"")
    assert complaint in done.stderr.decode()


@pytest.mark.parametrize(
    ("flags", "code", "status", "explanation"),
    [
        (["--timeout=0.2"], "while True: pass", 124, "ran out of time"),
        (["--memory=32"], "b'x' * (1 << 28)", 137, "ran out of memory"),
        (["--max-output=10"], "print('x' * 11)", 137, "wrote too much"),
        ([], "import os; os.abort()", 139, "crashed"),
    ],
)
def test_a_limit_is_explained(mayfly, flags, code, status, explanation):
    done = mayfly("run", *flags, "-c", code)
    assert done.returncode == status
    assert explanation in done.stderr.decode()


def test_the_result_of_an_exception(run):
    result = run(r"print(1); raise ValueError('é\udc80')")
    assert list(result) == [
        "status",
        "exit_code",
        "stdout",
        "stderr",
        "error",
        "results",
        "cpu_ms",
        "wall_ms",
        "memory_kib",
    ]
    assert (result["status"], result["exit_code"], result["stdout"]) == ("error", 1, "1\n")
    assert result["error"] == {"name": "ValueError", "value": r"é\udc80", "traceback": result["stderr"]}
    assert result["cpu_ms"] > 0


def test_a_program_from_stdin(mayfly):
    assert mayfly("run", "-", "a", stdin=b"import sys; print(sys.argv[1:])").stdout == b"['a']\n"


def test_input_and_output_are_streamed(command):
    with start(command, "import sys\nfor line in sys.stdin: print(line.upper(), end='')") as process:
        for word in (b"one\n", b"two\n"):
            process.stdin.write(word)
            process.stdin.flush()
            assert process.stdout.readline() == word.upper()
    assert process.returncode == 0


def test_it_does_not_wait_for_input_that_the_program_ignores(command):
    with start(command, "print(1)") as process:
        assert process.wait() == 0


def test_closed_stdin_is_empty(command):
    done = subprocess.run(
        [command, "run", "-c", "print(open(0).read() == '')"],
        capture_output=True,
        preexec_fn=lambda: os.close(0),
    )
    assert done.stdout == b"True\n"


def test_a_reader_that_leaves_ends_the_job(command):
    with start(command, "while True: print('y')") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize("wait", ["time.sleep(600)", "input()", "while True: pass"])
def test_ctrl_c_raises_keyboard_interrupt(command, wait):
    # Python misses a signal that comes just before it blocks, so another thread speaks once it has blocked.
    announce = "threading.Timer(0.1, print, ['go']).start()"
    code = f"import threading, time\ntry:\n {announce}\n {wait}\nfinally: print('tidied')"
    with start(command, code) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == b"tidied\n"
        assert process.stderr.read().endswith(b"KeyboardInterrupt\n")
    assert process.returncode == -signal.SIGINT


def test_a_second_ctrl_c_ends_a_program_that_ignores_it(command):
    code = "import signal\nsignal.signal(2, lambda *_: print('no'))\nprint('go')\nwhile True: pass"
    with start(command, code) as process:
        for line in (b"go\n", b"no\n"):
            assert process.stdout.readline() == line
            process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT


def test_files_and_folders_are_copied_in(mayfly, tmp_path):
    (tmp_path / "data/deep").mkdir(parents=True)
    (tmp_path / "data/deep/a").write_text("A")
    (tmp_path / "b:c").write_text("B")
    (tmp_path / "data/link").symlink_to("../b:c")
    (tmp_path / "tool").write_text("#!/bin/sh\ncat data/deep/a b:c /tmp/x/b in/b:c; ls data")
    (tmp_path / "tool").chmod(0o755)
    files = [f"--file={name}" for name in ("data/", "b:c", "b:c:/tmp/x/b", "b:c:in/", "tool")]
    done = mayfly("run", *files, "-c", "import os; os.system('./tool')")
    assert done.stdout == b"ABBBdeep\n"
    assert b"left out data/link" in done.stderr


def test_a_copied_folder_keeps_its_times_and_its_empty_folders(mayfly, tmp_path):
    (tmp_path / "data/empty").mkdir(parents=True)
    (tmp_path / "data/large").write_bytes(bytes(200_000))
    (tmp_path / "data/old").touch()
    times = {"data/empty": 10**18, "data/large": 10**18 + 5, "data/old": -(10**9) - 7, "data": 3}
    for name, time_ns in times.items():
        os.utime(tmp_path / name, ns=(0, time_ns))
    code = (
        f"import os; print([os.stat(name).st_mtime_ns for name in {list(times)}], os.listdir('data/empty'))"
    )
    assert (
        mayfly("run", "--file=data", "--file=data:/tmp", "-c", code).stdout.decode()
        == f"{[*times.values()]} []\n"
    )
    assert b"Not a directory" in mayfly("run", "--file=data/empty:/etc/passwd", "-c", "pass").stderr


def test_out_has_what_the_job_made_or_changed(mayfly, tmp_path):
    for name in ("same", "changed"):
        (tmp_path / name).write_text("old")
    (tmp_path / "main.py").write_text("""
import os
os.system('mkdir -p a/b .git; echo 1 >a/b/c; echo 2 >changed; echo 3 >.git/config; echo 4 >result-1.txt')
os.system('chmod +x changed; ln -s /etc/passwd link; mkfifo pipe')
display({'image/png': b'\\x89PNG', 'text/html': '<b>', 'text/plain': 'b'}, {'text/plain': 'é'}, raw=True)
1 / 0
""")
    done = mayfly("run", "--file=same", "--file=changed", "--out=out/new", "main.py")
    assert done.returncode == 1
    assert b"hidden file .git/config" in done.stderr
    assert tree(tmp_path / "out/new") == {
        "a/b/c": b"1\n",
        "changed": b"2\n",
        "result-1.txt": b"4\n",
        "result-2.png": b"\x89PNG",
        "result-2.html": b"<b>",
        "result-3.txt": "é".encode(),
    }
    assert not os.access(tmp_path / "out/new/changed", os.X_OK)


def test_out_follows_no_link_on_the_host(mayfly, tmp_path):
    for name in ("out", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "outside/file").write_text("mine")
    (tmp_path / "out/folder").symlink_to("../outside")
    (tmp_path / "out/file").symlink_to("../outside/file")
    done = mayfly(
        "run", "--out=out", "-c", "import os; os.system('mkdir folder; echo 1 | tee file folder/file')"
    )
    assert tree(tmp_path / "outside") == {"file": b"mine"}
    assert (tmp_path / "out/file").read_text() == "1\n"
    assert done.returncode == 125
    assert b"cannot write folder/file" in done.stderr


def test_debug_names_an_unimplemented_call_and_keeps_it_out_of_the_result(mayfly):
    done = mayfly("run", "--debug", "--json", "-c", "import ctypes; print(ctypes.CDLL(None).syscall(321))")
    result = json.loads(done.stdout)
    assert (result["stdout"], result["stderr"]) == ("-1\n", "")
    assert b"321" in done.stderr or b"bpf" in done.stderr


def test_doctor(mayfly):
    done = mayfly("doctor")
    assert done.returncode == 0, done.stdout
    assert b"ran in a VM" in done.stdout
    for broken in (
        mayfly("doctor", "--image=absent"),
        mayfly("doctor", env={"MAYFLY_HOME": "/dev/null/home"}),
    ):
        assert broken.returncode == 1
        assert b"FAILED" in broken.stdout


def test_the_last_setting_of_a_variable_wins(output):
    code = "import os; print(os.environ['USER'])"
    assert output(code, "--env", "USER=other", "--env", "USER=user") == "user\n"
