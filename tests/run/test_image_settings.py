"""How programs start in an image that has Docker's settings. Its files are those of the python image."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest
from mayfly import Sandbox
from serve.harness import KEY, Server, eventually

NAME = "example.test:5000/team/app@v1"
SETTINGS = r"""user ann
workdir /srv/app
env PATH=/opt/tools:/usr/bin:/bin
env LINES=one\ntwo\\n
entrypoint printf
entrypoint [%s]
command a b
command
note origin a test
runner /usr/libexec/mayfly/runner
"""
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nann:x:7:8::/srv/ann:/bin/sh\n",
    "etc/group": "root:x:0:\nown:x:8:\nstaff:x:50:ann\n",
    "etc/profile": "PATH=/profile/first:/usr/local/bin:/usr/bin:/bin\n",
    "srv/app/old.txt": "from the image",
    "srv/app/kept.txt": "from the image",
}


@pytest.fixture(scope="module")
def define(command, tmp_path_factory):
    """define(name, lines) makes or replaces an image, and returns its manifest."""
    build, home = Path(command).parents[1], tmp_path_factory.mktemp("home")
    for name, text in FILES.items():
        (home / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "tree" / name).write_text(text)
    (home / "images").mkdir()
    subprocess.run([build / "libexec/mayfly/make-layer", home / "tree", home / "top.erofs"], check=True)
    layers = [build / "share/mayfly/layers/base.erofs", home / "top.erofs"]
    head = "".join(f"layer {Path(f'{path}.xxh').read_text().strip()} {path}\n" for path in layers)

    def define_image(name, lines):
        stem = name.replace("/", "%2F").replace(":", "%3A").replace("@", "%40")
        (home / "draft").write_text(f"mayfly-image 3\n{head}{lines}")
        return (home / "draft").replace(home / f"images/{stem}.image")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAYFLY_HOME", str(home))
        define_image(NAME, SETTINGS)
        yield define_image


@pytest.fixture
def printed(mayfly, define):
    def printed_by(command, *words, image=NAME):
        done = mayfly(command, "--image", image, *words)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return printed_by


@pytest.fixture
def server(command, define, tmp_path, monkeypatch):
    monkeypatch.setenv("MAYFLY_API_KEY", KEY)
    started = Server(command, tmp_path / "server")
    yield started
    started.close()


def test_exec_has_the_user_folder_and_environment(printed):
    assert printed("exec", "id") == "uid=7(ann) gid=8(own) groups=8(own),50(staff)\n"
    assert printed("exec", "pwd") == "/srv/app\n"
    assert printed("exec", "--cwd", "..", "pwd") == "/srv\n"
    variables = dict(entry.split("=", 1) for entry in printed("exec", "env", "-0").split("\0")[:-1])
    assert variables == {"PATH": "/opt/tools:/usr/bin:/bin", "LINES": "one\ntwo\\n", "HOME": "/srv/ann"}
    assert printed("exec", "--user", "root", "printenv", "HOME") == "/root\n"


def test_env_gives_every_user_its_home(printed, define):
    define("homely", "user ann\nenv HOME=/given\nworkdir /not/yet/there\n")
    for flags in ([], ["--user", "root"]):
        assert printed("exec", *flags, "sh", "-c", "echo ~ $PWD", image="homely") == "/given /not/yet/there\n"


def test_with_no_program_it_runs_entrypoint_and_cmd(printed, server):
    assert printed("exec") == "[a b][]"
    assert server.call("POST", "/v1/exec", {"image": NAME}).json["stdout"] == "[a b][]"
    refused = server.call("POST", "/v1/exec", {})
    assert refused.status == 400 and b"no CMD" in refused.body


def test_an_unknown_user_is_refused(mayfly, define):
    define("stranger", "user bob\n")
    done = mayfly("exec", "--image", "stranger", "true")
    assert done.returncode == 2 and b'no user named "bob"' in done.stderr


def test_files_go_in_and_come_out_at_the_working_folder(printed, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/input").write_text("given")
    script = "stat -c %U project project/input; mkdir project/deep; cp project/input project/deep/made"
    assert printed("exec", "--file", "project", "sh", "-c", script) == "ann\nann\n"
    script += "; echo changed >old.txt"
    printed("exec", "--file", "project", "--user", "root", "--out", "out", "sh", "-c", script)
    out = tmp_path / "out"
    saved = {str(path.relative_to(out)): path.read_text() for path in out.rglob("*") if path.is_file()}
    assert saved == {"project/deep/made": "given", "old.txt": "changed\n"}


@pytest.mark.parametrize(("image", "user"), [("python", "root"), (NAME, "root"), (NAME, "44:55")])
def test_files_belong_to_the_user_who_is_named(printed, tmp_path, image, user):
    (tmp_path / "given").write_text("text")
    script = "echo more >>/given && stat -c %u:%g /given"
    owner = printed("exec", "--user", user, "--file", "given:/given", "sh", "-c", script, image=image)
    assert owner == ("0:0\n" if user == "root" else "44:55\n")


def test_code_runs_as_the_user_in_a_home_of_its_own(printed, tmp_path):
    (tmp_path / "main.py").write_text(
        "import os; open('x', 'w'); print(os.getuid(), os.getgroups(), os.getcwd())"
    )
    assert printed("run", "main.py") == "7 [8, 50] /home/user\n"


def test_changes_are_saved_only_after_success(mayfly, printed, tmp_path):
    flags = ["--user", "root", "--changes", "layer.tar", "sh", "-c"]
    printed("exec", *flags, "rm old.txt; echo new >new.txt")
    before = (tmp_path / "layer.tar").read_bytes()
    with tarfile.open(tmp_path / "layer.tar") as layer:
        files = {member.name: layer.extractfile(member).read() for member in layer if member.isfile()}
    assert files == {"./srv/app/.wh.old.txt": b"", "./srv/app/new.txt": b"new\n"}

    for script, status in [("echo other >new.txt; exit 3", 3), ("touch .wh.kept.txt", 1)]:
        assert mayfly("exec", "--image", NAME, *flags, script).returncode == status
        assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    assert mayfly("exec", "--changes", "absent/layer.tar", "true").returncode == 2


def test_a_sandboxs_shell_keeps_the_images_path(server):
    with Sandbox(image=NAME, server=server.url) as box:
        path, *rest = box.run_command("echo $PATH; id -un; env | grep -c MAYFLY").stdout.split()
    assert path == "/profile/first:/opt/tools:/usr/bin:/bin:/usr/local/bin:/usr/bin:/bin"
    assert rest == ["ann", "0"]


def test_a_tilde_is_the_same_folder_for_files_and_commands(server, define):
    define("homely", SETTINGS + "env HOME=/tmp/own/\n")
    with Sandbox(image="homely", server=server.url) as box:
        box.write_file("~/note", "kept")
        assert box.run_command("cat ~/note /tmp/own/note").stdout == "keptkept"


def test_sandboxes_get_a_disk_unless_they_say_otherwise(server):
    def disk_mib(**fields):
        return server.call("GET", f"/sandboxes/{server.create(**fields).id}").json["diskSizeMB"]

    assert disk_mib(templateID=NAME) == 10240
    assert disk_mib(templateID=NAME, mayfly={"disk_mib": 0}) == disk_mib(templateID="python") == 512
    assert disk_mib(templateID="python", mayfly={"disk_mib": 77}) == 77


def test_a_server_follows_an_image_that_is_rebuilt_or_removed(server, define):
    def call():
        return server.call("POST", "/v1/exec", {"image": "moving", "command": ["printenv", "V"]})

    define("moving", "env V=first\n")
    box = Sandbox(image="moving", server=server.url)
    assert call().json["stdout"] == "first\n"
    descriptors = []
    for version in range(4):
        manifest = define("moving", f"env V={version}\n")
        assert call().json["stdout"] == f"{version}\n"
        descriptors.append(server.descriptors())
    assert eventually(lambda: server.descriptors() <= descriptors[0])
    manifest.unlink()
    assert call().status in (400, 404) and "no image named" in json.dumps(call().json)
    with box:
        assert box.run_command("echo $V").stdout == "first\n"
