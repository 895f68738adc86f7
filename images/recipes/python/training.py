"""Everyday programs, on which the interpreter is profiled beside its own tests.

Tests spend their time on rare cases and on unittest itself. These spend it as solutions to exercises do, so
the compiler keeps its registers and its straight paths for that. None is taken from a benchmark.
"""

import bisect
import heapq
import io
import itertools
import json
import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROUND_COUNT = 70
MODULUS = 1_000_000_007
PROSE = Path("Doc/library/stdtypes.rst").read_text(encoding="utf-8")[:60_000]


def _numbers(count: int, below: int) -> Iterator[int]:
    state = count
    for _ in range(count):
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        yield (state >> 8) % below


def _primes(limit: int) -> list[int]:
    is_prime = [True] * limit
    for factor in range(2, math.isqrt(limit) + 1):
        if is_prime[factor]:
            for multiple in range(factor * factor, limit, factor):
                is_prime[multiple] = False
    return [number for number in range(2, limit) if is_prime[number]]


def _edit_distance(left: str, right: str) -> int:
    table = [[i + j for j in range(len(right) + 1)] for i in range(len(left) + 1)]
    for i, ours in enumerate(left, 1):
        for j, theirs in enumerate(right, 1):
            if ours == theirs:
                table[i][j] = table[i - 1][j - 1]
            else:
                table[i][j] = 1 + min(table[i - 1][j], table[i][j - 1], table[i - 1][j - 1])
    return table[-1][-1]


def _flood(side: int) -> int:
    walls = set(zip(_numbers(side * 20, side), _numbers(side * 20 + 1, side), strict=False))
    steps = {(0, 0): 0}
    queue = deque(steps)
    while queue:
        x, y = queue.popleft()
        for dx, dy in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            cell = (x + dx, y + dy)
            if 0 <= cell[0] < side and 0 <= cell[1] < side and cell not in walls and cell not in steps:
                steps[cell] = steps[x, y] + 1
                queue.append(cell)
    return max(steps.values())


def _shortest_paths(count: int) -> list[int]:
    edges = defaultdict(list)
    for index, node in enumerate(_numbers(5 * count, count)):
        edges[index % count].append((node, index % 89))
    best: dict[int, int] = {}
    heap = [(0, 0)]
    while heap:
        distance, node = heapq.heappop(heap)
        if best.get(node) is None:
            best[node] = distance
            for other, length in edges[node]:
                heapq.heappush(heap, (distance + length, other))
    return sorted(best, key=lambda node: (best[node], -node))


def _queens(size: int, row: int = 0, columns: int = 0, rising: int = 0, falling: int = 0) -> int:
    if row == size:
        return 1
    count, free = 0, ~(columns | rising | falling) & ((1 << size) - 1)
    while free:
        bit = free & -free
        free ^= bit
        count += _queens(size, row + 1, columns | bit, (rising | bit) << 1, (falling | bit) >> 1)
    return count


def _merge_sort(items: list[int]) -> list[int]:
    if len(items) <= 1:
        return items
    middle = len(items) // 2
    left, right = _merge_sort(items[:middle]), _merge_sort(items[middle:])
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


def _partitions(total: int) -> int:
    @cache
    def ways(left: int, largest: int) -> int:
        if left <= 0 or not largest:
            return int(left == 0)
        return (ways(left - largest, largest) + ways(left, largest - 1)) % MODULUS

    return ways(total, total)


class _Tree:
    def __init__(self, key: int) -> None:
        self.key = key
        self.left: _Tree | None = None
        self.right: _Tree | None = None

    def add(self, key: int) -> "_Tree":
        if key < self.key:
            self.left = self.left.add(key) if self.left else _Tree(key)
        elif key > self.key:
            self.right = _Tree(key) if self.right is None else self.right.add(key)
        return self

    def __iter__(self) -> Iterator[int]:
        yield from self.left or ()
        yield self.key
        yield from self.right or ()


@dataclass(slots=True)
class _Point:
    x: float
    y: float

    def __sub__(self, other: "_Point") -> "_Point":
        return _Point(self.x - other.x, self.y - other.y)

    @property
    def length(self) -> float:
        return math.sqrt(self.x * self.x + self.y**2)


def _objects(count: int) -> float:
    tree = _Tree(count // 2)
    for key in _numbers(count, count):
        tree.add(key)
    points = [_Point(math.cos(key) * 3.5, key / count) for key in tree]
    gaps = sorted((second - first).length for first, second in itertools.pairwise(points))
    return sum(abs(gap - 1.0) * bisect.bisect(gaps, gap) for gap in gaps if isinstance(gap, float))


def _digits_of_e(count: int) -> int:
    term: int = 10**count
    total = term
    for divisor in range(1, count // 2):
        term //= divisor
        total += term
    root = math.isqrt(total * total * 3)
    return sum(map(int, str(root))) + math.comb(count, count // 3) % MODULUS + pow(total, 65537, root) % 9


def _words(text: str) -> str:
    counts = Counter(word.strip(".,:`()").lower() for word in text.split())
    anagrams: dict[str, list[str]] = {}
    for word in counts:
        anagrams.setdefault("".join(sorted(word)), []).append(word[::-1])
    letters = ""
    for letter in text:
        if letter.isalpha() and letter not in "xyz":
            letters += chr(ord(letter) ^ 1)
    roles = [match.group(2) for match in re.finditer(r":([a-z]+):`~?([^`]*)`", text)]
    names = re.findall(r"\b[A-Z]\w*|\d+(?:\.\d+)?", re.sub(r"\s+", " ", text))
    lines = [line.replace("``", "'") for line in text.splitlines() if not re.match(r"\s*(\.\.|>>>)", line)]
    ranked = [f"{word:>12} {count} {count / len(counts):.3f}" for word, count in counts.most_common()]
    return "\n".join([letters, *roles, *names, *lines, *ranked])


def _eliminate(size: int) -> float:
    rows = [[1.0 / (i + j + 1) + (i == j) for j in range(size)] for i in range(size)]
    for i, pivot in enumerate(rows):
        for row in rows[i + 1 :]:
            factor = row[i] / pivot[i]
            for j in range(i, size):
                row[j] -= factor * pivot[j]
    return math.prod(row[i] for i, row in enumerate(rows))


def _messages(text: str) -> float:
    total = 0.0
    for number, paragraph in enumerate(text.split("\n\n")):
        words = paragraph.split()
        lengths = {word: len(word) for word in words}
        sent = {"number": number, "words": words, "lengths": lengths, "share": len(paragraph) / len(text)}
        for _ in range(4):
            total += json.loads(json.dumps(sent))["share"]
    return total


def _input_and_output(count: int) -> int:
    stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    for number in _numbers(count, MODULUS):
        print(number, number % 1000, file=stream)
    stream.seek(0)
    rows = [list(map(int, line.split())) for line in stream]
    rows.sort()
    return max(itertools.accumulate(first - second for first, second in rows)) + all(len(row) for row in rows)


for _ in range(ROUND_COUNT):
    _primes(200_000)
    _edit_distance(PROSE[:300], PROSE[1000:1300])
    _flood(150)
    _shortest_paths(8000)
    _queens(9)
    _merge_sort(list(_numbers(15_000, 1 << 20)))
    _partitions(250)
    _objects(10_000)
    _digits_of_e(3000)
    _eliminate(60)
    _words(PROSE)
    _messages(PROSE)
    _input_and_output(15_000)
