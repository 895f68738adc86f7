"""Fills as many MiB of new memory as its argument says. It prints the milliseconds, and the size."""

import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    block = b"x" * (int(sys.argv[1]) << 20)
    print((time.perf_counter() - start) * 1000, len(block))
