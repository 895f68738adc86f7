"""The files of /proc that libraries read, checked against the system calls that know the same."""

from textwrap import dedent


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
        for _, _, device, _, path, *_ in map(str.split, open("/proc/self/mountinfo")):
            assert os.stat(path).st_dev == os.makedev(*map(int, device.split(":"))), path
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
