"""Importing what the tests wrote, and Debian's docker-registry on loopback."""

import json
import os
import re
import shutil
import subprocess

import pytest
from images.docker.archives import write_files
from serve.harness import eventually


@pytest.fixture
def load(site, tmp_path):
    """load(name, content, *flags) imports an archive's bytes or a folder's files, and returns the log."""

    def load_image(name, content, *flags, status=0):
        path = tmp_path / "source"
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            write_files(path, content)
        log = site.mayfly("image", "import", name, path, *flags, status=status)
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        return log

    return load_image


class Registry:
    """A registry on a free port. `settings` are added to its configuration."""

    def __init__(self, folder, **settings):
        self.folder, self.log = folder, folder / "log"
        settings |= {"version": "0.1", "http": {"addr": "127.0.0.1:0"}}
        settings["storage"] = {"filesystem": {"rootdirectory": str(folder)}}
        (folder / "config.yml").write_text(json.dumps(settings))
        with self.log.open("ab") as log:
            command = ["docker-registry", "serve", folder / "config.yml"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={"PATH": os.environ["PATH"]})
        listening = re.compile(r"listening on (127\.0\.0\.1:\d+)")
        self.address = eventually(lambda: listening.search(self.log.read_text()))[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def push(self, name, files, *flags):
        """Uploads the image in a layout's files, and returns its reference."""
        layout = write_files(self.folder / "layout", files)
        copy = ["skopeo", "--insecure-policy", "copy", "--quiet", "--all", "--dest-tls-verify=false", *flags]
        subprocess.run([*copy, f"oci:{layout}:latest", f"docker://{self.address}/{name}"], check=True)
        shutil.rmtree(layout)
        return f"{self.address}/{name}"

    def blob(self, digest):
        """Returns the file in which the registry keeps a blob."""
        digits = digest.removeprefix("sha256:")
        return self.folder / f"docker/registry/v2/blobs/sha256/{digits[:2]}/{digits}/data"

    def downloads(self, digest):
        return len(re.findall(f'"GET /v2/\\S+/blobs/{digest} ', self.log.read_text()))


@pytest.fixture(scope="session")
def start_registry(tmp_path_factory):
    return lambda **settings: Registry(tmp_path_factory.mktemp("registry"), **settings)


@pytest.fixture(scope="session")
def registry(start_registry):
    with start_registry() as started:
        yield started
