"""Stacks layers in each form that mkfs.erofs writes, and reads and changes their files in the guest."""

import json
import os
import random
import shutil
import subprocess
import zlib
from pathlib import Path
from textwrap import dedent

import pytest

MKFS = shutil.which("mkfs.erofs", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
OWNED_BY_USER = ["--force-uid=1000", "--force-gid=1000"]


def random_files(seed, numbers):
    chance = random.Random(seed)
    sizes = [0, 5, 4095, 4096, 5000, 8192]
    return {f"data/many/{n}{'é' * (n % 30)}": chance.randbytes(chance.choice(sizes)) for n in numbers}


# Enough names for several directory blocks, and some that sort before ".".
LOWER = random_files(1, range(600)) | {"data/many/!": b"first", "data/one": b"linked", "data/covered/x": b""}
UPPER = random_files(2, range(0, 900, 3)) | {"data/covered": b"a file", "data/large": b"0123456789" * 2000}


def write_tree(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def pack(folder, *flags):
    layer = folder.with_suffix(".erofs")
    subprocess.run([MKFS, "--quiet", *flags, layer, folder], check=True)
    return layer_line(layer)


def layer_line(layer):
    digest = subprocess.check_output(["xxhsum", "-H2", layer], text=True).split()[0]
    return f"layer {digest} {layer}"


def write_image(command, home, *layer_lines):
    base = Path(command).parent.parent / "share/mayfly/layers/base.erofs"
    lines = [
        "mayfly-image 1",
        f"layer {base.with_suffix('.erofs.xxh').read_text().strip()} {base}",
        *layer_lines,
    ]
    write_tree(home, {"images/layered.image": "\n".join(lines).encode() + b"\n"})


@pytest.fixture(scope="module")
def in_image(output, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    lower = write_tree(folder / "lower", LOWER)
    os.link(lower / "data/one", lower / "data/two")
    os.symlink("many/!", lower / "data/link")
    os.utime(lower / "data/one", (0, 1234567890))
    write_image(
        command,
        folder / "home",
        pack(lower, *OWNED_BY_USER, "-Eforce-inode-extended"),
        pack(write_tree(folder / "upper", UPPER), *OWNED_BY_USER, "-Enoinline_data", "-T1000"),
        pack(write_tree(folder / "roots", {"tmp/roots": b""}), "--all-root", "-T1000"),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAYFLY_HOME", str(folder / "home"))
        yield lambda code: output("import os\nos.chdir('/data')\n" + dedent(code), "--image", "layered")


def test_directories_merge_and_the_upper_layer_wins(in_image):
    code = """
        import zlib
        for name in os.listdir("many"):
            print(name, zlib.crc32(open("many/" + name, "rb").read()))
    """
    expected = [
        f"{Path(name).name} {zlib.crc32(data)}" for name, data in (LOWER | UPPER).items() if "/many/" in name
    ]
    assert sorted(in_image(code).splitlines()) == sorted(expected)


def test_links_times_and_a_covered_directory(in_image):
    code = """
        print(os.stat("two").st_mtime)
        open("one", "a").write("!")
        print(open("two").read(), open("link").read(), open("covered").read(), os.stat("large").st_mtime)
        os.unlink("one")
        print(os.stat("two").st_nlink)
    """
    assert in_image(code) == "1234567890.0\nlinked! first a file 1000.0\n1\n"


def test_changes_are_copied_up_and_do_not_outlive_the_job(in_image):
    code = """
        import mmap
        descriptor = os.open("large", os.O_RDWR)
        print(os.pread(descriptor, 4, 4094), os.pread(descriptor, 2, 9000))
        os.pwrite(descriptor, b"ww", 4095)
        mmap.mmap(descriptor, 0)[9000:9001] = b"m"
        print(os.pread(descriptor, 4, 4094), os.pread(descriptor, 2, 9000))
        os.ftruncate(descriptor, 13001)
        os.ftruncate(descriptor, 20000)
        print(os.pread(descriptor, 9000, 13000).rstrip(bytes(1)))
    """
    assert in_image(code) == in_image(code) == "b'4567' b'01'\nb'4ww7' b'm1'\nb'0'\n"


def test_writing_through_a_mapping_sets_the_time(in_image):
    code = """
        import mmap
        def changes(action):
            os.utime("large", (5, 5))
            action()
            print(os.stat("large").st_mtime != 5)
        def fork_and_write():
            if not os.fork():
                first.write(b"child")
                os._exit(0)
            os.wait()
        file = open("large", "r+b", buffering=0)
        first, second, private = (mmap.mmap(file.fileno(), 0, flags) for flags in (1, 1, mmap.MAP_PRIVATE))
        changes(lambda: (first[:], second[:], first.flush(), private.write(b"p"), private.flush()))
        changes(fork_and_write)
        changes(lambda: first.write(b"ab"))
        changes(lambda: open("one", "rb", buffering=0).readinto(second))
        changes(lambda: (first.write(b"cd"), first.flush()))
        print(file.read(7))
    """
    assert in_image(code).split() == ["False", "True", "True", "True", "True", "b'licded6'"]


def test_a_file_with_an_inline_tail_maps(in_image):
    code = """
        import mmap
        for entry in os.scandir("many"):
            with open(entry, "rb") as file:
                data = file.read()
                assert not data or mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)[:] == data, entry
        print("same")
    """
    assert in_image(code) == "same\n"


def test_removed_names_stay_removed(in_image):
    code = """
        import shutil
        os.rename("many", "moved")
        os.rename("moved/!", "large")
        print(open("large").read(), os.path.exists("many"), "!" in os.listdir("moved"))
        shutil.rmtree("moved")
        os.mkdir("many")
        print(os.listdir("many"), sorted(os.listdir()))
    """
    assert in_image(code) == "first False False\n[] ['covered', 'large', 'link', 'many', 'one', 'two']\n"


def test_sticky_directory_protects_the_files_of_others(in_image):
    code = """
        try:
            os.unlink("/tmp/roots")
        except PermissionError as error:
            print(error.strerror)
    """
    assert in_image(code) == "Operation not permitted\n"


def test_attributes_that_files_share_and_their_own(output, command, tmp_path, monkeypatch):
    tree = write_tree(tmp_path / "tree", {f"data/{number}": b"tail" for number in range(5)})
    try:
        for file in tree.glob("data/*"):
            os.setxattr(file, "user.shared", b"the same")
            os.setxattr(file, "user.own", file.name.encode() * 3)
    except OSError:
        pytest.skip("this machine's temporary files have no attributes")
    write_image(command, tmp_path / "home", pack(tree, *OWNED_BY_USER))
    monkeypatch.setenv("MAYFLY_HOME", str(tmp_path / "home"))
    code = """
        import os
        os.removexattr("/data/1", "user.shared")
        os.setxattr("/data/2", "user.own", b"new")
        for path in "/data/1", "/data/2", "/data/3":
            print(open(path).read(), *(os.getxattr(path, name) for name in sorted(os.listxattr(path))))
    """
    expected = ["tail b'111'", "tail b'new' b'the same'", "tail b'333' b'the same'"]
    assert output(dedent(code), "--image", "layered").splitlines() == expected


def test_a_damaged_layer_gives_errors_and_never_a_crash(command, tmp_path):
    files = {f"data/{number % 3}/{number % 2}/{'n' * number}": b"x" * number for number in range(1, 30)}
    tree = write_tree(tmp_path / "tree", files)
    os.link(tree / "data/1/1/n", tree / "data/hard")
    os.symlink("1/1/n", tree / "data/soft")
    pack(tree, "-T1000", "-U6d617966-6c79-4000-8000-6c6179657231", "--all-root")
    whole = tree.with_suffix(".erofs").read_bytes()
    places = [at for at in range(whole.index(b"...data") + 8, len(whole)) if whole[at] not in b"nx"]
    places = [at for at in places if any(whole[at - 4 : at + 4])]
    script = (
        "exec 2>&1; ls -lR /data; cp -a /data /copy; chmod -R a+w /data; rm -r /data/1; mv /data/2 /moved; :"
    )
    errors = 0
    for seed in range(int(os.environ.get("MAYFLY_TEST_SEEDS", 12))):
        chance, damaged = random.Random(seed), bytearray(whole)
        for at in chance.sample(places, 12):
            damaged[at] = chance.choice(
                [0, 255, chance.randrange(256), damaged[at] ^ 1 << chance.randrange(8)]
            )
        layer = write_tree(tmp_path, {f"{seed}.erofs": damaged}) / f"{seed}.erofs"
        write_image(command, tmp_path / "home", layer_line(layer))
        flags = ["--json", "--image=layered", "--user=root", f"--changes={tmp_path}/changes.tar"]
        environment = os.environ | {"MAYFLY_HOME": str(tmp_path / "home")}
        result = json.loads(
            subprocess.check_output([command, "exec", *flags, "sh", "-c", script], env=environment)
        )
        assert result["status"] == "ok" or "cannot save the changes" in result["detail"], (seed, result)
        errors += "Input/output error" in result["stdout"] or "I/O error" in result["stdout"]
        shutil.rmtree(tmp_path / "home")
    assert errors
