"""Files under --disk: they are not memory, the quota is ENOSPC, and the rest is as it is in memory."""

import json
import os
import random
import resource
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

RANDOM_CALLS = (Path(__file__).parent / "file_programs/random_calls.py").read_text()
PRELUDE = """
import errno, mmap, os
MIB = 1 << 20

def fill(path):
    "Writes until that fails, and returns the name of the error and the MiB written."
    with open(path, "wb", buffering=0) as file:
        try:
            while True:
                file.write(b"x" * MIB)
        except OSError as error:
            return errno.errorcode[error.errno], round(file.tell() / MIB)
"""


def program(code):
    return PRELUDE + dedent(code)


@pytest.mark.parametrize("quota", [1, 7, 200])
def test_files_fill_the_quota_and_their_space_is_used_again(output, quota):
    code = """
        for name in "abc":
            print(*fill(name))
            os.remove(name)
        with open("fresh", "wb+") as file:
            file.write(b"y")
            file.truncate(4096)
            print(file.read() == bytes(4095))
    """
    assert output(program(code), "--disk", quota, "--memory", 16) == f"ENOSPC {quota}\n" * 3 + "True\n"


@pytest.mark.parametrize(
    "attempt",
    [
        "open('b', 'wb', buffering=0).write(b'x')",
        "os.posix_fallocate(os.open('b', os.O_RDWR | os.O_CREAT), 0, MIB)",
        "import shutil; shutil.copy('/bin/bash', 'b')",
    ],
)
def test_a_full_quota_is_an_error_and_not_the_memory_limit(run, attempt):
    result = run(program(f"fill('a')\n{attempt}"), "--disk", 8)
    assert result["status"] == "error" and "No space left on device" in result["stderr"]


def test_a_write_to_a_mapping_on_a_full_disk_is_sigbus(run):
    code = """
        fd = os.open("sparse", os.O_RDWR | os.O_CREAT)
        os.ftruncate(fd, MIB)
        fill("a")
        mmap.mmap(fd, 0)[5000] = 1
    """
    result = run(program(code), "--disk", 8)
    assert result["detail"] == "the program was killed by SIGBUS"


def test_programs_start_and_holes_are_read_on_a_full_disk(output):
    code = """
        open("sparse", "w").truncate(MIB)
        fill("a")
        print(mmap.mmap(os.open("sparse", os.O_RDONLY), 0, prot=mmap.PROT_READ)[5000], flush=True)
        os.system("ls && rm a && echo again > a && cat a")
    """
    assert output(program(code), "--disk", 8).split() == ["0", "a", "sparse", "again"]


def test_statfs_shows_the_quota_and_what_is_left(output):
    code = """
        def show(path):
            status = os.statvfs(path)
            print(status.f_blocks * status.f_frsize // MIB, round(status.f_bavail * status.f_frsize / MIB))
        show("/tmp")
        os.posix_fallocate(os.open("a", os.O_RDWR | os.O_CREAT), 0, 30 * MIB)
        show("/")
        print(os.statvfs("/dev/shm").f_blocks * 4096 // MIB)
    """
    assert output(program(code), "--disk", 100, "--memory", 64) == "100 100\n100 70\n64\n"


@pytest.mark.parametrize("place", ["'/dev/shm/a'", "'/dev/shm/folder/a'", "os.memfd_create('a')"])
def test_shared_memory_is_still_memory(output, place):
    code = f"os.mkdir('/dev/shm/folder'); error, mib = fill({place}); print(error, 8 < mib <= 32)"
    assert output(program(code), "--disk", 100, "--memory", 32) == "ENOSPC True\n"


def test_a_shared_anonymous_mapping_is_still_memory(run):
    code = "view = mmap.mmap(-1, 64 * MIB)\nfor _ in range(64): view.write(b'x' * MIB)"
    assert run(program(code), "--disk", 100, "--memory", 32)["status"] == "memory_limit"


def test_mappings_of_a_file_larger_than_memory(output):
    code = """
        fd = os.open("a", os.O_RDWR | os.O_CREAT)
        os.ftruncate(fd, 64 * MIB)
        shared = mmap.mmap(fd, 0)
        if os.fork() == 0:
            for n in range(64):
                shared.write(bytes([n]) * MIB)
            os._exit(0)
        os.wait()
        private = mmap.mmap(fd, 0, flags=mmap.MAP_PRIVATE)
        private[9 * MIB] = 99
        os.remove("a")
        print(os.pread(fd, 1, 9 * MIB)[0], private[9 * MIB], sum(shared[::MIB]))
        shared.close(), private.close(), os.close(fd)
        print(*fill("b"))
    """
    assert output(program(code), "--disk", 70, "--memory", 24) == "9 99 2016\nENOSPC 70\n"


def test_a_program_on_the_disk_runs(output):
    code = "import os; os.system('cp /bin/bash . && ./bash -c \"echo \\$((6 * 7))\"')"
    assert output(code, "--disk", 16) == "42\n"


@pytest.mark.parametrize("seed", [10, 11])
def test_random_calls_give_what_they_give_in_memory(output, seed):
    code = f"import sys; sys.argv[1:] = ['{seed}', '6000']\n" + RANDOM_CALLS
    assert output(code, "--disk", 256) == output(code)


def test_many_files_take_little_of_the_default_memory(run):
    """Each has two pages, so it needs a node as well as a name. A tenth of 200,000 must fit in a tenth."""
    code = """
        for folder in range(200):
            os.mkdir(f"package-{folder}")
            for number in range(100):
                with open(f"package-{folder}/a_module_with_a_name_{number}.py", "wb", buffering=0) as file:
                    file.write(b"x" * 5000)
        print(len(bytes(16 * MIB).replace(b"\\0", b"x")) // MIB)
    """
    result = run(program(code), "--disk", 200, "--memory", 50)
    assert (result["status"], result["stdout"]) == ("ok", "16\n"), result


def test_files_larger_than_memory_go_in_and_come_out(command, tmp_path):
    content = random.Random(1).randbytes(40 << 20)
    (tmp_path / "large").write_bytes(content)
    flags = ["--disk", "100", "--memory", "16", "--file", "large", "--out", "out"]
    code = "import os, shutil; shutil.copy('large', 'copy'); os.remove('large')"
    subprocess.run([command, "run", *flags, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "out/copy").read_bytes() == content


def test_a_full_host_is_enospc_too(command, output):
    output("", "--disk", 1)
    disks = Path(os.environ["MAYFLY_HOME"]) / "cache/disks"
    unshare = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.getuid() else [])]
    wrapper = [*unshare, "sh", "-c", 'mount -t tmpfs -o size=30m none "$0" && exec "$@"', disks]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("no mount namespace can be made here")
    code = """
        try:
            os.posix_fallocate(os.open("a", os.O_RDWR | os.O_CREAT), 0, 500 * MIB)
        except OSError as error:
            print(errno.errorcode[error.errno])
        print(*fill("a"), os.statvfs(".").f_bavail, open("a", "rb").read().strip(b"x"))
        open("b", "wb", buffering=0).write(b"x")
    """
    words = [*wrapper, command, "run", "--json", "--disk", "1000", "-c", program(code)]
    result = json.loads(subprocess.check_output(words))
    assert (result["status"], result["stdout"]) == ("error", "ENOSPC\nENOSPC 30 0 b''\n")
    assert "No space left on device" in result["stderr"]


def test_a_limit_on_the_hosts_files_is_named(command, output):
    output("")
    done = subprocess.run(
        [command, "run", "--disk", "100", "-c", ""],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert done.returncode and "as large as the disk: File too large" in done.stderr
