"""The layer of a job's changes gives back just what the job left, or else the job fails and says why."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

RANDOM_CHANGES = Path(__file__).parent / "file_programs/random_changes.py"


@pytest.fixture
def mayfly(command, tmp_path):
    def call(*words, status=0):
        done = subprocess.run(
            [command, *words],
            cwd=tmp_path,
            env=os.environ | {"MAYFLY_HOME": str(tmp_path / "home")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    yield call
    shutil.rmtree(tmp_path / "home", ignore_errors=True)


@pytest.fixture
def build(mayfly, tmp_path):
    """build(script, ...) makes the image `made`, with a layer for each script."""
    (tmp_path / "context").mkdir()
    shutil.copy(RANDOM_CHANGES, tmp_path / "context/changes.py")

    def build_image(*scripts):
        lines = [
            "FROM python",
            "USER root",
            "COPY changes.py /tmp/",
            *(f"RUN {script}" for script in scripts),
        ]
        (tmp_path / "context/Dockerfile").write_text("\n".join(lines))
        mayfly("image", "build", "made", "-f", "context/Dockerfile")

    return build_image


@pytest.fixture
def export(mayfly, tmp_path):
    """export(script) gives the layer's members by name, or the error of a job that must fail."""

    def members_after(script, *flags, status=0):
        printed = mayfly(
            "exec", "--user=root", "--changes=layer.tar", *flags, "sh", "-ec", script, status=status
        )
        if status:
            assert not (tmp_path / "layer.tar").exists()
            return printed
        with tarfile.open(tmp_path / "layer.tar") as layer:
            return {os.path.normpath(member.name): member for member in layer}

    return members_after


@pytest.mark.parametrize("seed", range(int(os.environ.get("MAYFLY_TEST_SEEDS", 2))))
def test_random_changes_come_through_layers_as_they_do_in_one_vm(mayfly, build, seed):
    steps = []
    for step, count in enumerate([300, 3, 3, 10, 10, 30]):
        steps += [f"python3 /tmp/changes.py {100 * seed + step} {count}", "python3 /tmp/changes.py >>/seen"]
    flags = ["--user=root", f"--file={RANDOM_CHANGES}:/tmp/changes.py"]
    expected = mayfly("exec", *flags, "sh", "-ec", "\n".join([*steps, "cat /seen"])).splitlines()
    build(*steps)
    assert len(expected) > 100
    assert mayfly("exec", "--image=made", "cat", "/seen").splitlines() == expected


@pytest.mark.parametrize("change", ["mv a moved", "echo more >>a/one", "mv a/one a/two", "ln a/one a/two"])
def test_a_hard_link_that_the_job_never_saw_stays_a_link(mayfly, build, change):
    build("mkdir -p /data/a /data/b && cd /data && echo 1 >a/one && ln a/one b/far", f"cd /data && {change}")
    lines = mayfly("exec", "--image=made", "find", "/data", "-type", "f", "-printf", r"%i %n\n").splitlines()
    assert len(lines) > 1 and lines == [f"{lines[0].split()[0]} {len(lines)}"] * len(lines)


def test_the_longest_name_can_be_deleted(mayfly, build):
    build(f"mkdir /data && touch /data/{'n' * 255}", "rm /data/*")
    assert mayfly("exec", "--image=made", "ls", "-A", "/data") == ""


def test_looking_changes_nothing(export):
    assert not export("find / -xdev -type f | head -500 | xargs cat >/dev/null; echo >/dev/shm/elsewhere")


def test_deletions_are_marked_as_oci_says(build, export):
    build("mkdir -p /data/gone /data/emptied /data/kept && cd /data && touch gone/a emptied/a kept/a kept/b")
    listen = "python3 -c 'from socket import *; socket(AF_UNIX).bind(\"kept/b\")'"
    members = export(f"cd /data; rm -r gone emptied kept/b; mkdir emptied; {listen}", "--image=made")
    names = ["", "/.wh.gone", "/emptied", "/emptied/.wh..wh..opq", "/kept", "/kept/.wh.b"]
    assert sorted(members) == [".", *(f"data{name}" for name in names)]


def test_gnu_tar_reads_what_does_not_fit_a_header(export, tmp_path):
    name = "n" * 200
    script = f"""
        mkdir -p /data/{name} && cd /data/{name}
        truncate -s 3M sparse && echo end >>sparse && touch -d @-1.25 sparse
        ln sparse "$(printf '\\377{name}')" && ln -s {name} link
    """
    export(script)
    subprocess.run(["tar", "-xf", "layer.tar", "./data"], cwd=tmp_path, check=True, capture_output=True)
    folder = tmp_path / "data" / name
    assert (folder / "sparse").read_bytes() == bytes(3 << 20) + b"end\n"
    assert (folder / "sparse").stat().st_mtime == -1.25
    assert (folder / "sparse").samefile(folder / os.fsdecode(b"\xff" + name.encode()))
    assert os.readlink(folder / "link") == name


def test_a_program_that_is_left_running_hides_nothing(export):
    shuffle = """import os
while True:
    for name in range(40):
        open("new", "wb").write(b"x")
        os.rename("new", str(name))
"""
    script = "truncate -s 64M /comes-first; mkdir /data; cd /data\n"
    script += f"python3 -c '{shuffle}' >/dev/null 2>&1 & until [ -e 39 ]; do :; done"
    assert {f"data/{name}" for name in range(40)} <= set(export(script))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("touch /tmp/.wh.file", "at /tmp/.wh.file: a layer cannot hold a file whose name starts with .wh."),
        ("mkdir -p /tmp/.wh..wh..opq/below", "at /tmp/.wh..wh..opq: a layer cannot hold"),
        (
            """python3 -c 'import os; os.setxattr("/tmp", "user.a=b", b"")'""",
            "at /tmp: a layer cannot hold an",
        ),
        (
            """python3 -c 'import os\nfor _ in range(30): os.mkdir("n" * 200); os.chdir("n" * 200)'""",
            "too long",
        ),
    ],
)
def test_what_a_layer_cannot_hold_is_refused(export, script, cause):
    assert cause in export(script, status=1)


def test_a_huge_sparse_file_is_refused_by_name(mayfly):
    result = mayfly("exec", "--json", "--changes=layer.tar", "truncate", "-s", "1T", "/tmp/lastlog")
    assert "the changes are larger than 16 GiB at /tmp/lastlog" in result
