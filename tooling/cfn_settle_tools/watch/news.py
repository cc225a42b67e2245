"""One thing that happened in a deploy, and how a terminal shows it."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from cfn_settle.core import clock
from cfn_settle.ecs_common.findings import Finding, Label
from cfn_settle_tools.account import terminal

_LABEL_WIDTH = max(len(label.value) for label in Label) + 2


class News(NamedTuple):
    at: float
    subject: str
    text: str
    failure: bool = False
    findings: tuple[Finding, ...] = ()

    @property
    def time(self) -> str:
        return clock.iso(self.at)[11:19]

    def labelled(self) -> Iterator[tuple[str, str]]:
        """A finding a line, in the order of the labels. A run of one label names it once."""
        ordered = sorted(self.findings, key=lambda finding: list(Label).index(finding.label))
        for label, run in groupby(ordered, lambda finding: finding.label):
            for index, finding in enumerate(run):
                yield ("" if index else label.value).ljust(_LABEL_WIDTH), finding.text

    def lines(self) -> Iterator[Text]:
        text = (self.text, "red" if self.failure else "")
        yield terminal.line((f"{self.time}  ", "dim"), (f"{self.subject}  ", "bold"), text)
        for label, said in self.labelled():
            yield terminal.line(" " * (len(self.time) + 2), (label, "bold"), said)
