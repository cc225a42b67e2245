"""Markdown in which text from AWS or a template stays text."""

import re

from cfn_settle_tools.text import printable


def code(text: str) -> str:
    text = printable(text)
    ticks = backticks(text, 1)
    return f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}"


def backticks(text: str, fewest: int) -> str:
    """A fence that nothing in the text can close."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
