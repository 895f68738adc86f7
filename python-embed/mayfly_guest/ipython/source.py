"""IPython takes indentation and pasted prompts off a cell's lines, even inside strings. Here it does not."""

from __future__ import annotations

import io
import re
import textwrap
from typing import Any

from .. import notebook

_PROMPT = re.compile(r">>>|In \[\d+\]:")
_SIGN = re.compile(r"[%!?]|^\s*[,;/]")


def _dedent(lines: list[str]) -> list[str]:
    return [notebook.dedent("".join(lines))]


def protect_strings(shell: Any) -> None:
    """Leave IPython's own tidying to the cells that are a pasted session."""
    usual = shell.input_transformers_cleanup[:]

    def tidy(lines: list[str]) -> list[str]:
        source = "".join(lines)
        bare = source.strip()
        if bare.startswith("%%"):
            before = source[: source.index("%%")]
            source = source[before.rfind("\n") + 1 :]
            return io.StringIO(source if source[0] == "%" else textwrap.dedent(source)).readlines()
        if _PROMPT.match(bare):
            for transform in usual:
                lines = transform(lines)
            return lines
        return io.StringIO(source if "\n" in bare else f"{bare}\n", newline=None).readlines()

    manager = shell.input_transformer_manager
    translate = manager.do_token_transforms
    # Most cells have no sign of IPython's syntax, and need not be cut into tokens.
    manager.do_token_transforms = lambda lines: translate(lines) if any(map(_SIGN.search, lines)) else lines

    shell.input_transformers_cleanup[:] = [tidy]
    # Only by then is the cell Python, whose strings can be found.
    shell.input_transformers_post.append(_dedent)
