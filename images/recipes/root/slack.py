"""Takes a layer and a file in it, and prints how far the file's data is from the next multiple of 2 MiB."""

import sys
from pathlib import Path

HUGE_PAGE_BYTES = 2 << 20

layer, member = (Path(name).read_bytes() for name in sys.argv[1:])
print(-layer.index(member) % HUGE_PAGE_BYTES)
