"""Maps, protects, writes and forks at random in one range of addresses, and checks each page against a model.

It runs in the guest, with a seed as its argument. Every run uses the same addresses, so a later one meets
what the kernel has kept of an earlier one's page tables.
"""

import ctypes
import mmap
import os
import random
import sys

MMAP, MPROTECT, MUNMAP, MREMAP, MADVISE, READ, WRITE = 9, 10, 11, 25, 28, 0, 1
FIXED, MAY_MOVE_TO = 0x10, 3
PAGE, BASE, PAGE_COUNT, MARK_SIZE = 4096, 0x6000_0000_0000, 1600, 16

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
pipe_out, pipe_in = os.pipe()
with open("/proc/self/maps") as maps:
    paths = {line.split()[-1] for line in maps if "/lib" in line}
image_file = os.open(max(paths, key=os.path.getsize), os.O_RDONLY)
file_pages = os.fstat(image_file).st_size // PAGE
pages = {}  # each has its protection, its page of the file or None, and its first bytes if they were written


def call(*words):
    return libc.syscall(*map(ctypes.c_long, words))


def address(page):
    return BASE + page * PAGE


def expected(page):
    _, source, mark = pages[page]
    return mark or (bytes(MARK_SIZE) if source is None else os.pread(image_file, MARK_SIZE, source * PAGE))


def check(page):
    can_read = call(WRITE, pipe_in, address(page), MARK_SIZE) == MARK_SIZE
    assert can_read == bool(page in pages and pages[page][0]), page
    assert not can_read or os.read(pipe_out, MARK_SIZE) == expected(page), page


def write(page):
    mark = random.randbytes(MARK_SIZE)
    os.write(pipe_in, mark)
    can_write = call(READ, pipe_out, address(page), MARK_SIZE) == MARK_SIZE
    assert can_write == bool(pages[page][0] & mmap.PROT_WRITE), page
    if can_write:
        pages[page] = (*pages[page][:2], mark)
    else:
        os.read(pipe_out, MARK_SIZE)


def map_pages(run, protection, source):
    flags = mmap.MAP_PRIVATE | FIXED | (mmap.MAP_ANONYMOUS if source is None else 0)
    start = address(run.start)
    assert call(MMAP, start, len(run) * PAGE, protection, flags, image_file, (source or 0) * PAGE) == start
    for index, page in enumerate(run):
        pages[page] = (protection, None if source is None else source + index, None)


def unmap(run):
    assert call(MUNMAP, address(run.start), len(run) * PAGE) == 0
    for page in run:
        pages.pop(page, None)


def use(run):
    for page in run:
        random.choice([check, write] if page in pages else [check])(page)


def fork():
    """Both sides write, and neither may see the other's writes."""
    wait_end, go_end = os.pipe()
    child = os.fork()
    if child:
        use(range(PAGE_COUNT // 4))
        os.write(go_end, b"x")
        assert os.waitpid(child, 0)[1] == 0
    else:
        os.read(wait_end, 1)
        random.seed(os.getpid())
        use(range(PAGE_COUNT))
        os._exit(0)
    os.close(wait_end)
    os.close(go_end)


def step():
    # Few choices make it likely that a mapping meets an earlier one of just the same pages, or nearly.
    start = random.choice([0, 8, 9, 40, 500, 512])
    run = range(start, start + random.choice([1, 4, 32, 70, 1088]))
    protection, act = random.choice([0, 1, 1, 3, 3, 3, 5]), random.randrange(20)
    is_whole = all(page in pages for page in run)
    if act < 5:
        map_pages(run, protection, None)
    elif act < 9 and start + 1 + len(run) <= file_pages:
        map_pages(run, protection, start + random.choice([0, 0, 1]))
    elif act < 14:
        unmap(run)
    elif act < 16 and is_whole:
        assert call(MPROTECT, address(start), len(run) * PAGE, protection) == 0
        pages.update({page: (protection, *pages[page][1:]) for page in run})
    elif act == 16 and is_whole:
        assert call(MADVISE, address(start), len(run) * PAGE, mmap.MADV_DONTNEED) == 0
        pages.update({page: (*pages[page][:2], None) for page in run})
    elif act == 17 and start in pages and pages[start][1] is None:
        target = random.choice([2, 10, 42])
        assert call(MREMAP, address(start), PAGE, 3 * PAGE, MAY_MOVE_TO, address(target)) == address(target)
        pages[target] = pages.pop(start)
        pages[target + 1] = pages[target + 2] = (pages[target][0], None, None)
    elif act == 18 and random.random() < 0.3:
        fork()
    use(run[:80])


random.seed(int(sys.argv[1]))
use(range(PAGE_COUNT))
for _ in range(400):
    step()
for mapped in list(pages):
    check(mapped)
map_pages(range(min(PAGE_COUNT, file_pages)), random.choice([1, 5]), 0)
use(range(PAGE_COUNT))
print("right")
