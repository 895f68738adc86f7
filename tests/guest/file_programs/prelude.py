"""What the scenarios here share. Each runs in an empty directory, and prints what it sees."""

import ctypes
import errno
import os
import traceback

syscall = ctypes.CDLL(None, use_errno=True).syscall
syscall.restype = ctypes.c_long


def see(function, *arguments, **options):
    """Prints a call's result, or the name of its error."""
    try:
        result = function(*arguments, **options)
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(function.__name__, result, flush=True)


def create(name, data=b"", flags=0):
    descriptor = os.open(name, os.O_RDWR | os.O_CREAT | flags, 0o644)
    os.pwrite(descriptor, data, 0)
    return descriptor


def described(descriptor):
    return os.readlink(f"/proc/self/fd/{descriptor}").replace(os.getcwd(), "~")


def in_child(function):
    child = os.fork()
    if not child:
        try:
            function()
        except BaseException:
            print(traceback.format_exc(), flush=True)
            os._exit(1)
        os._exit(0)
    print("child", os.waitpid(child, 0)[1], flush=True)


def call(number, *arguments):
    """Makes a system call for which Python has no function."""
    result = syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result
