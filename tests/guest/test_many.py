"""The kernel's trees of regions, timers and futex waiters, each beside a plain model of what it must give."""

PRELUDE = """
import ctypes, mmap, os, random, select, threading, time
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
call = lambda *words: libc.syscall(*map(ctypes.c_long, words))
random.seed(1)
"""


def test_a_mapping_goes_into_the_highest_gap_that_fits(output):
    code = """
MMAP, MPROTECT, MUNMAP, MREMAP, PAGE, PAGES = 9, 10, 11, 25, 4096, 4000
FLAGS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
# One page at a time, every gap above an arena is plugged, so that only the arena's own gaps are left.
base = call(MMAP, 0, PAGES * PAGE, 0, FLAGS, -1, 0)
while call(MMAP, 0, PAGE, 1, FLAGS, -1, 0) > base: pass
used, placed = bytearray(b"1" * PAGES), 0
for _ in range(6000):
    size, act = random.randint(1, 12), random.random()
    at = random.randrange(PAGES - 2 * size)
    if act < 0.45:
        assert call(MUNMAP, base + at * PAGE, size * PAGE) == 0
        used[at : at + size] = b"0" * size
    elif act < 0.55:
        whole = b"0" not in used[at : at + size]
        assert (call(MPROTECT, base + at * PAGE, size * PAGE, random.choice([0, 1, 3])) == 0) == whole
    elif act < 0.65 and (at := used.find(b"1" + b"0" * size, at)) >= 0:
        assert call(MREMAP, base + at * PAGE, PAGE, (1 + size) * PAGE, 0) == base + at * PAGE
        used[at + 1 : at + 1 + size] = b"1" * size
    elif (at := used.rfind(b"0" * size)) >= 0:
        assert call(MMAP, 0, size * PAGE, random.choice([0, 1, 3]), FLAGS, -1, 0) == base + at * PAGE
        used[at : at + size] = b"1" * size
        placed += 1
print(placed > 1000)
"""
    assert output(PRELUDE + code) == "True\n"


def test_timers_expire_in_the_order_of_their_deadlines(output):
    code = """
timers = [os.timerfd_create(time.CLOCK_MONOTONIC) for _ in range(500)]
poller = select.epoll()
for timer in timers: poller.register(timer, select.EPOLLIN | select.EPOLLONESHOT)
start_ns = time.monotonic_ns() + 10**9
for offsets in (range(10**12, 10**12 + 500), range(500)):
    for index in random.sample(range(500), 500):
        deadline_ns = start_ns + 1000 * offsets[index]
        os.timerfd_settime_ns(timers[index], flags=os.TFD_TIMER_ABSTIME, initial=deadline_ns)
for timer in timers[::3]: os.timerfd_settime_ns(timer, initial=0)
kept, expired = [timer for index, timer in enumerate(timers) if index % 3], []
while len(expired) < len(kept): expired += [timer for timer, _ in poller.poll()]
print(expired == kept)
"""
    assert output(PRELUDE + code) == "True\n"


def test_a_futex_wakes_only_its_own_waiters_and_the_longest_waiting_first(output):
    code = """
FUTEX, WAIT, WAKE, REQUEUE = 202, 128, 129, 131
words = (ctypes.c_int * 8)()
place = lambda word: ctypes.addressof(words) + 4 * word
lines, woken = [[] for _ in words], []

def wait(word):
    call(FUTEX, place(word), WAIT, 0, 0)
    woken.append(threading.current_thread())

for _ in range(200):
    word = random.randrange(8)
    lines[word].append(thread := threading.Thread(target=wait, args=(word,)))
    thread.start()
    # Moving waiters to where they are counts them.
    while call(FUTEX, place(word), REQUEUE, 0, 1000, place(word)) < len(lines[word]): time.sleep(0.001)
while any(lines):
    word, other = random.sample(range(8), 2)
    assert call(FUTEX, place(word), REQUEUE, 1, 2, place(other)) == len(lines[word][:3])
    for thread in lines[word][:1]:
        thread.join()
        assert woken.pop() is thread and not woken
    lines[other] += lines[word][1:3]
    del lines[word][:3]
print("done")
"""
    assert output(PRELUDE + code, "--max-processes=256") == "done\n"
