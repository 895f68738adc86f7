"""A stand-in for a job, which warm.py compiles and runs. It ends in a failed assertion, as many jobs do."""

import json
import re
import sys
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Dict, List, Optional, Set, Tuple

# typing caches each of these subscripts, so jobs find the common ones already made.
SCALARS: Any = (int, float, str, bool, Any)
for scalar in SCALARS:
    generics: Any = (List, Set, Optional, Tuple, Dict)
    aliases = [generics[0][generics[0][scalar]], *(generic[scalar] for generic in generics[:4])]
    aliases += [generics[3][scalar, scalar], generics[4][str, scalar], generics[4][int, scalar]]


@dataclass
class Word:
    text: str
    count: int = 0


@lru_cache
def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def tally(text: str) -> List[Word]:
    counts = Counter(re.findall(r"\w+", text.lower()))
    return sorted((Word(*item) for item in counts.most_common(3)), key=lambda word: -word.count)


by_length = defaultdict(list)
waiting = deque(tally("The quick fox, the lazy dog and the cat"))
while waiting:
    word = waiting.popleft()
    by_length[len(word.text)].append(f"{word.text!r:>8} {word.count / 3:.2f}")

print(1 + 1)
print(*map(int, ["1", "2"]), 0.5, [None, True], json.loads(json.dumps(by_length)), sep=", ", flush=True)
sys.stdout.write(" ".join(str(fibonacci(number)) for number in range(10)).strip() + "\n")
assert fibonacci(10) == sum(range(10)), "as intended"
