"""A small Debian, and a place to import and build images.

No test may give `pull`, FROM or --from a name that a public registry could answer to.
"""

import json
import os
import re
import shutil
import subprocess
import textwrap

import pytest
from debian_root import RELEASE, make_debian


@pytest.fixture(scope="session")
def debian_tar(kept_folder):
    """A tar of Debian 12's smallest root file system."""
    path = kept_folder / f"{RELEASE}-minbase.tar"
    if not path.exists():
        make_debian(path)
    return path


@pytest.fixture(scope="session")
def debian_home(command, debian_tar, tmp_path_factory):
    """A MAYFLY_HOME that holds that Debian as the image `debian`. Tests must not change it."""
    home = tmp_path_factory.mktemp("debian-home")
    environment = os.environ | {"MAYFLY_HOME": str(home)}
    subprocess.run([command, "image", "import", "debian", debian_tar], env=environment, check=True)
    yield home
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def with_debian(debian_home):
    """with_debian(home) gives another MAYFLY_HOME the image `debian`."""

    def add_to(home):
        (home / "images/layers").mkdir(parents=True, exist_ok=True)
        for layer in (debian_home / "images/layers").iterdir():
            os.link(layer, home / "images/layers" / layer.name)
        shutil.copy(debian_home / "images/debian.image", home / "images")

    return add_to


class Site:
    """A context, and a home for images."""

    def __init__(self, command, folder):
        self.command = [command]
        self.home, self.context = folder / "home", folder / "context"
        self.dockerfile = folder / "Dockerfile"
        self.context.mkdir()

    def write(self, files):
        """Each value is a file's content, or its content and its mode."""
        for name, value in files.items():
            content, mode = value if isinstance(value, tuple) else (value, 0o644)
            path = self.context / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(mode)

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [*self.command, *map(str, arguments)],
            env=os.environ | {"MAYFLY_HOME": str(self.home)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            umask=0o022,
            **{"stdin": subprocess.DEVNULL} | options,
        )

    def mayfly(self, *arguments, status=0, **options):
        """Returns the log of `mayfly image`, and the output of another command."""
        with self.start(*arguments, **options) as process:
            output, log = process.communicate()
        assert (process.returncode, "mayfly_image/" in log) == (status, False), log
        return log if arguments[0] == "image" else output

    def build(self, text, *flags, name="made", status=0):
        """Returns the build's log."""
        self.dockerfile.write_bytes(
            textwrap.dedent(text).lstrip("\n").encode() if isinstance(text, str) else text
        )
        return self.mayfly("image", "build", name, "-f", self.dockerfile, self.context, *flags, status=status)

    def steps_done(self, text, *flags, **options):
        """Builds, and returns the steps that did not come from the cache."""
        steps = re.findall(r"^\[\d+/\d+\] (?!FROM)(.*)", self.build(text, *flags, **options), re.MULTILINE)
        return [step for step in steps if not step.endswith(" (cached)")]

    def refusal(self, text, *flags):
        """Returns the error of a build that fails."""
        return self.build(text, *flags, status=1).rpartition("mayfly image: ")[2].strip()

    def shell(self, script, name="made"):
        """Returns the lines that a script prints in an image."""
        return self.mayfly("exec", "--image", name, "--", "/bin/sh", "-ec", script).splitlines()

    def listing(self, folder):
        """Returns the mode, owner and path of everything in one of the image's folders."""
        return self.shell(f"find {folder} -mindepth 1 -printf '%P %y %m %U:%G\\n' | LC_ALL=C sort")

    def manifest(self, name="made"):
        return (self.home / f"images/{name}.image").read_text().splitlines()

    def layers(self, name="made"):
        return [line.split()[1] for line in self.manifest(name) if line.startswith("layer ")]

    def rows(self):
        """Returns what `mayfly image list --json` says."""
        with self.start("image", "list", "--json") as process:
            return [json.loads(line) for line in process.stdout]

    def stored_layers(self):
        return {path.stem for path in self.home.glob("images/layers/*")}

    def store_state(self):
        """Returns the inode and the time of every file in the store, but for its locks."""
        paths = (path for path in self.home.glob("images/**/*") if path.name not in (".lock", ".holds"))
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths if path.is_file()}


@pytest.fixture
def site(command, tmp_path):
    umask = os.umask(0o022)
    yield Site(command, tmp_path)
    os.umask(umask)
    shutil.rmtree(tmp_path / "home", ignore_errors=True)
