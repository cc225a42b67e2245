"""Lines with the sandbox's time, wrapped and in colour only on a terminal."""

import os
import time
from typing import Literal

import rich.console
from rich.text import Text

from cfn_settle_tools.text import printable

_MARGIN = " " * 9
_MAX_WIDTH = 120


class Console:
    def __init__(self) -> None:
        # With NO_COLOR, rich would still send bold and dim.
        styles: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
        self._output = rich.console.Console(soft_wrap=True, color_system=styles)
        self._began = time.time()

    @property
    def elapsed(self) -> float:
        return time.time() - self._began

    def heading(self, text: str) -> None:
        self._output.print(Text(f"\n{text}", "bold"))

    def line(self, text: str, style: str = "") -> None:
        stamp = (f"{self.elapsed:6.0f}s  ", "dim")
        self._output.print(Text.assemble(stamp, (printable(text), style)))

    def detail(self, text: str, style: str = "") -> None:
        lines = [Text(printable(text), style)]
        if self._output.is_terminal:
            width = min(self._output.width, _MAX_WIDTH) - len(_MARGIN)
            lines = list(lines[0].wrap(self._output, width))
        for line in lines:
            self._output.print(Text.assemble(_MARGIN, line))
