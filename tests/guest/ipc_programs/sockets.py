"""Unix and loopback sockets. Every address used is one that the scenario itself has bound."""

import array
import asyncio
import contextlib
import hashlib
import os
import random
import select
import socket
import struct
import threading
from socket import AF_INET, AF_UNIX, SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM, SOL_SOCKET

from prelude import events, see


def bound(kind=SOCK_STREAM):
    owner = socket.socket(AF_INET, kind)
    owner.bind(("127.0.0.1", 0))
    return owner


def tcp_pair():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return socket.create_connection(listener.getsockname()), listener.accept()[0]


def unconnected():
    for domain, kind in [(AF_INET, SOCK_STREAM), (AF_INET, SOCK_DGRAM), (AF_UNIX, SOCK_STREAM),
                         (AF_UNIX, SOCK_DGRAM), (AF_UNIX, SOCK_SEQPACKET)]:  # fmt: skip
        with socket.socket(domain, kind | socket.SOCK_NONBLOCK) as one:
            events(one)
            see(one.getsockname), see(one.getpeername), see(one.recv, 1), see(one.send, b"x"), see(one.accept)
            see(one.shutdown, socket.SHUT_WR)
    see(socket.socket, AF_INET, SOCK_STREAM, socket.IPPROTO_UDP), see(socket.socketpair, AF_INET)


def orderly_ends():
    for near, far in tcp_pair(), socket.socketpair():
        near.send(b"abc"), near.shutdown(socket.SHUT_WR)
        events(far, select.POLLRDHUP), events(near)
        see(near.send, b"x"), see(far.recv, 2, socket.MSG_PEEK), see(far.recv, 9), see(far.recv, 9)
        far.send(b"back"), far.close()
        events(near, select.POLLRDHUP)
        see(near.recv, 9), see(near.recv, 9), see(near.getpeername), see(near.shutdown, socket.SHUT_RDWR)


def writing_after_the_peer_closed():
    for near, far in tcp_pair(), socket.socketpair():
        far.close()
        events(near, select.POLLRDHUP), see(near.send, b"x")
        events(near, select.POLLHUP), see(near.recv, 1), see(near.send, b"x"), see(near.send, b"x")


def resets():
    for near, far in tcp_pair(), socket.socketpair():
        near.send(b"unread"), far.send(b"kept"), events(far, select.POLLIN), far.close()
        events(near, select.POLLHUP)
        see(near.recv, 9), see(near.recv, 9), see(near.recv, 9), see(near.send, b"x")
    near, far = tcp_pair()
    far.setsockopt(SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)), far.close()
    events(near, select.POLLHUP), see(near.getpeername), see(near.send, b"x")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        never_accepted = socket.create_connection(listener.getsockname())
    see(never_accepted.recv, 1)


def connecting():
    listener, client = bound(), socket.socket()
    address = listener.getsockname()
    see(socket.socket().connect, address)
    client.setblocking(False)
    see(client.connect, address), events(client, select.POLLOUT)
    see(client.getsockopt, SOL_SOCKET, socket.SO_ERROR), see(client.getsockopt, SOL_SOCKET, socket.SO_ERROR)
    listener.listen(0)
    first, second = (socket.socket(AF_INET, SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(2))
    see(first.connect, address), events(first, select.POLLOUT), events(listener, select.POLLIN)
    see(first.connect, address), see(first.connect, address)
    see(second.connect, address), see(second.connect, address), events(second)
    print(listener.accept()[1] == first.getsockname(), first.getpeername() == address)
    events(second, select.POLLOUT)
    listener.shutdown(socket.SHUT_RDWR), see(listener.accept)


def binding():
    owner = socket.create_server(("127.0.0.1", 0))
    port = owner.getsockname()[1]
    see(owner.bind, ("127.0.0.1", 0))
    for kind, option in (SOCK_STREAM, socket.SO_REUSEADDR), (SOCK_STREAM, socket.SO_REUSEPORT):
        with socket.socket(AF_INET, kind) as other:
            other.setsockopt(SOL_SOCKET, option, 1)
            see(other.bind, ("127.0.0.1", port)), see(other.bind, ("127.0.0.2", port))
    sharer = socket.create_server(("127.0.0.1", 0), reuse_port=True)
    socket.create_server(sharer.getsockname(), reuse_port=True).close()


def options():
    one = socket.socket()
    for name in "SO_TYPE", "SO_DOMAIN", "SO_PROTOCOL", "SO_ACCEPTCONN", "SO_KEEPALIVE":
        see(one.getsockopt, SOL_SOCKET, getattr(socket, name))
    one.setsockopt(SOL_SOCKET, socket.SO_RCVBUF, 10000), see(one.getsockopt, SOL_SOCKET, socket.SO_RCVBUF)
    one.setsockopt(6, socket.TCP_NODELAY, 7), see(one.getsockopt, 6, socket.TCP_NODELAY)
    see(one.setsockopt, SOL_SOCKET, 9999, 1), see(one.setsockopt, SOL_SOCKET, socket.SO_KEEPALIVE, b"x")
    see(socket.socket(AF_UNIX).setsockopt, 6, socket.TCP_NODELAY, 1)
    near, far = tcp_pair()
    near.setsockopt(SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 20000))
    see(near.recv, 1)
    far.send(b"ab"), events(near, select.POLLIN), see(near.recv, 9, socket.MSG_WAITALL)
    print(socket.if_nametoindex("lo"), socket.if_indextoname(1), socket.if_nameindex()[0])


def large_streams():
    data = random.Random(1).randbytes(8 << 20)
    for near, far in tcp_pair(), socket.socketpair():
        sent = 0
        with contextlib.suppress(BlockingIOError):
            while sent < len(data) // 2:
                sent += near.send(data[sent : sent + 50000], socket.MSG_DONTWAIT)
        threading.Thread(target=near.sendall, args=[data[sent:]]).start()
        print(hashlib.sha256(far.recv(len(data), socket.MSG_WAITALL)).hexdigest())


def udp():
    server, client = bound(SOCK_DGRAM), bound(SOCK_DGRAM)
    address = server.getsockname()
    for size in 0, 5, 5, 65508:
        see(client.sendto, bytes(size), address)
    print(server.recvfrom(9) == (b"", client.getsockname()), server.recvmsg(2)[:3])
    see(server.recv_into, bytearray(2), 2, socket.MSG_TRUNC), see(server.recv, 1, socket.MSG_DONTWAIT)
    third = bound(SOCK_DGRAM)
    server.connect(third.getsockname()), client.connect(address)
    see(client.send, b"unwanted"), events(client, select.POLLERR), see(client.recv, 1)
    third.sendto(b"wanted", address), see(server.recv, 9)


def unix_names():
    server = socket.socket(AF_UNIX)
    see(server.listen), see(server.bind, "name"), see(socket.socket(AF_UNIX).bind, "name")
    for path in "name", "absent", ".":
        see(socket.socket(AF_UNIX).connect, path)
    server.listen(0)
    see(socket.socket(AF_UNIX, SOCK_DGRAM).connect, "name")
    os.rename("name", "moved")
    first, second = (socket.socket(AF_UNIX, SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(2))
    see(first.connect, "moved"), see(second.connect, "moved"), see(first.getpeername)
    accepted, address = server.accept()
    credentials = struct.unpack("iii", accepted.getsockopt(SOL_SOCKET, socket.SO_PEERCRED, 12))
    print(repr(address), credentials == (os.getpid(), os.getuid(), os.getgid()))
    receiver, sender = socket.socket(AF_UNIX, SOCK_DGRAM), socket.socket(AF_UNIX, SOCK_DGRAM)
    receiver.bind(""), print(len(receiver.getsockname()))
    sender.connect(receiver.getsockname()), sender.send(b"x"), see(receiver.recvfrom, 9)
    receiver.close(), see(sender.send, b"x"), see(sender.send, b"x")


def packets_keep_order_under_pressure():
    for kind in SOCK_DGRAM, SOCK_SEQPACKET:
        near, far = socket.socketpair(AF_UNIX, kind)
        packets = [bytes([index % 256]) * index for index in range(1500)]
        threading.Thread(target=list, args=[map(near.send, packets)]).start()
        print([far.recv(2000) for _ in packets] == packets)
    near.close(), see(far.recv, 1), see(far.send, b"x")


def passing_descriptors():
    for kind in SOCK_STREAM, SOCK_DGRAM:
        near, far = socket.socketpair(AF_UNIX, kind)
        reader, writer = os.pipe()
        near.send(b"a"), socket.send_fds(near, [b"b", b"c"], [writer, writer]), near.send(b"d")
        socket.send_fds(near, [b"e"], [writer, writer, writer]), socket.send_fds(near, [b"f"], [writer])
        os.close(writer)
        while True:
            data, descriptors, flags, _ = socket.recv_fds(far, 9, 2)
            print(data, [(os.write(one, b"."), os.close(one))[0] for one in descriptors], flags)
            if data.endswith(b"e"):
                break
        see(near.sendmsg, [b"x"], [(SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [999]))])
        see(os.read, reader, 9), events(reader)
        far.close(), events(reader, select.POLLHUP)


def asyncio_echo():
    async def echo(reader, writer):
        writer.write(await reader.read())
        writer.close()

    async def ask(address, size):
        reader, writer = await asyncio.open_connection(*address)
        writer.write(bytes(size)), writer.write_eof()
        return len(await reader.read())

    async def main():
        async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
            address = server.sockets[0].getsockname()
            print(await asyncio.gather(*(ask(address, 2**power) for power in range(23))))

    asyncio.run(main())
