"""Maps memory in a pattern that the seed chooses, and checks it.

From one job to the next, a free page becomes a page table where it was data, and the other way round.
"""

import ctypes
import mmap
import random
import sys

MAP_FIXED = 0x10
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t] + [ctypes.c_long] * 4

generator = random.Random(sys.argv[1])
written = {}
for slot in generator.sample(range(48), generator.randrange(1, 48)):
    start, pages = (1 << 44) + slot * (1 << 29), generator.randrange(1, 40)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_FIXED
    assert libc.mmap(start, pages * 4096, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0) == start
    for address in range(start, start + pages * 4096, 4096):
        assert ctypes.string_at(address, 4096) == bytes(4096), "a new page is not empty"
        written[address] = generator.randbytes(4096)
        ctypes.memmove(address, written[address], 4096)
print(all(ctypes.string_at(address, 4096) == content for address, content in written.items()))
