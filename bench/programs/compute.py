"""CPU-bound workloads. Given a name, it prints the milliseconds that the workload took, and its answer."""

import json
import random
import re
import sys
import time


def calls() -> int:
    """Plain recursive calls."""

    def fibonacci(n: int) -> int:
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    return fibonacci(30)


def dicts() -> int:
    """Counting by integer and tuple keys."""
    counts: dict[object, int] = {}
    for i in range(300_000):
        counts[i % 5003] = counts.get(i % 5003, 0) + 1
        counts[i % 101, i % 103] = i
    return len(counts)


def strings() -> int:
    """Formatting, joining, splitting and replacing."""
    total = 0
    for i in range(3000):
        text = " ".join(f"word{j}-{i}" for j in range(100))
        total += len(text.upper().replace("WORD", "w").split()) + text.count("-1")
    return total


def integers() -> int:
    """Products, powers and quotients of big integers."""
    product = 1
    for i in range(1, 12_000):
        product *= i
    return (product // 3**20_000 + pow(7, 5**900, 2**2203 - 1)) % 1_000_003


def regex() -> int:
    """Searching and substituting."""
    text = " ".join(f"user{i}@host{i % 97}.example 10.{i % 256}.0.{i % 7}" for i in range(20_000))
    found = sum(len(re.findall(pattern, text)) for pattern in (r"\w+@\w+\.\w+", r"(?:\d{1,3}\.){3}\d{1,3}"))
    return found + len(re.sub(r"[aeiou]+", "_", text))


def serialising() -> int:
    """JSON, there and back."""
    rows = [{"id": i, "name": f"row {i}", "scores": [i / 7, i, None, True]} for i in range(2000)]
    return sum(len(json.loads(json.dumps(rows))) for _ in range(20))


def sorting() -> int:
    """Sorting numbers, and tuples by a key."""
    generator = random.Random(1)
    numbers = [generator.random() for _ in range(150_000)]
    pairs = sorted(enumerate(numbers), key=lambda pair: -pair[1])
    return pairs[0][0] + int(sorted(numbers)[1000] * 1e6)


WORKLOADS = {job.__name__: job for job in (calls, dicts, strings, integers, regex, serialising, sorting)}

if __name__ == "__main__":
    start = time.perf_counter()
    answer = WORKLOADS[sys.argv[1]]()
    print((time.perf_counter() - start) * 1000, answer)
