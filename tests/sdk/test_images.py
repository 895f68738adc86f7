"""mayfly.images, and a local server that sees what it makes."""

import io
import tarfile
from pathlib import Path

import mayfly
import mayfly.images
import pytest


def names():
    return {image.name for image in mayfly.images.list()}


def test_a_dockerfile_is_built_used_rebuilt_and_removed(tmp_path):
    (tmp_path / "Dockerfile").write_text('FROM python\nUSER root\nARG WORD\nRUN echo "$WORD" >/word\n')
    for word in ("-a b", "second"):
        lines = []
        mayfly.images.build("mine", tmp_path, build_args={"WORD": word}, on_progress=lines.append)
        assert any("RUN" in line for line in lines)
        assert mayfly.exec(["cat", "/word"], image="mine").stdout == f"{word}\n"
    assert {"mine", "python"} <= names()
    mayfly.images.remove("mine")
    mayfly.images.prune()
    assert "mine" not in names()


def test_files_and_modules_are_added_to_a_base(tmp_path):
    (tmp_path / "given").write_text("text")
    mayfly.images.build(
        "more", base="python", add={tmp_path / "given": "/opt/given"}, preload=["csv", "uuid"]
    )
    code = "import sys; print(open('/opt/given').read(), 'uuid' in sys.modules)"
    assert mayfly.run(code, image="more").stdout == "text True\n"


def test_an_archive_is_imported(tmp_path):
    with tarfile.open(tmp_path / "root.tar", "w") as tar:
        entry, content = tarfile.TarInfo("bin/busybox"), Path("/bin/busybox").read_bytes()
        entry.size, entry.mode = len(content), 0o755
        tar.addfile(entry, io.BytesIO(content))
    mayfly.images.import_archive("tiny", tmp_path / "root.tar")
    assert mayfly.exec(["busybox", "echo", "here"], image="tiny").stdout == "here\n"
    assert not next(image for image in mayfly.images.list() if image.name == "tiny").has_runner


def test_a_failure_names_its_cause(tmp_path):
    (tmp_path / "Dockerfile").write_text("FROM python\nRUN echo the$((6 * 7))cause; exit 3\n")
    with pytest.raises(mayfly.Error, match="the42cause"):
        mayfly.images.build("broken", tmp_path)
    with pytest.raises(mayfly.Error, match="absent.tar"):
        mayfly.images.import_archive("broken", tmp_path / "absent.tar")
    assert "broken" not in names()
