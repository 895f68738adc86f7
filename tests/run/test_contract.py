"""python-embed/messages.h is true of the C runner, and is enough to write a second runner from."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from serve.harness import Server

ROOT = Path(__file__).resolve().parents[2]
CONTRACT = (ROOT / "python-embed/messages.h").read_text()
SECOND_RUNNER = "runner /usr/bin/python3 -u /opt/second_runner.py"


@pytest.fixture(scope="module")
def home(command, tmp_path_factory):
    """A home with the image `second`, whose runner is second_runner.py and which preloads `wave`."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAYFLY_HOME", str(folder))
        added = f"{Path(__file__).with_name('second_runner.py')}:/opt/"
        subprocess.run([command, "image", "build", "first", "--add", added, "--preload", "wave"], check=True)
        manifest = re.sub("runner .*", SECOND_RUNNER, (folder / "images/first.image").read_text())
        (folder / "images/second.image").write_text(manifest)
        yield folder


@pytest.fixture(scope="module")
def server(command, home):
    started = Server(command, home / "server")
    yield started
    started.close()


@pytest.fixture(params=["first", "second"])
def image(request, home):
    return request.param


def test_run(server, image):
    code = """if True:
        import os, sys
        print(sys.argv, os.environ["A"], input(), "wave" in sys.modules, os.getuid(), os.getcwd())
        print(open("a/b.py").read(3), open("/proc/self/cmdline").read().count("second_runner"))
        display(7)
        raise KeyError("why")"""
    result = server.run(code, image=image, filename="a/b.py", args=["x", ""], env={"A": "1"}, stdin="in\n")
    assert (
        result["stdout"] == f"['a/b.py', 'x', ''] 1 in True 1000 /home/user\nif  {int(image == 'second')}\n"
    )
    assert (result["exit_code"], result["results"]) == (1, [{"text/plain": "7"}])
    assert (result["error"]["name"], result["error"]["value"]) == ("KeyError", "'why'")
    assert result["error"]["traceback"].strip() == result["stderr"].strip()
    assert server.run("raise MemoryError", image=image)["status"] == "memory_limit"
    assert (
        len({server.run("import random; print(random.random())", image=image)["stdout"] for _ in "ab"}) == 2
    )


def test_cells_in_a_sandbox_that_was_saved(server, image):
    box = server.create(templateID=image, envVars={"LASTING": "1"})
    assert box.execute("import os; x = 6; exit(3)")["error"]["name"] == "SystemExit"
    assert box.execute("os.environ['ONCE']", env_vars={"ONCE": "2"})["result"]["text"] == "2"
    assert box.control("pause").status == 204
    assert box.control("connect").status == 201
    assert box.value("x * 7, os.environ['LASTING'], 'ONCE' in os.environ") == "(42, '1', False)"

    # The saved sandbox has to remember its image's runner to start another.
    context = box.call("POST", "/contexts", {}).json["id"]
    words = box.execute("open('/proc/self/cmdline').read().split('\\0')[-3:-1]", context_id=context)
    runner = "/opt/second_runner.py" if image == "second" else "/usr/libexec/mayfly/kept/runner"
    assert words["result"]["text"] == str([runner, "--plain"])


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_grading(mayfly, image, flags):
    rows = [{"code": f"def f(): return {number}", "test": "assert f() == 1"} for number in (1, 2)]
    done = mayfly("grade", "--image", image, *flags, "-", stdin="\n".join(map(json.dumps, rows)).encode())
    assert [json.loads(line)["passed"] for line in done.stdout.splitlines()] == [True, False], done


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{SECOND_RUNNER}\nenv CLAIMED_VERSION=2", b"needs a newer Mayfly"),
        ("runner /absent", b"cannot start its runner /absent (No such file or directory)"),
        ("runner /bin/cat /absent", b"/absent: No such file"),
    ],
)
def test_a_runner_that_cannot_serve_is_refused(mayfly, home, line, cause):
    manifest = re.sub("runner .*", line, (home / "images/first.image").read_text())
    (home / "images/broken.image").write_text(manifest)
    done = mayfly("run", "--image", "broken", "-c", "print(1)")
    assert (done.returncode, done.stdout) == (125, b"")
    assert cause in done.stderr
    assert (b"mayfly image build" in done.stderr) != (b"newer Mayfly" in done.stderr)  # one remedy


def found(pattern, *globs):
    texts = [path.read_text() for glob in globs for path in ROOT.glob(glob)]
    names = {name for text in texts for name in re.findall(pattern, text)}
    assert names, (pattern, globs)
    return names


def test_the_contract_names_all_that_the_code_uses():
    messages = set(re.findall(r'#define MESSAGE_\w+ "(\w+)"', CONTRACT))
    host = ("vmm/library/**/*.c", "service/**/*.c", "frontends/**/*.c", "common/*.c")
    assert found(r'mayfly_message_is\([^,{]+, "(\w+)"', *host) == messages - {"run", "cell", "languages"}
    assert found(r'send\(b"(\w+)"', "python-embed/mayfly_guest/*.py") <= messages
    assert found(r'define RUNNER_VERSION "(\d+)"', *host) == found(
        r'define MESSAGES_VERSION "(\d+)"', "python-embed/messages.h"
    )

    options = set(re.findall(r'^ \*   "(\w+)"  ', CONTRACT, re.MULTILINE))
    assert found(r'\(&options, "(\w+)"', "service/sandboxes/*.c") == options
    assert found(r'options\.get\("(\w+)"', "python-embed/mayfly_guest/cell.py") == options

    offered = set(re.findall(r"^ \*   _mayfly\.(\w+)", CONTRACT, re.MULTILINE))
    assert found(r'\n    \{"(\w+)", ', "python-embed/module.c") == offered
    called = set(re.findall(r"^ \*   (mayfly_guest\.\w+)\.(\w+)", CONTRACT, re.MULTILINE))
    by_name = found(r'\("(mayfly_guest\.\w+)", "(\w+)"', "python-embed/*.c")
    assert by_name | {("mayfly_guest.cell", "handle")} == called
