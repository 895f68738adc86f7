"""`mayfly exec`, on the python image and on an image that has neither Python nor a runner."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from serve.harness import Server

PASSWD = "broken\nroot:x:0:0::/root:/bin/sh\nann:x:7:8:Ann:/srv/ann:/bin/sh\nbusy:x:9:9::/:\nodd:x:-1:0::/:"
GROUP = "staff:x:50:joann,ann\nown:x:8:ann\nother:x:51:anne\n" + "".join(
    f"g{number}:x:{number}:busy\n" for number in range(100, 140)
)


@pytest.fixture(scope="module", autouse=True)
def bare_image(command, tmp_path_factory):
    """Adds the image `bare`, which holds only BusyBox, musl and two files in /etc."""
    build, home = Path(command).parents[1], tmp_path_factory.mktemp("home")
    tree, root = home / "tree", build / "guest/sdk/root"
    for folder in ("bin", "lib", "etc", "../images"):
        (tree / folder).mkdir(parents=True)
    shutil.copy(root / "lib/ld-musl-x86_64.so.1", tree / "lib")
    for name in ("cat", "env", "id"):
        shutil.copy(root / "usr/bin/busybox", tree / "bin" / name)
    (tree / "etc/passwd").write_text(PASSWD)
    (tree / "etc/group").write_text(GROUP)
    subprocess.run([build / "libexec/mayfly/make-layer", tree, home / "images/bare.erofs"], check=True)
    digest = (home / "images/bare.erofs.xxh").read_text().strip()
    (home / "images/bare.image").write_text(f"mayfly-image 2\nlayer {digest} bare.erofs\nenv OWN=1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAYFLY_HOME", str(home))
        for image in ("python", "bare"):
            subprocess.run([command, "exec", "--image", image, "id"], check=True)
        yield


@pytest.fixture
def result(mayfly):
    def result_of(*words, **options):
        done = mayfly("exec", "--json", *words, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return result_of


def test_words_streams_and_status_pass_through(mayfly):
    script = 'printf "[%s]" "$@"; cat; echo warned >&2; exit 3'
    done = mayfly("exec", "--", "sh", "-c", script, "sh", "--json", "", "a b", b"\xff", stdin=b"in")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"[--json][][a b][\xff]in", b"warned\n")


@pytest.mark.parametrize("image", ["python", "bare"])
def test_large_input(mayfly, image):
    data = bytes(range(256)) * 12000
    assert mayfly("exec", "--image", image, "cat", stdin=data).stdout == data


def test_the_environment_is_the_images(result):
    def variables(*flags):
        return dict(line.split("=", 1) for line in result(*flags, "env")["stdout"].splitlines())

    assert variables()["PYTHONHASHSEED"] == "0"
    given = variables("--image", "bare", "--user", "ann", "--env", "LANG=C", "--env", "USER=mine")
    assert "/bin" in given.pop("PATH").split(":")
    assert given == {"OWN": "1", "HOME": "/srv/ann", "LANG": "C", "USER": "mine"}


@pytest.mark.parametrize(
    ("user", "printed"),
    [
        ("root", "uid=0(root) gid=0 groups=0"),
        ("ann", "uid=7(ann) gid=8(own) groups=8(own),50(staff)"),
        ("7", "uid=7(ann) gid=8(own) groups=8(own),50(staff)"),
        ("1234", "uid=1234 gid=0 groups=0"),
        ("ann:staff", "uid=7(ann) gid=50(staff) groups=50(staff)"),
        ("1234:99", "uid=1234 gid=99 groups=99"),
    ],
)
def test_users(result, user, printed):
    assert result("--image", "bare", "--user", user, "id")["stdout"] == printed + "\n"


def test_a_command_may_be_as_long_as_on_linux(mayfly, command, tmp_path):
    words = [f"{number:09}" for number in range(60000)] + ["x" * 130000]
    assert mayfly("exec", "echo", *words).stdout.decode().split() == words

    server = Server(command, tmp_path / "server")
    try:
        variables = {f"V{number}": "x" * 500 for number in range(1000)} | {"LANG": "mine"}
        listed = (
            server.call("POST", "/v1/exec", {"command": ["env"], "env": variables}).json["stdout"].split()
        )
        assert len(listed) == len(variables) + 4 and "LANG=mine" in listed
        refused = server.call("POST", "/v1/exec", {"command": ["true"] + ["x" * 100000] * 21})
        assert refused.status == 400 and b"at most 2097152 bytes" in refused.body
    finally:
        server.close()


@pytest.mark.parametrize("limit", [5, 200])
def test_the_limit_on_processes(result, limit):
    code = "import os, signal\nfor count in range(999):\n try: os.fork() or signal.pause()\n"
    code += " except OSError: break\nprint(count)"
    assert limit - 3 <= int(result("--max-processes", limit, "python3", "-c", code)["stdout"]) < limit


def test_files_go_in_and_come_out(mayfly, tmp_path):
    (tmp_path / "tool").write_text("#!/bin/sh\npwd >made")
    (tmp_path / "tool").chmod(0o755)
    done = mayfly("exec", "--file", "tool:work/", "--cwd", "work", "--out", "out", "--", "./tool")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/work/made").read_text() == "/home/user/work\n"


def test_the_search_passes_over_what_cannot_be_run(result, tmp_path):
    (tmp_path / "id").write_text("not executable")
    flags = ["--file", "id", "--env"]
    assert result(*flags, "PATH=/root:/absent:/etc/passwd::/usr/bin", "id", "-u")["stdout"] == "1000\n"
    assert result(*flags, "PATH=:/absent", "id")["exit_code"] == 126
    assert result(*flags, "PATH=/root:/" + "x" * 5000, "id")["exit_code"] == 127


@pytest.mark.parametrize(
    ("words", "exit_code", "cause"),
    [
        (["absent"], 127, "cannot run absent: there is no such program in the guest's PATH"),
        (["./absent"], 127, "cannot run ./absent: No such file"),
        (["/etc/passwd"], 126, "not a file that this user may execute"),
        (["/etc"], 126, "not a file that this user may execute"),
        (["--file", "text", "./text"], 126, "neither an x86-64 Linux program nor a script"),
        (["--file", "orphan", "./orphan"], 126, "the interpreter or the dynamic loader"),
        (["--cwd", "/absent", "id"], 126, "cannot enter the guest's folder /absent: No such file"),
        (["--cwd", "/etc/passwd", "id"], 126, "cannot enter the guest's folder /etc/passwd: Not a directory"),
        (["--user", "absent", "id"], 126, 'no user named "absent"'),
        (["--user", "", "id"], 126, "no user named"),
        (["--user", "4294967296", "id"], 126, "no user named"),
        (["--image", "bare", "--user", "odd", "id"], 126, "no user named"),
        (["--image", "bare", "--user", "busy", "id"], 126, "more than 32 groups"),
        (["--out", "out", "absent"], 127, "no such program"),
    ],
)
def test_a_program_that_cannot_start(mayfly, result, tmp_path, words, exit_code, cause):
    for name, text in (("text", "words"), ("orphan", "#!/absent\n")):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    done = mayfly("exec", *words)
    assert (done.returncode, done.stdout) == (exit_code, b"") and cause in done.stderr.decode()
    reply = result(*words)
    assert (reply["status"], reply["exit_code"]) == ("error", exit_code) and cause in reply["detail"]


@pytest.mark.parametrize("words", [[], ["--"], [""], ["--env", "A", "id"], ["-c", "x"]], ids=range(5))
def test_wrong_usage(mayfly, words):
    done = mayfly("exec", *words)
    assert (done.returncode, done.stdout) == (2, b"") and done.stderr


@pytest.mark.parametrize(
    ("flags", "script", "status", "exit_code"),
    [
        ([], "sleep 100 & while :; do :; done & exit 0", "ok", 0),
        ([], "kill -TERM $$", "error", 143),
        ([], "kill -SEGV $$", "crashed", 139),
        (["--timeout", "0.2"], "while :; do :; done", "timeout", 124),
        (["--wall-timeout", "0.2"], "sleep 100", "timeout", 124),
        (["--max-output", "100"], "yes", "output_limit", 137),
        (["--memory", "16"], "exec python3 -c 'x = b\"x\" * 10**8'", "memory_limit", 137),
    ],
)
def test_statuses(result, flags, script, status, exit_code):
    reply = result(*flags, "sh", "-c", script)
    assert (reply["status"], reply["exit_code"]) == (status, exit_code), reply


@pytest.mark.parametrize("flags", [[], ["--out", "out"]])
def test_the_runners_end_is_not_the_jobs(result, flags):
    script = "echo noise >/proc/2/fd/1; kill -9 2 && sleep 0.1 && test ! -e /proc/2 && echo alone; exit 5"
    reply = result(*flags, "sh", "-c", script)
    assert (reply["exit_code"], reply["stdout"]) == (5, "alone\n")


def test_the_runners_memory_is_not_the_commands_to_take(result):
    hog = "python3 -c 'x = [b\"x\" * size for size in [99999] * 9999]'"
    reply = result("--memory", "16", "sh", "-c", f"{hog}; echo $?; cat /proc/2/comm")
    assert reply["stdout"] == "137\nrunner\n"


def test_ctrl_c_reaches_the_program(command):
    script = "trap 'echo caught; exit 9' INT; echo started; sleep 100"
    with subprocess.Popen(
        [command, "exec", "sh", "-c", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"caught\n", 9)


def test_code_is_refused_on_an_image_with_no_runner(mayfly, command, tmp_path):
    done = mayfly("run", "--image", "bare", "-c", "print(1)")
    assert done.returncode == 2 and b"names no runner" in done.stderr and b"mayfly exec" in done.stderr
    assert b"no python3" in mayfly("image", "build", "mine", "--from", "bare", "--preload", "a").stderr
    for flags in ([], ["--strict"]):
        row = b'{"code": "def f(): pass", "test": "assert f() is None"}'
        done = mayfly("grade", "--image", "bare", *flags, "-", stdin=row)
        assert b"names no runner" in done.stdout and json.loads(done.stdout)["verdict"] == "grader_error"

    server = Server(command, tmp_path / "server")
    try:
        box = server.create(templateID="bare")
        for _ in range(2):
            assert "names no runner" in box.execute("1")["error"]["value"]
            assert (box.control("pause").status, box.control("connect").status) == (204, 201)
            assert box.call("GET", "/files?path=/etc/passwd").body.decode() == PASSWD
    finally:
        server.close()
