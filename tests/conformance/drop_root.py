"""drop_root.py PROGRAM [ARG...]: becomes the guest's ordinary user, if root, and executes the program."""

import os
import sys

USER_ID = 1000

if os.getuid() == 0:
    os.chown("/home/user", USER_ID, USER_ID)
    os.setgroups([])
    os.setgid(USER_ID)
    os.setuid(USER_ID)
os.execv(sys.argv[1], sys.argv[1:])
