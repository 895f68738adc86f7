"""Commands, terminals, users and watchers in a Docker image that has no Python and no bash."""

import os
import subprocess

import e2b
import pytest
from images.docker.archives import layout_of, member, shell_layer, tar_of, tar_of_files
from serve.streams import Screen

ACCOUNTS = b"root:x:0:0::/root:/bin/sh\napp:x:500:500::/srv:/bin/sh\n"
PROFILE = member("etc/profile", b"PATH=/usr/local/bin:/bin; READ=yes; export READ\n")


@pytest.fixture
def serve_image(command, serve, tmp_path):
    def start():
        settings = {"User": "app", "Env": ["PATH=/opt/tools:/bin"]}
        layer = tar_of(member("etc/passwd", ACCOUNTS), PROFILE, member("srv/note", b""))
        (tmp_path / "image").write_bytes(tar_of_files(layout_of([shell_layer(), layer], settings)))
        environment = {"MAYFLY_HOME": str(tmp_path / "home")}
        importing = [command, "image", "import", "bare", tmp_path / "image"]
        subprocess.run(importing, env=os.environ | environment, check=True, capture_output=True)
        return serve("--image", "bare", environment=environment)

    return start


def test_the_name_user_is_the_images_user_until_it_has_an_account(serve_image):
    serve_image()
    sandbox = e2b.Sandbox.create()

    def who(user):
        return sandbox.commands.run("echo $(id -u) $USER $HOME $PWD", user=user).stdout

    assert [who(None), who("user")] == ["500 app /srv /home/user\n"] * 2
    assert who("app") == "500 app /srv /srv\n"
    assert sandbox.files.write("~/mine", "", user="user").path == "/srv/mine"
    assert (sandbox.files.get_info("/srv/mine").owner, sandbox.files.get_info("/srv/mine").group) == (
        "app",
        "500",
    )
    sandbox.files.write("/etc/passwd", ACCOUNTS + b"user:x:1000:1000::/bin:/bin/sh\n", user="root")
    assert [who(None), who("user")] == ["500 app /srv /home/user\n", "1000 user /bin /bin\n"]


def test_a_terminal_and_a_long_line_keep_the_images_path(serve_image):
    server = serve_image()
    Screen.open(server.create()).type("echo $READ=$PATH=$MAYFLY_PATH=\n").expect(
        "yes=[^=]*/opt/tools:/bin.*=="
    )
    output = e2b.Sandbox.create().commands.run(f": {'x' * 300000}; echo $READ $# $PATH").stdout
    assert output.startswith("yes 0 /opt/tools:/bin")


def test_a_folder_of_the_image_is_watched(serve_image):
    serve_image()
    sandbox = e2b.Sandbox.create()
    handle = sandbox.files.watch_dir("/", recursive=True)
    sandbox.commands.run("echo more >> /srv/note", user="root")
    assert [(each.type.value, each.name) for each in handle.get_new_events()] == [("write", "srv/note")]
