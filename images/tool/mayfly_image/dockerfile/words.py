"""Docker's quoting and variables, which are like a shell's but never split a word or run a command."""

import re
from collections.abc import Mapping

from ..report import ImageError, shown

NAME = re.compile(r"\d+|[-@*#?$!]|\w*")
MODIFIER = re.compile(r"\}|:?[-+?]|##?|%%?|//?")


def expand(word: str, variables: Mapping[str, str], escape: str = "\\") -> str:
    """Return a word without its quotes and escapes, and with its variables' values."""
    try:
        return Scanner(word, variables, escape, has_quotes=True).read_until("")
    except RecursionError:
        raise ImageError(f"the variables in {shown(word)} are nested too deeply") from None


def expand_document(text: str, variables: Mapping[str, str]) -> str:
    """Do the same for a here-document, in which a quote is an ordinary character."""
    try:
        return Scanner(text, variables, "\\", has_quotes=False).read_until("")
    except RecursionError:
        raise ImageError("the variables in the here-document are nested too deeply") from None


def pattern_parts(pattern: str, star: str) -> list[str]:
    """Return a regular expression for each character of a pattern, whose wildcards are `*` and `?`."""
    parts = []
    for token in re.findall(r"\\?.", pattern, re.DOTALL):
        if token.startswith("\\") and token not in ("\\*", "\\?", "\\\\", "\\}", "\\/"):
            raise ImageError(f"the pattern {shown(pattern)} cannot have {shown(token)}")
        parts.append({"*": star, "?": "."}.get(token) or re.escape(token[-1]))
    return parts


def trim(value: str, modifier: str, pattern: str) -> str:
    """Remove the shortest prefix (#) or suffix (%) that matches, or the longest if the sign is doubled."""
    direction = 1 if modifier[0] == "#" else -1
    parts = pattern_parts(pattern, ".*" if len(modifier) == 2 else ".*?")
    return re.sub("^" + "".join(parts[::direction]), "", value[::direction], count=1)[::direction]


class Scanner:
    """Reads one word from left to right."""

    def __init__(self, text: str, variables: Mapping[str, str], escape: str, *, has_quotes: bool) -> None:
        self.text, self.variables, self.escape, self.has_quotes = text, variables, escape, has_quotes
        self.position = 0

    def peek(self) -> str:
        """Return the next character, or nothing at the end."""
        return self.text[self.position : self.position + 1]

    def take(self) -> str:
        """Return the next character, and move past it."""
        character = self.peek()
        self.position += len(character)
        return character

    def take_match(self, expression: re.Pattern[str]) -> str:
        """Return what an expression matches here, and move past it."""
        found = expression.match(self.text, self.position)
        self.position = found.end() if found else self.position
        return found[0] if found else ""

    def unclosed(self, closer: str) -> ImageError:
        """Return the error for a text that ends too soon."""
        return ImageError(f"a closing {closer} is missing in {shown(self.text)}")

    def read_until(self, closer: str, *, keep_escapes: bool = False) -> str:
        """Read past the closing character, which is empty for the end of the text."""
        result = []
        while (character := self.take()) != closer:
            if not character:
                raise self.unclosed(closer)
            if character == "$":
                result.append(self.read_variable())
            elif character == "'" and self.has_quotes:
                result.append(self.read_single_quoted())
            elif character == '"' and self.has_quotes:
                result.append(self.read_double_quoted(keep_escapes=keep_escapes))
            elif character == self.escape:
                result.append(character * keep_escapes + self.take())
            else:
                result.append(character)
        return "".join(result)

    def read_single_quoted(self) -> str:
        """Read the rest of a quotation in which nothing is special."""
        start, end = self.position, self.text.find("'", self.position)
        if end < 0:
            raise self.unclosed("'")
        self.position = end + 1
        return self.text[start:end]

    def read_double_quoted(self, *, keep_escapes: bool) -> str:
        """Read the rest of a quotation that may have variables."""
        result = []
        while (character := self.take()) != '"':
            if not character:
                raise self.unclosed('"')
            if character == "$":
                result.append(self.read_variable())
            elif character == self.escape and self.peek() in ('"', "$", self.escape):
                result.append(character * keep_escapes + self.take())
            else:
                result.append(character)
        return "".join(result)

    def read_variable(self) -> str:
        """Read what follows a dollar sign."""
        if self.peek() != "{":
            name = self.take_match(NAME)
            return self.variables.get(name, "") if name else "$"
        self.take()
        name, modifier = self.take_match(NAME), self.take_match(MODIFIER)
        if not modifier and not self.peek():
            raise self.unclosed("}")
        if not name or not modifier:
            raise ImageError(f"Docker has no such substitution as the one in {shown(self.text)}")
        value = self.variables.get(name, "")
        if modifier == "}":
            return value
        if modifier[0] in "#%":
            return trim(value, modifier, self.read_until("}", keep_escapes=True))
        if modifier[0] == "/":
            pattern = "".join(pattern_parts(self.read_until("/", keep_escapes=True), ".*"))
            replacement = self.read_until("}", keep_escapes=True)
            return replace(value, pattern, replacement, everywhere=modifier == "//")

        other = self.read_until("}")
        is_set = bool(value) if modifier[0] == ":" else name in self.variables
        if modifier[-1] == "+":
            return other if is_set else ""
        if modifier[-1] == "?" and not is_set:
            raise ImageError(f"{name}: {shown(other) or 'this variable needs a value (see --build-arg)'}")
        return value if is_set else other


def replace(value: str, expression: str, replacement: str, *, everywhere: bool) -> str:
    """Replace matches. Unlike Python, Docker sees no empty match directly after another match."""
    previous_end = -1

    def replacement_for(found: re.Match[str]) -> str:
        nonlocal previous_end
        is_echo = not found[0] and found.start() == previous_end
        previous_end = found.end()
        return "" if is_echo else replacement

    return re.sub(expression, replacement_for, value, count=0 if everywhere else 1)
