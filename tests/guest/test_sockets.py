"""What the guest's sockets do that cannot be compared with the machine that runs the tests."""

import socket

import pytest


def test_without_a_network_names_do_not_exist(output):
    code = """if 1:
        import socket
        print(socket.gethostbyname("localhost"), socket.gethostbyname(socket.gethostname()).split(".")[0])
        try:
            socket.getaddrinfo("service.test", 80)
        except socket.gaierror as error:
            print(error.errno == socket.EAI_NONAME)  # a query that nobody answered gives EAI_AGAIN
    """
    assert output(code) == "127.0.0.1 127\nTrue\n"


def test_without_a_network_the_hosts_loopback_is_out_of_reach(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run(f"import socket; socket.create_connection({listener.getsockname()})")
        assert result["error"]["name"] == "ConnectionRefusedError"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_without_a_network_only_loopback_has_a_route(output, kind):
    # The address is one of Mayfly's own stand-ins, which no host is ever dialled by.
    code = f"""if 1:
        import errno, socket
        print(errno.errorcode[socket.socket(type=socket.{kind}).connect_ex(("198.18.0.1", 9))])
    """
    assert output(code) == "ENETUNREACH\n"


def test_ipv6_and_dual_stack(output):
    code = """if 1:
        import socket
        for dual in True, False:
            server = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=dual)
            for host in "::1", "127.0.0.1":
                try:
                    client = socket.create_connection((host, server.getsockname()[1]))
                    print(server.accept()[1][0])
                except ConnectionRefusedError:
                    print("refused")
    """
    assert output(code).split() == ["::1", "::ffff:127.0.0.1", "::1", "refused"]


def test_a_connection_waits_while_its_acceptor_has_no_descriptor(output):
    code = """if 1:
        import resource, socket
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        client.send(b"kept")
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (client.fileno(), limits[1]))
        try:
            server.accept()
        except OSError as error:
            print(error.errno)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        print(server.accept()[0].recv(9))
    """
    assert output(code) == "24\nb'kept'\n"


def test_closed_objects_give_their_memory_back(output):
    code = """if 1:
        import os, select, socket
        block = bytes(60000)
        for _ in range(2000):
            with socket.create_server(("127.0.0.1", 0)) as server, select.epoll() as epoll:
                near, far = socket.socketpair(type=socket.SOCK_DGRAM)
                with near, far, socket.create_connection(server.getsockname()) as client:
                    ends = [*os.pipe(), *os.openpty()]
                    client.send(block), os.write(ends[1], block), os.write(ends[3], block[:20000])
                    socket.send_fds(near, [block], ends)
                    for end in ends:
                        epoll.register(end), os.close(end)
        print("done")
    """
    assert output(code, "--memory", 24, "--timeout", 120) == "done\n"


def test_a_long_chain_of_unread_descriptors_is_closed_to_its_end(output):
    code = """if 1:
        import os, socket
        reader, last = os.pipe()
        for _ in range(5000):
            near, far = socket.socketpair()
            socket.send_fds(near, [b"x"], [last])
            near.close(), os.close(last)
            last = far.detach()
        os.close(last)
        print(os.read(reader, 1))
    """
    assert output(code) == "b''\n"


def test_unread_bytes_count_against_the_memory_limit(run):
    code = """if 1:
        import socket
        server = socket.create_server(("127.0.0.1", 0), backlog=200)
        clients = [socket.create_connection(server.getsockname()) for _ in range(100)]
        for client in clients:
            client.sendall(bytes(2 << 20))
    """
    result = run(code, "--memory", 32)
    assert result["status"] == "memory_limit" or "Errno 12" in result["error"]["value"]
