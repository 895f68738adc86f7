"""The portable runner: messages.h's contract in plain Python, for an image's own CPython 3.8 to 3.14.

It does what the C runner does, and most modules have a namesake there. Until it warms up, it imports nothing
that is not built into the interpreter: a job's file may have the name of any other module.

    relaunch   starts the interpreter anew, with other variables or for a job that cannot use the warm one
    channel    the message channel
    native     what only the C library can do, where ctypes can reach it
    heap       arranges memory for a sandbox's template
    charts     gives matplotlib its backend
    failure    reports an uncaught exception
    finish     ends the process
    bare       runs a program with no frame beneath it
    script     serves "run"
    cells      serves "cell"
    main       joins these, and makes the module _mayfly
"""
