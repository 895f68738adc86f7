"""CPython's suite with the default image's own Python."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from .driver import read_cases
from .sides import ENVIRONMENT, HERE, Sides, confined_command

LIBRARY = "usr/lib/python3.13"
IMAGE = "conformance"


class CPythonSides(Sides):
    """The tests are a layer on the python image, and a copy of its whole tree on the host."""

    required_percent = 97

    def __init__(self, build: Path, cache: Path) -> None:
        self.sdk = (build / "guest/sdk").resolve()
        binaries = ["usr/bin/python3", "usr/lib/libpython3.13.so.1.0", "lib/ld-musl-x86_64.so.1"]
        inputs = [self.sdk / "root" / name for name in binaries]
        key = hashlib.sha256(b"".join(path.read_bytes() for path in [*inputs, HERE / "driver.py"]))
        super().__init__(build, "cpython", cache / "conformance" / key.hexdigest()[:16], read_cases)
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

    def _python_on_host(self, *arguments: str) -> list[str]:
        command = confined_command(self.work / "root")
        command += ["--ro-bind", str(HERE / "driver.py"), "/home/user/driver.py"]
        python = "/usr/bin/python3"
        return [*command, python, "-c", (HERE / "drop_root.py").read_text(), python, *arguments]

    def list_modules(self) -> list[str]:
        """Ask the suite's own runner."""
        command = self._python_on_host("-m", "test", "--list-tests")
        return subprocess.check_output(command, env=ENVIRONMENT, text=True).split()

    def host_command(self, module: str) -> list[str]:
        """Run the driver with the guest's Python."""
        return self._python_on_host("driver.py", module)

    def guest_arguments(self, module: str, flags: list[str]) -> list[str]:
        """Run the driver as `mayfly run` runs any program."""
        return ["run", "--image", IMAGE, *flags, str(HERE / "driver.py"), module]
