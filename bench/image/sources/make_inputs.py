"""Writes the inputs of the Linux workloads into the working folder."""

import json
import random
from pathlib import Path

chance = random.Random(1)
words = ["".join(chance.choices("abcdefghijklmnop", k=chance.randint(3, 9))) for _ in range(5000)]
lines = [" ".join(chance.choices(words, k=3)) + f" {chance.randrange(1000)}\n" for _ in range(200_000)]
Path("words.txt").write_text("".join(lines))
Path("few-words.txt").write_text("".join(lines[:100]))
rows = [{"name": chance.choice(words), "price": chance.randrange(1000)} for _ in range(50_000)]
Path("rows.json").write_text(json.dumps(rows))

for number in range(1400):
    path = Path(f"tree/folder{number % 70}/file{number}.txt")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(chance.choices(lines, k=chance.randint(20, 400))))

project = Path("project")
project.mkdir()
parts = [f"part{number}" for number in range(10)]
for part in parts:
    (project / f"{part}.c").write_text(f'#include <stdio.h>\nvoid {part}(void) {{ puts("{part}"); }}\n')
calls = "".join(f"void {part}(void); {part}();\n" for part in parts)
(project / "main.c").write_text(f"int main(void) {{\n{calls}}}\n")
(project / "Makefile").write_text(f"CFLAGS = -O2\nmain: main.o {' '.join(f'{part}.o' for part in parts)}\n")
