"""The demo's output, wrapped and in colour only on a terminal."""

import os

from rich.console import Console

from cfn_settle_tools.account.terminal import line

_MARGIN = " " * 9
_MAX_WIDTH = 120


def heading(text: str) -> None:
    _output().print("", line((text, "bold")), sep="\n")


def timed(seconds: float, text: str, style: str = "") -> None:
    _output().print(line((f"{seconds:6.0f}s  ", "dim"), (text, style)))


def detail(text: str, style: str = "") -> None:
    output, whole = _output(), line((text, style))
    width = min(output.width, _MAX_WIDTH) - len(_MARGIN)
    for part in whole.wrap(output, width) if output.is_terminal else [whole]:
        output.print(_MARGIN, part, sep="")


def _output() -> Console:
    # With NO_COLOR, rich would still send bold and dim.
    return Console(soft_wrap=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
