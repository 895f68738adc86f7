"""The files of /proc that libraries read, checked against the system calls that know the same."""

import subprocess
from textwrap import dedent

import pytest


def test_the_tables_of_sockets_name_each_socket(output):
    code = """
        import os, socket
        def row(table, one):
            inode = str(os.fstat(one.fileno()).st_ino)
            (found,) = [line.split() for line in open("/proc/net/" + table) if inode in line.split()[6:10]]
            return found
        listener = socket.create_server(("127.0.0.1", 8090))
        client = socket.create_connection(("127.0.0.1", 8090))
        six = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        six.bind(("::1", 171))
        local = socket.create_server("/tmp/local", family=socket.AF_UNIX)
        print(*row("tcp", listener)[1:4], *row("tcp", client)[2:4])
        print(row("udp6", six)[1], row("unix", local)[-1])
    """
    assert output(dedent(code)).split() == [
        *("0100007F:1F9A", "00000000:0000", "0A", "0100007F:1F9A", "01"),
        *("00000000000000000000000001000000:00AB", "/tmp/local"),
    ]


def test_a_process_describes_its_limits_descriptors_and_mounts(output):
    code = """
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
        print(*[line.split()[3:5] for line in open("/proc/self/limits") if "open files" in line])
        file = os.open("f", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.write(file, b"12345")
        facts = dict(line.split() for line in open(f"/proc/self/fdinfo/{file}"))
        print(facts["pos:"], int(facts["flags:"], 8) & 0o2003 == os.O_WRONLY | os.O_APPEND)
        mounts = [line.split() for line in open("/proc/self/mountinfo")]
        for _, parent, device, _, path, *_ in mounts:
            assert os.stat(path).st_dev == os.makedev(*map(int, device.split(":"))), path
            assert os.stat(path + "/..").st_dev == int(parent), path
        paths = [mount[4] for mount in mounts]
        assert paths == [line.split()[1] for line in open("/proc/mounts")]
        folders = [folder for top in ("/dev", "/proc", "/sys") for folder, _, _ in os.walk(top)]
        assert sorted(filter(os.path.ismount, ["/", *folders])) == sorted(paths)
    """
    assert output(dedent(code)) == "['100', '200']\n5 True\n"


def test_the_machine_has_no_swap_and_a_boot_id_of_its_own(output):
    code = """
        assert dict(map(str.split, open("/proc/vmstat")))["pswpin"] == "0"
        assert len(open("/proc/swaps").readlines()) == 1
        print(*{open("/proc/sys/kernel/random/boot_id").read() for _ in range(2)})
    """
    (first,), (second,) = (output(dedent(code)).split() for _ in range(2))
    assert first != second


def test_a_boot_id_that_a_template_read_is_not_handed_on(command, output, tmp_path, monkeypatch):
    reading = 'open("/proc/sys/kernel/random/boot_id").read()'
    (tmp_path / "early.py").write_text(f"ID = {reading}")
    monkeypatch.setenv("MAYFLY_HOME", str(tmp_path / "home"))
    flags = ["--add", f"{tmp_path}/early.py:/usr/lib/python3.13/early.py", "--preload", "early"]
    subprocess.run([command, "image", "build", "early", *flags], check=True)
    printed = [output(f"import early; print(early.ID, {reading})", "--image", "early") for _ in range(2)]
    (early, first), (same, second) = map(str.split, printed)
    assert early == same and len({early, first, second}) == 3


@pytest.mark.parametrize(("memory_mib", "processes"), [(100, 5), (700, 90)])
def test_the_cgroup_has_the_limits_that_hold(output, memory_mib, processes):
    code = """
        import os, signal
        def number(name):
            return int(open("/sys/fs/cgroup/" + name).read())
        before = number("memory.current")
        held = b"x" * (50 << 20)
        print(number("memory.max") >> 20, round((number("memory.current") - before) / (10 << 20)))
        del held
        try:
            while os.fork():
                pass
            signal.pause()
        except BlockingIOError:
            print(number("pids.max"), number("pids.current"))
            print(len(open("/sys/fs/cgroup/cgroup.procs").readlines()))
    """
    printed = output(dedent(code), "--memory", memory_mib, "--max-processes", processes)
    assert list(map(int, printed.split())) == [memory_mib, 5, processes, processes, processes]


def test_the_settings_are_the_limits_that_hold(command):
    code = """
        import os, resource, socket
        def numbers(name):
            return [int(word) for word in open("/proc/sys/" + name).read().split()]
        def fails(function, *arguments):
            try:
                function(*arguments)
            except (OSError, ValueError):
                return True
            return False
        (files,), (groups,) = numbers("fs/nr_open"), numbers("kernel/ngroups_max")
        print(*(fails(resource.setrlimit, resource.RLIMIT_NOFILE, (n, n)) for n in (files, files + 1)))
        print(*(fails(os.setgroups, range(n)) for n in (groups, groups + 1)))
        first, last = numbers("net/ipv4/ip_local_port_range")
        print(all(first <= socket.create_server(("", 0)).getsockname()[1] <= last for _ in range(200)))
        (bounding,) = [line.split()[1] for line in open("/proc/self/status") if line.startswith("CapBnd")]
        print([int(bounding, 16).bit_length() - 1] == numbers("kernel/cap_last_cap"))
    """
    printed = subprocess.check_output(
        [command, "exec", "--user=root", "python3", "-c", dedent(code)], text=True
    )
    assert printed.split() == ["False", "True", "False", "True", "True", "True"]
