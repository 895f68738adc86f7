"""What the programs here share. Each of their functions is a scenario, which prints what it sees."""

import errno
import select

EVENTS = ("IN", "OUT", "ERR", "HUP", "RDHUP", "NVAL")


def see(function, *arguments):
    """Prints a call's result, or the name of its error."""
    try:
        result = function(*arguments)
    except OSError as error:
        result = errno.errorcode.get(error.errno) or type(error).__name__
    print(function.__name__, result, flush=True)


def events(file, awaited=0):
    """Prints what poll says, once any of the `awaited` events has come."""
    poller = select.poll()
    if awaited:
        poller.register(file, awaited)
        poller.poll()
    poller.register(file, select.POLLIN | select.POLLOUT | select.POLLRDHUP)
    mask = dict(poller.poll(0)).popitem()[1] if poller.poll(0) else 0
    print("events", *(name for name in EVENTS if mask & getattr(select, f"POLL{name}")), flush=True)
