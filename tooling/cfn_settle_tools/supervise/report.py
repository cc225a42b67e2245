"""What `supervise` prints: news as it comes, and at the end the result, as text or Markdown."""

from collections.abc import Iterable
from contextlib import suppress

from rich.text import Text

from cfn_settle_tools.account import markdown, terminal
from cfn_settle_tools.text import printable
from cfn_settle_tools.watch.news import Feed

# A closed pipe must not end the deploy. rich exits on one.
_CLOSED_PIPE = (OSError, SystemExit)


class Report:
    """Markdown has the standard output to itself, so that it can be sent to a job summary."""

    def __init__(self, stack_name: str, *, as_markdown: bool) -> None:
        self.stack_name = stack_name
        self.as_markdown = as_markdown
        self.feed = Feed(self._show)

    def finish(self, result: str, *, succeeded: bool = False) -> None:
        self._show(terminal.line((result, "bold green" if succeeded else "bold red")))
        if self.as_markdown:
            with suppress(*_CLOSED_PIPE):
                print(self._markdown(result), flush=True)

    def _show(self, line: Text) -> None:
        with suppress(*_CLOSED_PIPE):
            terminal.show(line, stderr=self.as_markdown)

    def _markdown(self, result: str) -> str:
        """All that comes from AWS or a log is in a code span or block, where nothing renders."""
        parts = [f"### cfn-settle supervise: {markdown.code(self.stack_name)}"]
        for each in self.feed.shown:
            if each.failure and "cancelled" not in each.text:
                lines = [each.text, *(label + said for label, said in each.labelled())]
                parts += [f"#### {markdown.code(each.subject)}", _block(lines)]
        if self.feed.shown:
            progress = _block(
                f"{each.time}  {each.subject}  {each.text}" for each in self.feed.shown
            )
            parts.append(f"<details><summary>Progress</summary>\n\n{progress}\n\n</details>")
        return "\n\n".join([*parts, markdown.code(result)])


def _block(lines: Iterable[str]) -> str:
    text = "\n".join(map(printable, lines))
    fence = markdown.backticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"
