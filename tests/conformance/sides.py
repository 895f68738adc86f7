"""The two places where a module runs: a VM, and Linux with the same files and no network but loopback."""

import contextlib
import hashlib
import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from .driver import MARKER

HERE = Path(__file__).parent
LIBRARY = "usr/lib/python3.13"
IMAGE = "conformance"
HOST_TIMEOUT_S = 1200
GUEST_MEMORY_MIB = 4096
GUEST_OUTPUT_BYTES = 256 << 20
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": "/home/user",
    "USER": "user",
    "PYTHONHASHSEED": "0",
    "LANG": "C.UTF-8",
}


@dataclass
class Outcome:
    """One module on one side. `ending` says why it has no cases, if it crashed or hung."""

    cases: dict[str, str]
    ending: str
    seconds: float

    @classmethod
    def load(cls, path: Path) -> "Outcome":
        """Read a saved outcome."""
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        """Write it whole or not at all."""
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(path)


def run_logged(command: list[str], log: Path, timeout_s: float, environment: dict[str, str]) -> Outcome:
    """Run the driver by that command, keeping its output in `log`."""
    started = time.monotonic()
    with log.open("wb") as file:
        try:
            status = subprocess.call(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                timeout=timeout_s,
                env=environment,
            )
        except subprocess.TimeoutExpired:
            status = 124
    if status == -signal.SIGINT:
        raise KeyboardInterrupt  # It says nothing of the module, so it must not be saved.
    seconds = time.monotonic() - started
    lines = log.read_text(errors="replace").split("\n")
    reports = [line.removeprefix(MARKER) for line in lines if line.startswith(MARKER)]
    if status == 0 and reports:
        with contextlib.suppress(ValueError):
            return Outcome(json.loads(reports[-1]), "", seconds)
    return Outcome({}, "it hung" if status == 124 else f"it ended with status {status}", seconds)


class Sides:
    """Builds what each side needs under `build`/conformance, and runs modules there."""

    def __init__(self, build: Path, cache: Path) -> None:
        self.sdk = (build / "guest/sdk").resolve()
        self.mayfly = str(build / "bin/mayfly")
        self.work = build / "conformance"
        self.guest_environment = os.environ | {"MAYFLY_HOME": str(self.work / "home")}
        binaries = ["usr/bin/python3", "usr/lib/libpython3.13.so.1.0", "lib/ld-musl-x86_64.so.1"]
        inputs = [self.sdk / "root" / name for name in binaries]
        key = hashlib.sha256(b"".join(path.read_bytes() for path in [*inputs, HERE / "driver.py"]))
        self.host_results = cache / "conformance" / key.hexdigest()[:16]
        self.guest_results = self.work / "guest"
        for folder in (self.host_results, self.guest_results):
            folder.mkdir(parents=True, exist_ok=True)
        self._lay_out_files()

    def _lay_out_files(self) -> None:
        """Make `layer`, the tests as the guest gets them, and `root`, the whole tree for the host."""
        stamp = self.work / "sdk"
        if stamp.exists() and stamp.read_text() == str(self.sdk):
            return
        stamp.unlink(missing_ok=True)
        layer, root = self.work / "layer", self.work / "root"
        for folder in (layer, root, self.work / "home"):
            shutil.rmtree(folder, ignore_errors=True)
        tests = layer / LIBRARY / "test"
        shutil.copytree(self.sdk / "python-tests", tests)
        shutil.copytree(self.sdk / "python-test-modules", layer / LIBRARY / "lib-dynload")
        compile_all = [
            "-m",
            "compileall",
            "-q",
            "--invalidation-mode",
            "unchecked-hash",
            "-s",
            str(layer),
            "-p",
            "/",
        ]
        shared = [str(tests / name) for name in ("support", "libregrtest")]
        subprocess.run([str(self.sdk / "bin/python3"), "-B", *compile_all, *shared], check=True)
        shutil.copytree(self.sdk / "root", root, symlinks=True)
        shutil.copytree(layer, root, dirs_exist_ok=True)
        (root / "home/user").mkdir(exist_ok=True)
        stamp.write_text(str(self.sdk))

    def build_image(self) -> None:
        """Stack the tests on the python image."""
        command = [self.mayfly, "image", "build", IMAGE, "--add", f"{self.work / 'layer/usr'}:/usr"]
        subprocess.run(command, env=self.guest_environment, stdout=subprocess.DEVNULL, check=True)

    def host_command(self, *arguments: str) -> list[str]:
        """Return the command that runs the guest's Python on this machine, in namespaces of its own."""
        command = [
            shutil.which("bwrap") or "bwrap",
            "--die-with-parent",
            "--new-session",
            "--hostname",
            "mayfly",
        ]
        command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        if os.getuid() != 0:
            command += ["--unshare-user", "--uid", "1000", "--gid", "1000"]
        # Where root owns the tree, its permissions protect it, and tests get the error that they expect.
        command += ["--bind" if os.getuid() == 0 else "--ro-bind", str(self.work / "root"), "/"]
        command += ["--proc", "/proc", "--dev", "/dev"]
        for folder in ("/tmp", "/var/tmp", "/dev/shm"):
            command += ["--perms", "1777", "--tmpfs", folder]
        command += ["--tmpfs", "/home/user", "--chdir", "/home/user"]
        command += ["--ro-bind", str(HERE / "driver.py"), "/home/user/driver.py"]
        python = "/usr/bin/python3"
        return [*command, python, "-c", (HERE / "drop_root.py").read_text(), python, *arguments]

    def list_modules(self) -> list[str]:
        """Return the names of all the suite's modules."""
        listed = subprocess.check_output(
            self.host_command("-m", "test", "--list-tests"), env=ENVIRONMENT, text=True
        )
        return listed.split()

    def on_host(self, module: str) -> Outcome:
        """Run the module on the host, unless this build has been run there before."""
        saved = self.host_results / f"{module}.json"
        if not saved.exists():
            log = self.host_results / f"{module}.log"
            run_logged(self.host_command("driver.py", module), log, HOST_TIMEOUT_S, ENVIRONMENT).save(saved)
        return Outcome.load(saved)

    def in_guest(self, module: str, timeout_s: float, reuse: bool) -> Outcome:
        """Run the module as an ordinary job."""
        saved = self.guest_results / f"{module}.json"
        if not (reuse and saved.exists()):
            command = [self.mayfly, "run", "--image", IMAGE, "--debug", f"--memory={GUEST_MEMORY_MIB}"]
            command += [
                f"--timeout={timeout_s}",
                f"--wall-timeout={timeout_s}",
                f"--max-output={GUEST_OUTPUT_BYTES}",
            ]
            command += [str(HERE / "driver.py"), module]
            log = self.guest_results / f"{module}.log"
            run_logged(command, log, 10 * timeout_s, self.guest_environment).save(saved)
        return Outcome.load(saved)
