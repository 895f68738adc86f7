"""The values of --chmod: an octal number, or clauses such as `u+x,go=rX`."""

import re
import stat

from ..report import ImageError, shown

CLAUSE = re.compile(r"([ugoa]*)((?:[-+=](?:[ugo]|[rwxXst]*))+)")
WHOSE = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
PERMISSIONS = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}
SHIFTS = {"u": 6, "g": 3, "o": 0}


def is_number(change: str) -> bool:
    """Return whether a change is a whole mode in octal."""
    return bool(re.fullmatch(r"0*[0-7]{1,4}", change))


def permission_bits(letter: str, mode: int, original: int) -> int:
    """Return what a letter after `+`, `-` or `=` stands for, for all three kinds of user.

    As in BuildKit, and unlike in GNU's chmod, X looks at the mode from before the first clause.
    """
    if letter in SHIFTS:
        return (mode >> SHIFTS[letter] & 7) * 0o111
    if letter == "X":
        return 0o111 if stat.S_ISDIR(original) or original & 0o111 else 0
    return PERMISSIONS[letter]


def change_mode(mode: int, change: str) -> int:
    """Return a mode, which includes the file's type, after the change."""
    if is_number(change):
        return stat.S_IFMT(mode) | int(change, 8)
    original = mode
    for written in change.split(","):
        clause = CLAUSE.fullmatch(written)
        if not clause:
            raise ImageError(f"--chmod={shown(change)} is neither octal, up to 7777, nor like u+x,go=rX")
        whose = 0
        for letter in clause[1] or "a":
            whose |= WHOSE[letter]
        for sign, letters in re.findall(r"([-+=])(\w*)", clause[2]):
            bits = 0
            for letter in letters:
                bits |= permission_bits(letter, mode, original) & whose
            mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~whose | bits}[sign]
    return mode
