"""drop_root.py PROGRAM [ARG...]: executes the program as a guest would: as `user`, never as root."""

import os
import signal
import sys

USER_ID = 1000

# A shell starts a background command with some signals ignored, and tests would wait for them for ever.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    signal.signal(number, signal.SIG_DFL)

# A new session is a new scheduling group, which would undo the caller's `nice`.
try:
    with open("/proc/self/autogroup", "w") as group:
        group.write(str(os.nice(0)))
except OSError:
    pass

if os.getuid() == 0:
    os.chown("/home/user", USER_ID, USER_ID)
    os.setgroups([])
    os.setgid(USER_ID)
    os.setuid(USER_ID)
os.execv(sys.argv[1], sys.argv[1:])
