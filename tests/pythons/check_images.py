"""Images that are built on the one under test, as users' are. __main__.py runs this file."""

import json
import subprocess

import pytest
from mayfly import Sandbox
from serve.harness import KEY, Server

RIGHT, WRONG = ({"code": f"def f(): return {number}"} for number in (1, 2))
TESTS = [
    "assert f() == 1",
    "exec('assert f() == 1')",
    "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(f(), 1)",
    "def test_it(): assert f() == 1",
    "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_it(n): assert f() == n",
]
ROWS = [answer | {"test": test} for test in TESTS for answer in (RIGHT, WRONG)]
VERDICTS = ["passed", "wrong_answer"] * len(TESTS)
WITH_FILES = {
    "test": "import pytest\npytest.main()",
    "files": {"old/test_new.py": "from solution import f\ndef test_new(): assert f() == 1"},
}
DRAW = """
import os, random, secrets, sqlite3, ssl, tempfile, uuid, held
print(random.random(), held.own.random(), secrets.token_hex(), uuid.uuid4(), ssl.RAND_bytes(8).hex())
print(tempfile.mktemp(), *held.database.execute('select random()').fetchone())
"""


@pytest.fixture(scope="module")
def mayfly(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")

    def call(*words, stdin=""):
        return subprocess.run([command, *words], input=stdin, capture_output=True, text=True, cwd=folder)

    call.folder = folder
    return call


@pytest.fixture(scope="module")
def build(mayfly):
    """build(name, lines) gives what the build has printed."""

    def build_image(name, lines):
        done = mayfly("image", "build", name, "-f", "-", stdin=f"FROM python\n{lines}")
        assert done.returncode == 0, done.stderr
        return done.stderr

    return build_image


@pytest.fixture(scope="module")
def server(command, tmp_path_factory):
    started = Server(command, tmp_path_factory.mktemp("server"))
    yield started
    started.close()


@pytest.fixture(scope="module")
def application(build, mayfly):
    """It has a user, a folder, a virtual environment, hostile variables and a preloaded module of its own."""
    build(
        "plain-application",
        """
RUN useradd --create-home --uid 1234 ann && python3 -m venv --without-pip --system-site-packages /opt/venv
COPY <<END /srv/app/held.py
import random, sqlite3, ssl, tempfile
own, database = random.Random(), sqlite3.connect(':memory:')
ssl.RAND_bytes(1), tempfile.mktemp(), database.execute('select random()').fetchone()
END
RUN mkdir -p /home/user/old && echo 'def test_old(): assert False' >/home/user/old/test_old.py
ENV PATH=/opt/venv/bin:$PATH PYTHONPATH=:/srv/app PYTHONOPTIMIZE=2 PYTHONINSPECT=1
ENV PYTHONHASHSEED=random PYTEST_ADDOPTS="-k nothing"
WORKDIR /srv/app
USER ann
""",
    )
    done = mayfly("image", "build", "application", "--from=plain-application", "--preload", "held")
    assert done.returncode == 0, done.stderr
    return "application"


def verdicts(mayfly, rows, *flags):
    done = mayfly("grade", "-", *flags, stdin="\n".join(map(json.dumps, rows)))
    return [json.loads(line)["verdict"] for line in done.stdout.splitlines()] or done.stderr


def test_a_script_runs_as_the_images_user(mayfly, application):
    (mayfly.folder / "given.txt").write_text("given")
    (mayfly.folder / "main.py").write_text("""
import os, sys
print(os.getuid(), os.getcwd(), sys.prefix, sys.argv, input(), open('given.txt').read(), end=' ')
print('held' in sys.modules); open('made.txt', 'w').write('made')
1 / 0
""")
    flags = ["--image", application, "--file=given.txt", "--out=out"]
    done = mayfly("run", *flags, "main.py", "a b", stdin="é\n")
    assert done.stdout == "1234 /home/user /opt/venv ['main.py', 'a b'] é given True\n"
    assert done.returncode == 1 and done.stderr.count('File "') == 1
    assert 'main.py", line 5' in done.stderr and "ZeroDivisionError" in done.stderr
    assert (mayfly.folder / "out/made.txt").read_text() == "made"
    assert mayfly("run", "--image", application, "-c", "exit(7)").returncode == 7


def test_only_a_job_can_turn_assertions_off(mayfly, application):
    words = ["run", "--image", application, "-c", "print(__debug__)"]
    assert mayfly(*words).stdout == "True\n"
    assert mayfly(*words[:1], "--env=PYTHONOPTIMIZE=1", *words[1:]).stdout == "False\n"


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_verdicts(mayfly, application, flags):
    rows = [*ROWS, RIGHT | WITH_FILES, WRONG | WITH_FILES]
    assert verdicts(mayfly, rows, "--image", application, *flags) == [*VERDICTS, "passed", "wrong_answer"]


def test_check(mayfly, application):
    problems = [
        {"task_id": name, "prompt": "def f():\n", "entry_point": "f", "canonical_solution": "    return 1\n"}
        | {"test": f"def check(candidate):\n    assert {claim}\n"}
        for name, claim in [("a", "candidate() == 1"), ("b", "candidate() == 2"), ("c", "candidate() != 2")]
    ]
    done = mayfly("check", "-", "--image", application, stdin="\n".join(map(json.dumps, problems)))
    assert [json.loads(line)["finding"] for line in done.stdout.splitlines()] == ["ok", "unwinnable", "free"]


def test_random_numbers_differ_between_jobs_and_hashes_do_not(mayfly, application):
    def printed(code, *flags):
        return mayfly("run", "--image", application, *flags, "-c", code).stdout.split()

    first = printed(DRAW, "--seed=1")
    assert len(first) == 7 and printed(DRAW, "--seed=1") == first
    assert set(printed(DRAW)).isdisjoint(printed(DRAW))
    fixed = mayfly("exec", "--env=PYTHONHASHSEED=0", "python3", "-c", "print(hash('a'))").stdout.split()
    assert printed("print(hash('a'))") == fixed != printed("print(hash('a'))", "--env=PYTHONHASHSEED=1")
    assert len({printed("print(hash('a'))", "--env=PYTHONHASHSEED=random")[0] for _ in range(2)}) == 2


def test_cells(server, application):
    box = server.create(templateID=application)
    error = box.execute("import os, random; x = 6\n1 / 0")["error"]
    assert error["name"] == "ZeroDivisionError" and "1 / 0" in error["traceback"]
    assert box.execute("exit(3)")["error"]["name"] == "SystemExit"
    assert box.value("import asyncio\nawait asyncio.sleep(0, x * 7), os.getuid()") == "(42, 1234)"
    assert box.control("pause").status == 204
    assert box.control("connect").status == 201
    assert box.value("x") == "6"
    context = box.call("POST", "/contexts", {}).json["id"]
    assert box.execute("x", context_id=context)["error"]["name"] == "NameError"


def test_a_cell_imports_what_was_just_installed_for_its_user(server, application):
    install = (
        "import os, site; os.makedirs(site.USER_SITE); open(site.USER_SITE + '/new.py', 'w').write('x=7')"
    )
    assert server.create(templateID=application).value(f"{install}\nimport new; new.x") == "7"


def test_an_interrupted_cell_and_a_fork_keep_their_variables(server, monkeypatch):
    monkeypatch.setenv("MAYFLY_API_KEY", KEY)
    with Sandbox(server=server.url) as box:
        assert box.run_code("import random; x = 1\nwhile True: pass", timeout=0.3).status == "timeout"
        with box.fork() as first, box.fork() as second:
            printed = [each.run_code("print(x, random.random())").stdout for each in (first, second)]
    assert printed[0] != printed[1] and [text[:2] for text in printed] == ["1 ", "1 "]


def test_without_pytest_only_the_tests_that_need_it_are_refused(mayfly, build):
    folder = "$(python3 -c 'import pytest; print(pytest.__path__[0])')"
    build("no-pytest", f"RUN rm -r {folder}")
    assert verdicts(mayfly, ROWS, "--image=no-pytest") == [*VERDICTS[:-2], "invalid", "invalid"]


def test_an_image_with_no_python_runs_only_commands(mayfly, build, server):
    assert "no python3 or python on its PATH" in build(
        "no-python", "RUN rm -f /usr/bin/python* /usr/local/bin/python*"
    )
    assert mayfly("exec", "--image=no-python", "echo", "works").stdout == "works\n"
    (mayfly.folder / "rows.jsonl").write_text(json.dumps(ROWS[0]))
    for name, *words in (["run", "-c", "1"], ["grade", "rows.jsonl"], ["check", "rows.jsonl"]):
        done = mayfly(name, "--image=no-python", *words)
        assert done.returncode and "no Python" in done.stdout + done.stderr, done
    refused = server.call("POST", "/v1/run", {"code": "1", "image": "no-python"})
    assert refused.status == 400 and b"no Python" in refused.body
    refused = server.create(templateID="no-python").call("POST", "/execute", {"code": "1"})
    assert b"no Python" in refused.body
    done = mayfly("image", "build", "preloading", "--from=no-python", "--preload", "json")
    assert done.returncode == 1 and "preload" in done.stderr
