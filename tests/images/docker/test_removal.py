"""`rm` and `prune` free what nothing needs, and never what something does."""

import os
import signal
import subprocess

import pytest
from images.docker.archives import layout_of, member, shell_layer, tar_of, tar_of_files
from serve.harness import Box, Server, eventually

# Large enough to be mapped only as the guest reaches it, so that the VM needs the file after its removal.
LARGE = bytes(range(256)) * 300_000 + b"the end"


def own(text):
    return layout_of([shell_layer(), tar_of(member("own", text))])


def remove_all(site, name):
    site.mayfly("image", "rm", name)
    site.mayfly("image", "prune")
    assert not site.stored_layers()


def test_a_shared_layer_goes_with_its_last_image(site, load):
    load("one", own(b"1"))
    load("two", own(b"2"))
    assert "Removed one, which freed 12 KiB" in site.mayfly("image", "rm", "one")
    site.mayfly("image", "prune")
    assert site.stored_layers() == set(site.layers("two"))
    assert site.shell("cat /own", "two") == ["2"]
    load("two", own(b"3"))
    assert site.stored_layers() == set(site.layers("two"))
    site.mayfly("image", "rm", "two")
    assert not site.stored_layers()
    site.mayfly("image", "prune")
    assert not site.store_state()
    assert not list(site.home.glob("cache/templates/two*"))


def test_rm_removes_all_or_none(site, load):
    load("made", own(b""))
    assert "no image called absent" in site.mayfly("image", "rm", "made", "absent", status=1)
    assert "shipped with Mayfly" in site.mayfly("image", "rm", "made", "python", status=1)
    assert site.shell("echo there") == ["there"]


def test_the_build_cache_keeps_its_layers_until_it_is_pruned(site, load):
    load("base", own(b"base"))
    text = "FROM base\nRUN echo more >>/own"
    site.build(text)
    site.mayfly("image", "rm", "made")
    assert site.steps_done(text) == []
    site.mayfly("image", "rm", "base")
    site.mayfly("image", "prune")
    assert site.shell("cat /own") == ["basemore"]
    remove_all(site, "made")


def test_no_layer_goes_while_a_manifest_is_unreadable(site, load):
    load("made", own(b""))
    layers = site.stored_layers()
    (site.home / "images/made.image").write_text("mayfly-image 99\n")
    assert "No layer is deleted while an image cannot be read" in site.mayfly("image", "prune")
    assert site.stored_layers() == layers


def test_a_running_vm_keeps_its_files(site, load):
    load("made", layout_of([shell_layer(), tar_of(member("large", LARGE))]))
    script = "echo ready; read line; busybox tail -c 7 /large"
    with site.start("exec", "--image", "made", "--", "sh", "-c", script, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        remove_all(site, "made")
        assert process.communicate("go\n")[0] == "the end"


def test_sandboxes_pause_fork_and_resume_after_their_image_is_gone(site, command, tmp_path):
    site.write({"large": LARGE})
    site.build("FROM python\nCOPY large /")
    server = Server(command, tmp_path / "server", environment={"MAYFLY_HOME": str(site.home)})
    try:
        paused, running = (server.create(templateID="made", mayfly={"disk_mib": 0}) for _ in range(2))
        assert [box.value("kept = 42") for box in (paused, running)] == [None, None]
        assert paused.control("pause").status == 204
        remove_all(site, "made")
        fork = Box(server, running.control("fork").json[0]["sandbox"])
        assert running.control("pause").status == 204
        assert server.stop() == 0
        site.mayfly("image", "prune")
        server.start()
        for box in (paused, running, fork):
            assert box.control("connect").status in (200, 201)
            assert box.value("kept, open('/large', 'rb').read()[-7:]") == "(42, b'the end')"
    finally:
        server.close()


def test_a_sandbox_that_was_never_saved_can_be_paused_after_its_image_is_gone(site, command, tmp_path):
    site.write({"file": "text"})
    site.build("FROM python\nCOPY file /")
    server = Server(command, tmp_path / "server", environment={"MAYFLY_HOME": str(site.home)})
    try:
        box = server.create(templateID="made")
        remove_all(site, "made")
        assert (box.control("pause").status, box.control("connect").status) == (204, 201)
        assert box.value("open('/file').read()") == "text"
    finally:
        server.close()


def test_a_build_keeps_its_base_and_its_steps(site, load, tmp_path):
    load("base", own(b"base "))
    site.dockerfile.write_text(
        "FROM base\nRUN echo one >>/own\nRUN echo ready; busybox sleep 1\nRUN cat /own"
    )
    with site.start("image", "build", "made", "-f", site.dockerfile) as build:
        assert "ready\n" in iter(build.stderr.readline, "")
        build.send_signal(signal.SIGSTOP)
        try:
            site.mayfly("image", "rm", "base")
            site.mayfly("image", "prune")
        finally:
            build.send_signal(signal.SIGCONT)
        log = build.communicate()[1]
    assert build.returncode == 0, log
    assert site.shell("cat /own") == ["base one"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_import_that_is_ended_leaves_nothing_for_good(site, number):
    reading, writing = os.pipe()
    with site.start("image", "import", "made", "-", stdin=reading) as process:
        os.write(writing, tar_of_files(layout_of([tar_of()]))[:2000])
        eventually(lambda: list(site.home.glob("images/.scratch/*")))
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    os.close(reading), os.close(writing)
    if number == signal.SIGKILL:
        site.mayfly("image", "prune")
    assert not list(site.home.glob("images/.scratch/*"))
    assert not site.store_state()
