"""Pseudo-terminals. Linux passes typing on in the background, so these wait for what they expect."""

import os
import pty
import select
import signal
import termios
import tty

from prelude import events, see


def read_until(master, ending):
    shown = b""
    while not shown.endswith(ending):
        shown += os.read(master, 1)
    return shown


def editing_and_echo():
    master, slave = os.openpty()
    print(termios.tcgetattr(slave)[:4], os.ttyname(slave).startswith("/dev/pts/"))
    os.write(master, b"helo\x7flo\rone two\x17three\nwrong\x15a\x16\x04b\npart\x04\x04.\n")
    for _ in range(6):
        see(os.read, slave, 100)
    print(read_until(master, b".\r\n"))
    os.write(slave, b"a\nb.")
    print(read_until(master, b"."))


def long_input():
    master, slave = os.openpty()
    settings = termios.tcgetattr(slave)
    settings[3] &= ~termios.ECHO
    termios.tcsetattr(slave, termios.TCSANOW, settings)
    os.write(master, b"x" * 5000 + b"\n")
    print(len(os.read(slave, 9000)))
    os.write(master, (b"y" * 99 + b"\n") * 60)
    print({len(os.read(slave, 9000)) for _ in range(60)})


def raw_mode():
    master, slave = os.openpty()
    tty.setraw(slave)
    events(slave)
    os.write(master, b"\x03")
    see(os.read, slave, 9)
    os.write(slave, b"\n.")
    print(read_until(master, b"."))
    for minimum, tenths in (0, 0), (0, 1):
        settings = termios.tcgetattr(slave)
        settings[6][termios.VMIN], settings[6][termios.VTIME] = minimum, tenths
        termios.tcsetattr(slave, termios.TCSANOW, settings)
        see(os.read, slave, 9)


def closing_either_side():
    master, slave = os.openpty()
    os.write(slave, b"last")
    os.close(slave)
    events(master, select.POLLIN)
    see(os.read, master, 9), see(os.read, master, 9)
    master, slave = os.openpty()
    os.close(master)
    see(os.read, slave, 9), see(os.write, slave, b"x"), see(os.isatty, slave)


def signals_reach_the_foreground():
    awaited = {signal.SIGINT, signal.SIGWINCH, signal.SIGTSTP}
    child, master = pty.fork()
    if not child:
        signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        os.write(os.open("/dev/tty", os.O_WRONLY), f"{os.tcgetpgrp(0) == os.getpid()}.".encode())
        while True:
            os.write(1, f"{signal.sigwait(awaited).name} {termios.tcgetwinsize(0)}.".encode())
    print(read_until(master, b"."))
    for key in b"\x03", b"\x1a":
        os.write(master, key)
        print(read_until(master, b".").rpartition(b"SIG")[2])
    termios.tcsetwinsize(master, (30, 100))
    print(read_until(master, b".").rpartition(b"SIG")[2])
    os.close(master)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def shell_job_control():
    child, master = pty.fork()
    if not child:
        os.execvpe("bash", ["bash", "--norc", "--noediting", "+o", "history"], {**os.environ, "PS1": "=>"})

    def enter(keys, ending=b"=>"):
        os.write(master, keys)
        return read_until(master, ending)

    print(enter(b""))
    print(b"Stopped" in enter(b"cat &\n") + enter(b"wait; jobs\n"))
    enter(b"fg\n", b"cat\r\n")
    enter(b"again\n", b"again\r\nagain\r\n")
    print(b"Stopped" in enter(b"\x1a"))
    enter(b"fg\n", b"cat\r\n")
    enter(b"again\n", b"again\r\nagain\r\n")
    enter(b"\x03")
    os.write(master, b"exit $?\n")
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def opening_gives_a_shells_child_no_controlling_terminal():
    master, slave = os.openpty()
    os.open(os.ttyname(slave), os.O_RDWR)
    see(os.tcgetpgrp, slave)
    os.close(master)
    print("not hung up")


def an_end_of_file_that_was_typed_ahead_is_a_byte_in_raw_mode():
    master, slave = os.openpty()
    os.write(master, b"\x04")
    select.select([slave], [], [])
    tty.setraw(slave, termios.TCSANOW)
    see(os.read, slave, 9)
