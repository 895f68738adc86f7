"""Builds the image with buildah, and runs it with podman and runc under the chart's security context."""

import contextlib
import os
import stat
import subprocess
from pathlib import Path

import pytest
from debian_root import make_debian
from deploy.chart import ROOT
from e2b import Sandbox, Template
from serve.authority import Authority, SecureServer
from serve.harness import KEY, Server

KVM_GROUP = 993
USUAL_PROFILE = Path("/usr/share/containers/seccomp.json")


class Engine:
    """Keeps images and containers in one folder, apart from the user's own."""

    def __init__(self, folder):
        self.folder = folder
        store = ["--root", folder / "store", "--runroot", folder / "run", "--storage-driver=overlay"]
        self.buildah = ["buildah", *store]
        self.podman = ["podman", *store, "--tmpdir", folder / "podman", "--runtime=runc"]
        self.podman += ["--cgroup-manager=cgroupfs", "--events-backend=none"]
        # As most machines have it, whatever this one's is.
        os.mknod(folder / "kvm", stat.S_IFCHR, os.stat("/dev/kvm").st_rdev)
        os.chown(folder / "kvm", 0, KVM_GROUP)
        os.chmod(folder / "kvm", 0o660)

    def tool(self, *words):
        return subprocess.check_output([*self.buildah, *words], text=True).strip()

    def build(self):
        make_debian(self.folder / "base.tar")
        base = self.tool("from", "scratch")
        self.tool("add", base, self.folder / "base.tar", "/")
        self.tool("config", "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base)
        self.tool("commit", "--rm", base, "base")
        cache = os.environ["MAYFLY_BUILD_CACHE"]
        words = [
            "--build-arg=BASE=base",
            f"--build-arg=MAYFLY_BUILD_CACHE={cache}",
            f"--volume={cache}:{cache}:O",
        ]
        words += ["--pull-never", "--isolation=chroot", "--file", ROOT / "packaging/Containerfile"]
        subprocess.run([*self.buildah, "build", *words, "--tag=mayfly", ROOT], check=True)

    def command(self, *flags, network="none", group=KVM_GROUP):
        words = [*self.podman, "run", "--rm", "--interactive", "--pull=never", f"--network={network}"]
        words += ["--read-only", "--cap-drop=all", "--security-opt=no-new-privileges", f"--group-add={group}"]
        words += ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096", "--memory=4g"]
        return [*words, f"--device={self.folder}/kvm:/dev/kvm", *flags, "mayfly"]

    def run(self, *arguments, flags=(), **options):
        words = [*self.command(*flags, **options), *arguments]
        return subprocess.run(words, input="", capture_output=True, text=True)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    made = Engine(tmp_path_factory.mktemp("engine"))
    try:
        made.build()
        yield made
    finally:
        subprocess.run([*made.podman, "rm", "--all", "--force"], check=True)
        made.tool("rmi", "--all", "--force")


def test_it_runs_a_job(engine):
    done = engine.run("run", "-c", "print(6 * 7); exit(3)")
    assert (done.returncode, done.stdout) == (3, "42\n"), done.stderr


def test_the_jail_is_whole(engine, command):
    def jail(findings):
        return [line for line in findings.splitlines() if line.split()[1] in ("jail", "Landlock")]

    inside, outside = jail(engine.run("doctor").stdout), jail(subprocess.getoutput(f"{command} doctor"))
    assert inside[0].split(None, 2) == ["ok", "jail", "seccomp, no new privileges, user 7410"]
    assert inside[1] == outside[1]


def test_a_wall_that_the_runtime_takes_away_is_named(engine, tmp_path):
    done = engine.run("run", "--namespaces", "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (125, "")
    assert "for --namespaces: Operation not permitted" in done.stderr

    (tmp_path / "older.json").write_text(USUAL_PROFILE.read_text().replace("landlock_create_ruleset", "read"))
    older = [f"--security-opt=seccomp={tmp_path}/older.json"]
    assert "lacks Landlock" in engine.run("serve", "--exit-with-stdin", flags=older).stderr
    assert "lacks Landlock" not in engine.run("serve", "--exit-with-stdin").stderr


def test_what_is_missing_is_named(engine):
    assert "--group-add" in engine.run("run", "-c", "1", group=1).stderr
    assert "a key is needed" in engine.run().stderr


def serve(engine, folder, kind=Server, *arguments):
    """The harness names files in its folder, so that has the same path inside."""
    folder.mkdir()
    os.chown(folder, 7410, 7410)
    flags = [f"--volume={folder}:{folder}", f"--volume={folder}:/var/lib/mayfly", "--env=MAYFLY_API_KEY"]
    flags += [f"--volume={path}:{path}:ro" for path in folder.parent.glob("authority")]
    *wrapper, image = engine.command(*flags, network="host")
    return contextlib.closing(kind(image, folder, *arguments, wrapper=wrapper))


def test_sandboxes_outlive_the_container_and_tls_works(engine, tmp_path):
    authority = Authority(tmp_path / "authority")
    pair = authority.issue("server")
    os.chown(pair[1], 7410, 7410)
    with serve(engine, tmp_path / "volume", SecureServer, authority, pair) as server:
        box = server.create()
        box.value("kept = 42")
        assert server.stop() == 0
        server.start()
        assert box.value("kept") == "42"


def test_it_imports_an_image_and_builds_a_template_on_it(engine, tmp_path, monkeypatch):
    with serve(engine, tmp_path / "volume") as server:
        engine.tool("push", "base", f"oci-archive:{server.folder}/base.tar")
        volume = [f"--volume={server.folder}:/var/lib/mayfly"]
        done = engine.run("image", "import", "debian", "/var/lib/mayfly/base.tar", flags=volume)
        assert done.returncode == 0, done.stderr

        for name, value in {"API_URL": server.url, "SANDBOX_URL": server.url, "API_KEY": KEY}.items():
            monkeypatch.setenv(f"E2B_{name}", value)
        (tmp_path / "note").write_text("copied")
        template = Template(file_context_path=tmp_path).from_image("debian").copy("note", "/note")
        Template.build(template.run_cmd("cp /note /home/user/seen"), "noted")
        assert (
            Sandbox.create("noted").commands.run("cat seen /etc/debian_version").stdout.startswith("copied12")
        )


def test_it_has_the_programs_that_images_need(engine):
    script = "skopeo --version && apt-get --version && test -s /etc/ssl/certs/ca-certificates.crt"
    script += " && ! ldd /usr/local/libexec/mayfly/mayfly-proxy | grep 'not found' && ! command -v gcc"
    done = engine.run("-c", script, flags=["--entrypoint=sh"])
    assert done.returncode == 0, done.stdout + done.stderr
