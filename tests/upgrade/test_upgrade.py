"""What a build of an earlier commit stores, this one opens, once the earlier installation is gone."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from serve.harness import Server

COMMITS = re.findall(r"^[0-9a-f]+", (Path(__file__).parent / "commits.txt").read_text(), re.MULTILINE)


class Installation:
    """One prefix and one home, which hold the earlier build until `upgrade`."""

    def __init__(self, earlier, present, folder):
        self.present, self.folder = present, folder
        self.command = folder / "prefix/bin/mayfly"
        self.environment = {"MAYFLY_HOME": str(folder / "home")}
        self._install(earlier)

    def _install(self, build):
        for part in ("bin", "libexec", "share"):
            shutil.copytree(
                build / part, self.folder / "prefix" / part, ignore=shutil.ignore_patterns("data*")
            )

    def upgrade(self):
        shutil.rmtree(self.folder / "prefix")
        self._install(self.present)

    def mayfly(self, *arguments):
        done = subprocess.run(
            [self.command, *arguments],
            cwd=self.folder,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(params=COMMITS)
def installation(request, command, tmp_path):
    present = Path(command).parents[1]
    earlier = present / "earlier" / request.param
    if not (earlier / ".built").exists():
        pytest.skip(f"{request.param} is not built: `make test` does that, in a clone with its history")
    yield Installation(earlier / "build", present, tmp_path)
    for part in ("prefix", "home"):
        shutil.rmtree(tmp_path / part, ignore_errors=True)


def test_paused_sandboxes_and_snapshots(installation, tmp_path):
    server = Server(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        box = server.create()
        box.value("import subprocess; x = 'kept'; cat = subprocess.Popen('cat', stdin=-1, stdout=-1)")
        assert box.call("POST", "/files?path=note", b"written").status == 200
        assert box.control("snapshots", {"name": "before"}).status == 201
        assert server.stop() == 0
        installation.upgrade()
        server.start()

        for each in (box, server.create(templateID="before")):
            assert each.value("x + cat.communicate(b'!')[0].decode()") == "kept!"
            assert each.call("GET", "/files?path=note").body == b"written"
            assert each.value("import wave; subprocess.getoutput('python3 -c \"print(6 * 7)\"')") == "42"
        assert box.control("pause").status == 204
        assert box.control("connect").status == 201
        assert box.value("x") == "kept"
    finally:
        server.close()


def test_images(installation, tmp_path):
    (tmp_path / "mine.py").write_text("WORD = 'kept'")
    added = "mine.py:/usr/lib/python3.13/site-packages/mine.py"
    installation.mayfly("image", "build", "mine", "--add", added, "--preload", "mine")
    installation.upgrade()
    code = "import sys; print(sys.modules['mine'].WORD)"
    assert installation.mayfly("run", "--image", "mine", "-c", code) == "kept\n"


def test_results_that_were_cut_short(installation, tmp_path):
    rows = [{"code": f"x = {number}", "test": "assert x % 2"} for number in range(4)]
    (tmp_path / "samples").write_text("".join(json.dumps(row) + "\n" for row in rows))
    results = tmp_path / "results"
    installation.mayfly("grade", "samples", "-o", "results")
    kept = "".join(results.read_text().splitlines(True)[:2])
    results.write_text(kept)
    installation.upgrade()
    installation.mayfly("grade", "samples", "-o", "results", "--resume")
    assert results.read_text().startswith(kept)
    assert [json.loads(line)["passed"] for line in results.read_text().splitlines()] == [False, True] * 2
