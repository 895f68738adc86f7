"""Installed in matplotlib: the font for Chinese, Japanese and Korean text, whichever font is asked for."""

import logging
import re

FAMILY = "WenQuanYi Micro Hei"

# Names of the fonts that this one stands in for, so that their absence is no news.
_STANDS_IN_FOR = re.compile(
    r"hei|simsun|song|kai|ming|mincho|meiryo|cjk|pingfang|hiragino|source han|arial unicode|wenquanyi|malgun"
    r"|nanum|takao|dengxian|batang|gulim|dotum|osaka|(ms|yu|apple|ipa\w*|vl|sd) ?p?gothic"
    r"|noto \w+ (sc|tc|hk|jp|kr)|[^\x00-\u2e7f]",
    re.IGNORECASE,
)
_said: set[str] = set()


def is_news(record: logging.LogRecord) -> bool:
    """Let a warning about a missing font through once, rather than for each piece of text that is drawn."""
    if record.levelno != logging.WARNING:
        return True
    message = record.getMessage()
    if not message.startswith("findfont:"):
        return True
    # Another warning lists the fonts that a generic family stands for, and this one adds nothing to it.
    if re.match(r"findfont: Font family \['(sans-serif|serif|monospace)'\] not found", message):
        return False
    is_repeated = message in _said
    _said.add(message)
    return not is_repeated and not _STANDS_IN_FOR.search(message)
