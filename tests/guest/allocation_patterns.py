"""Ways of using memory. Given NAME MIB SEED, this runs one at that size, and prints its result and peak.

The same file runs on the host and in a guest, so it uses only what every Python from 3.11 on has.
"""

import mmap
import os
import random
import sys

PATTERNS = {}


def pattern(function):
    PATTERNS[function.__name__] = function
    return function


def blocks(total, size):
    return [bytes([1 + index % 255]) * size for index in range(total // size)]


def checksum(held):
    return sum(block[0] + block[len(block) // 2] + block[-1] for block in held)


def table(total, width):
    rows = [[0] * width for _ in range(total // (8 * width))]
    return len(rows)


def private_map(size):
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)


def survivors_of_small_objects(total):
    small = [[number] for number in range(total // 130)]
    return small[:: len(small) // 20]


def in_threads(count, function):
    import threading

    threads = [threading.Thread(target=function) for _ in range(count)]
    for thread in threads:
        thread.start()
    return threads


@pattern
def table_of_short_rows(total):
    return table(total, random.randint(65, 80))


@pattern
def table_of_rows_just_over_a_page(total):
    return table(total, random.randint(513, 530))


@pattern
def table_of_rows_just_over_a_power_of_two(total):
    return table(total, (1 << random.randint(10, 14)) + random.randint(1, 9))


@pattern
def table_of_long_rows(total):
    return table(total, random.randint(66_000, 72_000))


@pattern
def table_of_very_long_rows(total):
    return table(total, random.randint(270_000, 600_000))


@pattern
def triangle(total):
    return len([[1] * width for width in range(int((total / 4) ** 0.5))])


@pattern
def one_block(total):
    return len(b"x" * total)


@pattern
def blocks_of_many_sizes(total):
    held = []
    while total > 0:
        held.append(b"x" * int(2 ** random.uniform(6, 21)))
        total -= len(held[-1])
    return checksum(held)


@pattern
def blocks_replaced_at_random(total):
    held = [b"x"] * (total // 20_000)
    for step in range(4 * len(held)):
        held[random.randrange(len(held))] = bytes([step % 256]) * random.randint(600, 40_000)
    return checksum(held)


@pattern
def larger_blocks_in_the_gaps_of_smaller(total):
    size = random.randint(2000, 5000)
    kept = blocks(total, size)[::16]
    return checksum(kept) + checksum(blocks(total * 3 // 4, 7 * size))


@pattern
def one_size_after_another(total):
    return sum(checksum(blocks(total, size)) for size in (700, 9000, 150_000, 5_000_000, 3000))


@pattern
def queue_of_growing_blocks(total):
    from collections import deque

    queue, held = deque(), 0
    for size in range(1000, int((6 * total * 40) ** 0.5), 40):
        queue.append(b"x" * size)
        held += size
        while held > total:
            held -= len(queue.popleft())
    return len(queue)


@pattern
def list_that_grows(total):
    items = []
    for _ in range(total // 8000):
        items.extend([None] * 1000)
    return len(items)


@pattern
def lists_that_grow_together(total):
    lists, piece = [[] for _ in range(random.randint(100, 1000))], [None] * 50
    for _ in range(total // 440):
        random.choice(lists).extend(piece)
    return max(map(len, lists))


@pattern
def bytearray_that_grows(total):
    block = bytearray()
    while len(block) < total:
        block += b"x" * random.randint(1, 9000)
    return len(block)


@pattern
def joined_text(total):
    return len("".join([str(number) * 100 for number in range(total // 1100)]))


@pattern
def integers(total):
    return len(list(range(total // 40)))


@pattern
def long_integers(total):
    return len([1 << random.randint(5000, 50_000) for _ in range(total // 3700)])


@pattern
def dictionary(total):
    return len({number: number for number in range(total // 110)})


@pattern
def set_of_pairs(total):
    return len({(number, number & 255) for number in range(total // 150)})


@pattern
def many_dictionaries(total):
    return len([dict.fromkeys(range(random.randint(20, 200))) for _ in range(total // 5500)])


@pattern
def sorted_copy(total):
    return len(sorted([random.random() for _ in range(total // 100)]))


@pattern
def deep_recursion(total):
    def down(depth):
        return depth and 1 + down(depth - 1)

    sys.setrecursionlimit(1 << 30)
    return down(total // 160)


@pattern
def zeros_that_are_read(total):
    return bytes(4 * total).count(1)


@pattern
def many_zeros_that_are_read(total):
    size = random.randint(200_000, 3_000_000)
    return sum(block.count(1) for block in [bytes(size) for _ in range(4 * total // size)])


@pattern
def many_zeros_that_are_left_alone(total):
    return len([bytes(1 << 20) for _ in range(6 * total >> 20)])


@pattern
def zeros_between_data(total):
    size = 1 << random.randint(19, 20)
    return len([(b"x" * size, bytes(size)) for _ in range(total // size)])


@pattern
def zeros_that_are_read_beside_data(total):
    held = blocks(total, 100_000)
    return bytes(3 * total).count(1) + checksum(held)


@pattern
def sparse_writes_to_a_private_map(total):
    step = random.randint(3, 9) << 12
    area = private_map(total // 4096 * step)
    for at in range(0, len(area), step):
        area[at] = 1
    return sum(area[::step])


@pattern
def random_writes_to_a_private_map(total):
    area = private_map(16 * total)
    places = random.sample(range(0, len(area), 4096), total // 4096)
    for at in places:
        area[at] = 1
    return sum(area[at] for at in places)


@pattern
def half_used_maps(total):
    areas = [private_map(8 << 20) for _ in range(total // (2200 << 10))]
    for area in areas:
        area.write(b"x" * (2200 << 10))
    return checksum(areas)


@pattern
def sparse_writes_to_a_shared_map(total):
    area = mmap.mmap(-1, 16 * total)
    for at in range(0, len(area), 65536):
        area[at] = 1
    return sum(area[::65536])


@pattern
def short_runs_in_a_shared_map(total):
    area, length = mmap.mmap(-1, 16 * total), random.randint(2, 40) << 12
    for at in range(0, len(area) - length, 16 * length):
        area[at : at + length] = b"x" * length
    return area[0]


@pattern
def sparse_writes_to_a_private_map_of_a_file(total):
    file = os.memfd_create("sparse")
    os.ftruncate(file, 8 * total)
    area = mmap.mmap(file, 0, flags=mmap.MAP_PRIVATE)
    for at in range(0, len(area), 65536):
        area[at] = 1
    return sum(area[::65536])


@pattern
def one_block_after_small_objects(total):
    kept = survivors_of_small_objects(total)
    return len(b"x" * (total * 3 // 4)) + len(kept)


@pattern
def a_map_after_small_objects(total):
    kept, area = survivors_of_small_objects(total), private_map(total * 3 // 4)
    for at in range(0, len(area), 4096):
        area[at] = 1
    return len(kept)


@pattern
def a_file_after_small_objects(total):
    kept, file = survivors_of_small_objects(total), os.memfd_create("file")
    return sum(os.write(file, b"x" * 65536) for _ in range(total // 2 // 65536)) + len(kept)


@pattern
def a_process_after_small_objects(total):
    kept = survivors_of_small_objects(total)
    arguments = ["python3", "-S", "-c", f"b'x' * {total // 2}"]
    return os.waitpid(os.posix_spawn("/usr/bin/python3", arguments, {}), 0)[1] + len(kept)


@pattern
def a_fork_that_reads(total):
    held = blocks(total, 300_000)
    if not os.fork():
        os._exit(checksum(held) % 256)
    return os.wait()[1]


@pattern
def waiting_threads(total):
    import threading

    event = threading.Event()
    threads = in_threads(min(total >> 17, 400), event.wait)
    event.set()
    return len([thread.join() for thread in threads])


@pattern
def threads_that_allocate(total):
    held = []
    for thread in in_threads(40, lambda: held.extend(blocks(total // 40, 5000))):
        thread.join()
    return checksum(held)


def main(name, mib, seed):
    random.seed(f"{name} {seed}")
    result = PATTERNS[name](int(mib) << 20)
    with open("/proc/self/status") as status:
        peak_kib = next(line.split()[1] for line in status if line.startswith("VmHWM"))
    print(result, peak_kib)


if __name__ == "__main__":
    main(*sys.argv[1:])
