"""Runs skopeo, which knows registries, their mirrors and the user's credentials."""

import ctypes
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from .budget import JSON_BYTES_MAX
from .reference import Reference
from .report import ImageError, shown

POLICY_FILES = ("~/.config/containers/policy.json", "/etc/containers/policy.json")
PR_SET_PDEATHSIG = 1
# skopeo also writes small files of its own, such as a cache of where it has seen blobs.
FILE_BYTES_MIN = 256 * 2**20
POLL_S = 0.2


def cause_in(errors: bytes) -> str:
    """Return the message in skopeo's last line, with advice where some helps."""
    line = errors.decode(errors="replace").strip().rpartition("\n")[2]
    if found := re.search(r'msg="(.*)"', line):
        line = re.sub(
            r'^Error parsing image name ".*?": ', "", found[1].replace('\\"', '"').replace("\\n", " ")
        )
    cause = shown(line.strip(), 600) or "skopeo failed, and said nothing"
    if re.search("unauthorized|authentication required|denied: |invalid username", line):
        cause += ". If the name is right, log in with `skopeo login` or `docker login`"
    return cause


def run_skopeo(
    arguments: list[str], folder: Path, file_bytes_max: int, meanwhile: Callable[[], None] = lambda: None
) -> bytes:
    """Run skopeo in a folder, and return what it printed. No file that it writes may pass the limit."""
    program = shutil.which("skopeo")
    if not program:
        raise ImageError(
            "skopeo is missing: install the package skopeo, or give `mayfly image import` a saved image"
        )
    prctl = ctypes.CDLL(None).prctl

    def confine() -> None:
        prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        limits = [max(file_bytes_max, FILE_BYTES_MIN), *resource.getrlimit(resource.RLIMIT_FSIZE)]
        lowest = min(limit for limit in limits if limit != resource.RLIM_INFINITY)
        resource.setrlimit(resource.RLIMIT_FSIZE, (lowest, lowest))

    # A policy on signatures is obeyed. Without one skopeo would refuse all, where Docker takes all.
    has_policy = any(os.path.exists(os.path.expanduser(path)) for path in POLICY_FILES)
    command = [os.path.abspath(program), *([] if has_policy else ["--insecure-policy"]), *arguments]
    paths = ("REGISTRY_AUTH_FILE", "DOCKER_CONFIG", "CONTAINERS_REGISTRIES_CONF", "SSL_CERT_FILE")
    settings = os.environ | {
        name: os.path.abspath(os.environ[name]) for name in paths if os.environ.get(name)
    }
    with tempfile.TemporaryFile(dir=folder) as output, tempfile.TemporaryFile(dir=folder) as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        child = subprocess.Popen(command, cwd=folder, env=settings, preexec_fn=confine, **streams)  # type: ignore[call-overload]
        try:
            while child.returncode is None:
                try:
                    child.wait(POLL_S)
                except subprocess.TimeoutExpired:
                    meanwhile()
        finally:
            child.kill()
            child.wait()
        if child.returncode != 0:
            errors.seek(max(errors.seek(0, os.SEEK_END) - 2**16, 0))
            raise ImageError(cause_in(errors.read()))
        output.seek(0)
        return output.read(JSON_BYTES_MAX + 1)


def fetch_document(reference: Reference, folder: Path, *, is_config: bool = False) -> bytes:
    """Return the manifest or index that a reference names, or its config, exactly as the registry has it."""
    flags = ["--config"] * is_config + ["--tls-verify=false"] * reference.is_on_loopback
    return run_skopeo(["inspect", "--raw", *flags, f"docker://{reference}"], folder, JSON_BYTES_MAX)


def fetch_blobs(
    reference: Reference, layout: Path, blob_bytes_max: int, meanwhile: Callable[[], None]
) -> None:
    """Download the blobs of one manifest into an OCI layout, except those whose files exist there."""
    flags = ["--quiet", "--retry-times=2", "--remove-signatures", "--dest-oci-accept-uncompressed-layers"]
    flags += ["--src-tls-verify=false"] * reference.is_on_loopback
    # The layout is named from within, since skopeo would split its path at a colon.
    run_skopeo(["copy", *flags, f"docker://{reference}", "oci:.:image"], layout, blob_bytes_max, meanwhile)
