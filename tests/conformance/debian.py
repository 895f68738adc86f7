"""Suites that run in Debian. Each file in suites/ describes one, as its SUITE."""

import hashlib
import importlib
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from debian_root import RELEASE, make_debian

from .sides import ENVIRONMENT, HERE, CaseReader, Sides, confined_command

IMAGE = "conformance"
PROCESSES_MAX = 1024

# The host's side gets the guest's user, signals and umask, and keeps the caller's `nice` in its new session.
AS_IN_THE_GUEST = """
(nice >/proc/self/autogroup) 2>/dev/null
umask 022
[ "$(id -u)" != 0 ] || { chown user: .; set -- setpriv --reuid=user --regid=user --init-groups "$@"; }
exec env --default-signal "$@"
"""


@dataclass(frozen=True)
class Suite:
    """The three scripts are for sh. Those that list and run do so as `user`, in an empty /home/user."""

    packages: list[str]  # to add to Debian's smallest system
    list_script: str  # prints the modules' names
    run_script: str  # runs the module "$1"
    read_cases: CaseReader
    setup_script: str = ""  # finishes the system, as root, and may use apt
    files: dict[str, Path] = field(default_factory=dict)  # copied to these paths in the system


def suite_names() -> list[str]:
    """Return the names that --suite takes for these suites."""
    return sorted(path.stem.replace("_", "-") for path in (HERE / "suites").glob("[a-z]*.py"))


class DebianSides(Sides):
    """One tar of a Debian system is the guest's image and, unpacked, the host's tree."""

    required_percent = 99

    def __init__(self, build: Path, cache: Path, name: str) -> None:
        self.suite: Suite = importlib.import_module(f".suites.{name.replace('-', '_')}", __package__).SUITE
        recipe = [RELEASE, self.suite.packages, self.suite.setup_script]
        recipe += [[path, source.read_text()] for path, source in self.suite.files.items()]
        self.tar = cache / "conformance" / f"{name}-{digest(recipe)}" / "root.tar"
        if not self.tar.exists():
            self._make_tar()
        # A tar that is made again may have newer packages, so results belong to one making of it.
        self.version = f"{self.tar} {self.tar.stat().st_mtime_ns}"
        results = self.tar.with_name(digest([self.version, self.suite.run_script]))
        super().__init__(build, name, results, self.suite.read_cases)
        self._unpack()

    def _make_tar(self) -> None:
        print(f"Making {self.tar}", file=sys.stderr)
        script = f"useradd --create-home --uid 1000 user\n{self.suite.setup_script}"
        hooks = [f"upload {shlex.quote(str(source))} {path}" for path, source in self.suite.files.items()]
        hooks.append(f'chroot "$1" sh -ec {shlex.quote(script)}')
        # The host's side must find the names that the guest's kernel provides.
        hooks.append(r'printf "127.0.0.1 localhost mayfly\n::1 localhost\n" >"$1/etc/hosts"')
        flags = [
            f"--include={','.join(self.suite.packages)}",
            *(f"--customize-hook={hook}" for hook in hooks),
        ]
        make_debian(self.tar, *flags)

    def _unpack(self) -> None:
        stamp, root = self.work / "version", self.work / "root"
        if stamp.exists() and stamp.read_text() == self.version:
            return
        stamp.unlink(missing_ok=True)
        for folder in (root, self.work / "home", self.guest_results):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        subprocess.run(
            ["tar", "--numeric-owner", "--exclude=./dev/*", "-xpf", self.tar, "-C", root], check=True
        )
        stamp.write_text(self.version)

    def build_image(self) -> None:
        """Import the tar, unless that has been done."""
        if not (self.work / f"home/images/{IMAGE}.image").exists():
            command = [self.mayfly, "image", "import", IMAGE, str(self.tar)]
            subprocess.run(command, env=self.guest_environment, stdout=subprocess.DEVNULL, check=True)

    def _script_on_host(self, script: str, *arguments: str) -> list[str]:
        command = confined_command(self.work / "root")
        return [*command, "sh", "-c", AS_IN_THE_GUEST, "sh", "sh", "-c", script, "sh", *arguments]

    def list_modules(self) -> list[str]:
        """Run the suite's list_script on the host."""
        return subprocess.check_output(
            self._script_on_host(self.suite.list_script), env=ENVIRONMENT, text=True
        ).split()

    def host_command(self, module: str) -> list[str]:
        """Run the suite's run_script in the unpacked tree."""
        return self._script_on_host(self.suite.run_script, module)

    def guest_arguments(self, module: str, flags: list[str]) -> list[str]:
        """Run the suite's run_script with `mayfly exec`."""
        flags = [
            *flags,
            f"--image={IMAGE}",
            "--user=user",
            "--cwd=/home/user",
            f"--max-processes={PROCESSES_MAX}",
        ]
        flags += [f"--env={name}={value}" for name, value in ENVIRONMENT.items()]
        return ["exec", *flags, "--", "sh", "-c", self.suite.run_script, "sh", module]


def digest(parts: object) -> str:
    """Return a short name that stands for these values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
