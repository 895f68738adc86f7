"""What `mayfly sandbox` runs: the Python package's calls on the server at MAYFLY_URL, for a person."""

import argparse
import dataclasses
import json
import os
import signal
import sys
import warnings
from datetime import datetime

import mayfly

EXIT_INTERNAL = 125

ENVIRONMENT = "The server is the one at MAYFLY_URL, and its key, if it has one, is in MAYFLY_API_KEY."


def report(message: object) -> None:
    print(f"mayfly sandbox: {printable(str(message))}", file=sys.stderr)


def printable(text: str) -> str:
    """Whoever made a sandbox chose its metadata, which must not be able to drive this terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def local_time(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else "-"


def print_table(sandboxes: list[mayfly.SandboxInfo]) -> None:
    owners = ["OWNER"] if any(box.owner != "default" for box in sandboxes) else []
    rows = [["ID", *owners, "STATE", "IMAGE", "MEMORY", "STARTED", "ENDS", "NAME", "METADATA"]]
    for box in sandboxes:
        metadata = " ".join(f"{key}={value}" for key, value in box.metadata.items())
        cells = [
            box.id,
            *(box.owner for _ in owners),
            "paused" if box.paused else "running",
            box.image,
            f"{box.memory_mib} MiB",
        ]
        cells += [local_time(box.created), local_time(box.ends), box.name or "-", metadata or "-"]
        rows.append([printable(cell) for cell in cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def list_sandboxes(arguments: argparse.Namespace) -> int:
    with warnings.catch_warnings(record=True) as gaps:
        warnings.simplefilter("always", RuntimeWarning)
        sandboxes = mayfly.Sandbox.list()
    if not arguments.json and not arguments.quiet:
        print_table(sandboxes)
    for box in sandboxes if arguments.json or arguments.quiet else []:
        print(json.dumps(dataclasses.asdict(box), default=datetime.isoformat) if arguments.json else box.id)
    sys.stdout.flush()
    for gap in gaps:
        report(gap.message)
    return 1 if gaps else 0


def kill(arguments: argparse.Namespace) -> int:
    absent = [each for each in arguments.ids if not mayfly.Sandbox.kill_by_id(each)]
    for each in absent:
        report(f"there is no sandbox '{each}'; 'mayfly sandbox list' shows those that there are")
    return 1 if absent else 0


def shell(arguments: argparse.Namespace) -> int:
    sandbox = mayfly.Sandbox.connect(arguments.id)
    if sandbox.rolled_back:
        report("the sandbox had lost its VM, and has gone back to its last pause")
    return sandbox.shell(user=arguments.user, cwd=arguments.cwd)


def sandbox_id(text: str) -> str:
    if not (text.isascii() and text.isalnum()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a sandbox's id")
    return text


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="mayfly sandbox", description="Works on the sandboxes of a running server.", epilog=ENVIRONMENT
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, summary: str, details: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=details, epilog=ENVIRONMENT)

    command = add("list", "List the sandboxes", "Lists the sandboxes, running and paused, oldest first.")
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="Print a line of JSON for each")
    form.add_argument("--quiet", action="store_true", help="Print only their ids")
    command.set_defaults(run=list_sandboxes, failure=1)

    command = add("kill", "End sandboxes", "Ends sandboxes, and deletes what was saved of them.")
    command.add_argument("ids", metavar="ID", type=sandbox_id, nargs="+")
    command.set_defaults(run=kill, failure=1)

    command = add(
        "shell",
        "Open a shell in a sandbox",
        "Opens a shell in a sandbox, which is resumed if it was paused, and goes on after the shell. If "
        "stdin is not a terminal, the shell reads its commands from there. It exits with the shell's "
        f"status, or with {EXIT_INTERNAL} if the shell cannot be started or its sandbox is lost.",
    )
    command.add_argument("id", metavar="ID", type=sandbox_id)
    command.add_argument("--user", metavar="NAME", help="Run as this user")
    command.add_argument("--cwd", metavar="DIR", help="Start in this folder")
    command.set_defaults(run=shell, failure=EXIT_INTERNAL)

    arguments = parser.parse_args()
    if not os.environ.get("MAYFLY_URL"):
        parser.error("set MAYFLY_URL to the server's address, such as http://127.0.0.1:7410")
    return arguments


def main() -> int:
    arguments = parse()
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))  # so that the terminal is put back
    try:
        return int(arguments.run(arguments))
    except (mayfly.Error, ValueError) as error:
        report(error)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            report(f"cannot write the output: {error.strerror}")
        os._exit(arguments.failure)  # or Python would try again as it exits
    return int(arguments.failure)


if __name__ == "__main__":
    sys.exit(main())
