"""A place to build Dockerfiles. They stand on the image `python`, so that no test asks a registry."""

import os
import re
import shutil
import subprocess
import textwrap

import pytest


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


@pytest.fixture
def site(command, tmp_path):
    umask = os.umask(0o022)
    yield Site(command, tmp_path)
    os.umask(umask)
    shutil.rmtree(tmp_path / "home", ignore_errors=True)
