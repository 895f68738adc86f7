"""The cache of templates and the checking of layers, in a private copy of the installation."""

import os
import resource
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest


class Installation:
    """Links to the built files, which a test replaces with copies before it changes them."""

    def __init__(self, command, folder):
        self.command, self.prefix, self.home = command, folder / "prefix", folder / "home"
        self.share = self.prefix / "share/mayfly"
        self.templates = self.home / "cache/templates"
        for part in ("share", "libexec"):
            source = Path(command).parent.parent / part
            shutil.copytree(source, self.prefix / part, symlinks=True, copy_function=os.symlink)
        self.environment = {"MAYFLY_HOME": str(self.home), "MAYFLY_PREFIX": str(self.prefix)}

    def start(self, *flags, code="print(1+1)", under=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        arguments = [*under, self.command, "run", *flags, "-c", code]
        return subprocess.Popen(arguments, env=self.environment, text=True, **pipes, **options)

    def works(self, *flags, **options):
        """Return the one template that there is after a run."""
        process = self.start(*flags, **options)
        output, errors = process.communicate()
        assert (output, process.returncode) == ("2\n", 0), errors
        [template] = self.templates.iterdir()
        return template

    def fails(self, *flags, **options):
        """Return the message of a run that must not get as far as its code."""
        process = self.start(*flags, **options)
        output, errors = process.communicate()
        assert output == "" and process.returncode in (2, 125), (process.returncode, errors)
        return errors

    def own(self, name):
        path = self.share / name
        content = path.read_bytes()
        path.unlink()
        path.write_bytes(content)
        return path

    def add_image(self, name, *lines):
        manifest = (self.share / "images/python.image").read_text().replace(" ../", f" {self.share}/")
        (self.home / "images").mkdir(parents=True, exist_ok=True)
        (self.home / "images" / f"{name}.image").write_text(manifest + "".join(f"{line}\n" for line in lines))


@pytest.fixture
def installation(command, tmp_path):
    yield Installation(command, tmp_path)
    shutil.rmtree(tmp_path)


def flip(path, share):
    """Change one bit, and neither the size nor the mtime."""
    status = path.stat()
    time.sleep(0.02)  # Some file systems keep ctime only to the tick.
    with open(path, "r+b") as file:
        offset = int((status.st_size - 1) * share)
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1]), offset)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def cut(path, share):
    os.truncate(path, int(path.stat().st_size * share))


def test_a_sound_template_is_kept(installation):
    template = installation.works()
    built_ns = template.stat().st_mtime_ns
    os.link(template, installation.home / "link")
    assert installation.works().stat().st_mtime_ns == built_ns


def test_first_runs_at_once_build_one_template(installation):
    processes = [installation.start() for _ in range(4)]
    assert [process.communicate()[0] for process in processes] == ["2\n"] * 4
    installation.works()


def test_a_run_killed_while_it_builds_leaves_a_working_cache(installation):
    for _ in range(10):
        shutil.rmtree(installation.templates, ignore_errors=True)
        with installation.start() as process:
            while process.poll() is None and not any(installation.templates.glob(".*")):
                time.sleep(0.001)
            process.kill()
        if any(installation.templates.glob(".*")):
            break
    else:
        pytest.fail("no run was caught in the middle of writing")
    assert not installation.works().name.startswith(".")


@pytest.mark.parametrize(("damage", "share"), [(flip, 0), (flip, 0.5), (flip, 1), (cut, 0), (cut, 0.9)])
def test_a_damaged_template_is_rebuilt(installation, damage, share):
    template = installation.works()
    damage(template, share)
    damaged = template.read_bytes()
    assert installation.works().read_bytes() != damaged


def test_a_stale_template_is_replaced(installation):
    names = {installation.works().name}
    installation.own("kernel.bin")
    names.add(installation.works().name)
    installation.add_image("python", "env NAME=2")
    names.add(installation.works(code="import os; print(os.environ['NAME'])").name)
    installation.add_image("python", "env NAME=2", "preload wave")
    names.add(installation.works(code="import sys; print(1 + ('wave' in sys.modules))").name)
    assert len(names) == 4


@pytest.mark.parametrize("layer", ["base.erofs", "runner.erofs"])
@pytest.mark.parametrize("damage", [flip, cut])
def test_a_damaged_layer_is_named(installation, layer, damage):
    path = installation.own(f"layers/{layer}")
    installation.works()
    damage(path, 0.7)
    assert f"{layer} is damaged" in installation.fails()


def test_bad_images_are_refused_with_their_cause(installation):
    assert "no image named" in installation.fails("--image", "missing")
    assert "an image's name" in installation.fails("--image", "../images/python")
    installation.add_image("odd", "colour red")
    assert "odd.image: line 5" in installation.fails("--image", "odd")
    installation.add_image("odd", "preload no_such_module")
    assert "No module named 'no_such_module'" in installation.fails("--image", "odd")
    assert not any(installation.templates.iterdir())


def test_a_template_that_cannot_be_written_leaves_nothing(installation):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert "File too large" in installation.fails(preexec_fn=limit_files)
    assert not any(installation.templates.iterdir())
    installation.works()


def test_a_full_disk_is_named(installation):
    installation.home.mkdir()
    script = 'mount -t tmpfs -o size=1m none "$MAYFLY_HOME" && exec "$@"'
    small_disk = [shutil.which("unshare"), "--mount", "/bin/sh", "-c", script, "sh"]
    if subprocess.run([*small_disk, "true"], env=installation.environment, capture_output=True).returncode:
        pytest.skip("this user cannot mount a file system")
    assert "No space left on device" in installation.fails(under=small_disk)


def test_monitors_get_a_cgroup_each(installation):
    parent = installation.home / "mock-cgroup"
    installation.environment["MAYFLY_CGROUP"] = str(parent)
    (parent / "mayfly-vmm-2000000000").mkdir(parents=True)
    assert "not a cgroup v2 folder" in installation.fails()

    (parent / "cgroup.controllers").write_text("memory pids\n")
    installation.works()
    before = set(parent.iterdir())
    installation.works("--memory", "100")
    [group] = set(parent.iterdir()) - before
    settings = {path.name: int(path.read_text()) for path in group.iterdir()}
    pid = int(group.name.removeprefix("mayfly-vmm-"))
    assert settings == {"cgroup.procs": pid, "pids.max": 8, "memory.max": (100 + 512) << 20}
    assert not (parent / "mayfly-vmm-2000000000").exists()


def test_a_working_set_is_only_a_hint(installation):
    template = installation.works()
    [listing] = (installation.home / "cache/pages").iterdir()
    count, *pages = struct.unpack("256I", listing.read_bytes())
    assert listing.name == template.name
    assert 20 < count < 200 and pages[:count] == sorted(set(pages[:count]))

    every_early_page = struct.pack("256I", 2**32 - 1, *range(255))
    for content in (every_early_page, b"\xff" * 1024, b"short", b"\1" * 5000):
        listing.write_bytes(content)
        assert installation.works() == template
    listing.unlink()
    assert installation.works() == template
