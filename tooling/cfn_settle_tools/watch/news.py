"""What happens in a deploy, as a terminal shows it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, Failure
from cfn_settle.ecs_common.findings import Finding, Label
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.account.terminal import line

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
        """A finding a line, in the order of the labels. Each label is named once."""
        for label in Label:
            texts = (finding.text for finding in self.findings if finding.label is label)
            for index, text in enumerate(texts):
                yield ("" if index else label.value).ljust(_LABEL_WIDTH), text


class Feed:
    """Collects what a poll finds, and shows it in time order. `show` prints a line."""

    def __init__(self, show: Callable[..., None]) -> None:
        self.shown: list[News] = []
        self._pending: list[News] = []
        self._show = show
        self._keys: set[Hashable] = set()

    def add(self, news: News) -> None:
        self._pending.append(news)

    def once(self, key: Hashable, news: News) -> None:
        """Adds the news, unless some has been added under this key."""
        if key not in self._keys:
            self._keys.add(key)
            self.add(news)

    def warn(self, text: str) -> None:
        self.once(text, News(clock.now(), "cfn-settle", text))

    def failed_read(self, error: Exception) -> None:
        said = error.cause if isinstance(error, AwsError) and error.denied else error
        self.warn(f"Some progress is not shown. {said}")

    @contextmanager
    def reporting_failed_reads(self) -> Iterator[None]:
        try:
            yield
        except (Failure, CannotRun) as error:
            self.failed_read(error)

    def flush(self) -> None:
        pending = sorted(self._pending, key=lambda news: news.at)
        self._pending = []
        for each in pending:
            # An event that shows late takes the time of the line before it.
            news = each._replace(at=max(each.at, self.shown[-1].at)) if self.shown else each
            self.shown.append(news)
            text = news.text, "red" if news.failure else ""
            self._show(line((f"{news.time}  ", "dim"), (f"{news.subject}  ", "bold"), text))
            for label, said in news.labelled():
                self._show(line(" " * (len(news.time) + 2), (label, "bold"), said))
