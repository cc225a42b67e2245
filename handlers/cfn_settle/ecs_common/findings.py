"""The parts of an explanation, for a reason to join and a terminal to lay out."""

from collections.abc import Iterable
from enum import Enum
from itertools import groupby
from typing import NamedTuple

_MAX_QUOTE = 500
# These leave room in a response of 4,096 bytes for the rest of the reason.
_LINE_BYTES = 300
_LOG_BYTES = 1200


class Label(Enum):
    CAUSE = "Cause"
    FIX = "Fix"
    STATE = "State"
    LOG_COMMAND = "Full log"
    LOG_LINE = "Log"


class Finding(NamedTuple):
    """`text` is a sentence, a shell command, or a log line as the container wrote it."""

    label: Label
    text: str


def cause(text: str) -> Finding:
    return Finding(Label.CAUSE, text)


def fix(text: str) -> Finding:
    return Finding(Label.FIX, text)


def quote(text: str) -> str:
    """AWS's words, cut to fit in a sentence of ours."""
    return text[:_MAX_QUOTE].rstrip(". ")


def sentences(findings: Iterable[Finding]) -> list[str]:
    """For a reason, which is one line of limited size."""
    said: list[str] = []
    for label, group in groupby(findings, lambda finding: finding.label):
        texts = [finding.text for finding in group]
        if label is Label.LOG_LINE:
            said.append(f"It ends: {_last_lines(texts)}.")
        elif label is Label.LOG_COMMAND:
            said += (f"Container log: `{command}`." for command in texts)
        else:
            said += texts
    return said


def _last_lines(lines: list[str]) -> str:
    """Quoted and escaped, and cut from the front to fit."""
    kept: list[str] = []
    for line in reversed(lines):
        quoted = ascii(line)
        quoted = quoted if len(quoted) <= _LINE_BYTES else f"{quoted[:_LINE_BYTES]}...'"
        if sum(map(len, kept)) + len(quoted) > _LOG_BYTES:
            break
        kept.insert(0, quoted)
    return " | ".join(kept)
