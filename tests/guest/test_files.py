"""What is particular to the guest's file system: its starting tree, its limits and its one CPU."""

from textwrap import dedent


def test_starting_tree(output):
    code = """
        import os
        for path in ["/tmp", "/var/tmp", "/dev/shm", "/home/user"]:
            status = os.stat(path)
            print(oct(status.st_mode), status.st_uid, status.st_gid, os.listdir(path))
    """
    assert output(dedent(code)).splitlines() == ["0o41777 0 0 []"] * 3 + ["0o40755 1000 1000 []"]


def test_every_listed_name_of_the_image_is_found(output):
    code = """
        import os, stat
        count = 0
        for folder, _, _ in os.walk("/usr"):
            entries = list(os.scandir(folder))
            assert len(entries) == len({entry.name for entry in entries}), folder
            for entry in entries:
                status = os.lstat(entry.path)
                assert status.st_ino == entry.inode(), entry.path
                assert stat.S_ISDIR(status.st_mode) == entry.is_dir(follow_symlinks=False), entry.path
                assert not os.path.lexists(entry.path + "~"), entry.path
                count += 1
        print(count > 1000, {"bin", "lib", "libexec"} <= set(os.listdir("/usr")))
    """
    assert output(dedent(code)) == "True True\n"


def test_private_mapping_leaves_the_image_alone(output):
    code = """
        import mmap, os
        file = open(os.__file__, "rb")
        original = file.read()
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        print(mapping[:] == original)
        mapping[:4] = b"mine"
        print(open(os.__file__, "rb").read() == original)
    """
    assert output(dedent(code)) == "True\nTrue\n"


def test_files_count_against_the_memory_limit(run):
    code = """
        piece = bytes(1 << 20)
        with open("large", "wb", buffering=0) as file:
            while True:
                file.write(piece)
    """
    assert run(dedent(code), "--memory", 64)["status"] == "memory_limit"


def test_removing_a_file_frees_its_memory(output):
    code = """
        import os
        piece = bytes(1 << 20)
        for _ in range(8):
            with open("large", "wb") as file:
                file.writelines([piece] * 32)
            os.unlink("large")
        print("done")
    """
    assert output(dedent(code), "--memory", 64) == "done\n"


def test_allocation_beyond_the_limit_takes_nothing(output):
    code = """
        import errno, os
        descriptor = os.open("large", os.O_CREAT | os.O_RDWR)
        try:
            os.posix_fallocate(descriptor, 0, 1 << 40)
        except OSError as error:
            print(errno.errorcode[error.errno], os.fstat(descriptor).st_blocks)
    """
    assert output(dedent(code)) == "ENOSPC 0\n"


def test_machine_description(output):
    code = """
        import os, shutil
        memory = dict(line.split()[:2] for line in open("/proc/meminfo"))
        print(int(memory["MemTotal:"]) >> 10, shutil.disk_usage("/tmp").total >> 20)
        print(open("/proc/cpuinfo").read().count("processor"), open("/sys/devices/system/cpu/online").read())
        for root in ["/proc", "/sys"]:
            for folder, _, names in os.walk(root):
                for path in (os.path.join(folder, name) for name in names):
                    # The descriptor that listed fdinfo is closed by now.
                    if not os.path.islink(path) and not path.endswith("/fdinfo/3"):
                        open(path, "rb").read()
    """
    assert output(dedent(code), "--memory", 128).split() == ["128", "128", "1", "0"]


def test_standard_streams_reopen(run):
    code = """
        with open("/dev/stdout", "w") as out, open("/dev/stderr", "w") as err:
            out.write(open("/dev/stdin").read())
            err.write("error")
    """
    result = run(dedent(code), stdin=b"input")
    assert (result["stdout"], result["stderr"]) == ("input", "error")


def test_file_from_the_host(output, tmp_path):
    source = tmp_path / "source"
    source.write_bytes(bytes(range(256)) * 1000)
    source.chmod(0o444)
    code = """
        import os
        print(open("a/b/file", "rb").read() == bytes(range(256)) * 1000, os.stat("a/b").st_uid)
    """
    assert output(dedent(code), "--file", f"{source}:a/b/file") == "True 1000\n"


def test_df_finds_the_root(output):
    listing = output("import os; os.system('df .')", "--memory", 128).splitlines()[1].split()
    assert (listing[1], listing[-1]) == (str(128 * 1024), "/")
