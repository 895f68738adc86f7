"""write_files.py FOLDER COUNT SIZE prints the milliseconds that writing COUNT files of SIZE bytes takes."""

import os
import sys
import tempfile
import time

count, size = int(sys.argv[2]), int(sys.argv[3])
block = os.urandom(min(size, 1 << 20))
with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
    start = time.perf_counter()
    for number in range(count):
        with open(f"{folder}/{number}", "wb", buffering=0) as file:
            assert sum(file.write(block) for _ in range(size // len(block))) == size
    print((time.perf_counter() - start) * 1000)
