"""The baseline for a warm call: an interpreter with no sandbox that forks for each job.

It takes ROUNDS CODE... and prints what bench/driver.c prints.
"""

import os
import sys
import time


def run(code: str) -> bytes:
    """Return the output of the code, run in a child."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(writer, 1)
            exec(code, {"__name__": "__main__"})
            sys.stdout.flush()
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    parts = []
    while part := os.read(reader, 65536):
        parts.append(part)
    os.close(reader)
    if os.waitpid(child, 0)[1]:
        sys.exit(f"a forked job failed: {code}")
    return b"".join(parts)


def main() -> None:
    """Time each job, and print at the end so that no child inherits unwritten output."""
    lines = []
    for code in sys.argv[2:] * int(sys.argv[1]):
        start = time.perf_counter_ns()
        output = run(code)
        elapsed = time.perf_counter_ns() - start
        lines.append(f"{elapsed} {len(output)} {''.join(output[:60].decode().splitlines()[:1])}")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
