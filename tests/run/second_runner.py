"""A runner in plain Python, written from python-embed/messages.h alone. It runs in the guest."""

import builtins
import contextlib
import ctypes
import importlib
import os
import random
import struct
import sys
import types
from pathlib import Path
from typing import NoReturn

LIBC = ctypes.CDLL(None)
OWNER = os.getpid()


def read(size: int) -> bytes:
    data = b""
    while len(data) < size:
        room = ctypes.create_string_buffer(size - len(data))
        count = LIBC.syscall(1000, 0, room, ctypes.c_size_t(len(room)))
        if count == 0:
            sys.exit(0)
        data += room.raw[: max(count, 0)]
    return data


def receive() -> list[bytes]:
    (count,) = struct.unpack("<I", read(4))
    return [read(size) for size in struct.unpack(f"<{count}I", read(4 * count))]


def send(*fields: bytes) -> None:
    data = struct.pack(f"<{len(fields) + 1}I", len(fields), *map(len, fields)) + b"".join(fields)
    while data:
        data = data[max(LIBC.syscall(1000, 1, data, ctypes.c_size_t(len(data))), 0) :]


def display(*objects: object) -> None:
    importlib.import_module("mayfly_guest.rich").display(*objects)


def send_exception(error: BaseException) -> str:
    name, value, traceback = importlib.import_module("mayfly_guest.failure").describe(error)
    send(b"exception", name.encode(), value.encode(), traceback.encode())
    return str(traceback)


def run(code: bytes, filename: bytes, arguments: bytes, environment: bytes) -> None:
    importlib.import_module("mayfly_guest.environment").apply(environment)
    name = os.fsdecode(filename)
    sys.argv = [name or "-c", *os.fsdecode(arguments).split("\0")[:-1]]
    if name:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(code)
    exec(compile(code, name or "<string>", "exec"), vars(sys.modules["__main__"]))


def run_cell(message: list[bytes]) -> None:
    cell = importlib.import_module("mayfly_guest.cell")
    try:
        cell.handle(message)
    except BaseException as error:
        send_exception(error)
    cell.clean_up()
    send(b"done")


def serve(message: list[bytes]) -> NoReturn:
    random.seed()
    while message[0] == b"cell":
        run_cell(message)
        message = []
        while not message:
            with contextlib.suppress(KeyboardInterrupt):
                message = receive()
    try:
        if message[0] == b"run":
            run(*message[1:])
        else:
            importlib.import_module("mayfly_guest." + message[0].decode().partition(".")[0]).handle(message)
    except Exception as error:
        sys.exit(send_exception(error))
    sys.exit(0)


module = sys.modules["_mayfly"] = types.ModuleType("_mayfly")
vars(module).update(send=send, receive=receive, display=display, reseed_native=lambda: None)
vars(module).update(is_connected=lambda: os.getpid() == OWNER)
vars(builtins).update(display=display)
this_runner, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
if sys.argv[1:] != ["--plain"]:
    for preloaded in sys.argv[1:]:
        importlib.import_module(preloaded)
send(b"ready", os.environb.get(b"CLAIMED_VERSION", b"1"))
serve(receive())
