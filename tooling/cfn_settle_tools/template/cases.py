"""Runs a computation once for each way of answering the questions that it asks."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

MAX_CASES = 512


class Question(NamedTuple):
    """A yes-or-no question about an open value. `sources` names what the answer depends on."""

    key: tuple[str, ...]
    sources: frozenset[str]


class Case:
    """One set of answers. A new question is answered yes, and no becomes a new case."""

    def __init__(self, answers: dict[Any, bool]) -> None:
        self.answers = answers
        self.alternatives: list[dict[Any, bool]] = []

    def choose(self, question: Hashable) -> bool:
        if question not in self.answers:
            self.alternatives.append(self.answers | {question: False})
        return self.answers.setdefault(question, True)


def explore(compute: Callable[[Case], T], limit: int = MAX_CASES) -> tuple[list[T], bool]:
    """The results, and whether every case was run.

    A case with an answer that no case has had yet runs first. So when the limit is reached, each
    branch has been tried, though not each combination of branches.
    """
    results: list[T] = []
    pending: deque[dict[Any, bool]] = deque([{}])
    answered_no = set()
    while pending and len(results) < limit:
        case = Case(pending.popleft())
        results.append(compute(case))
        for answers in case.alternatives:
            question = next(reversed(answers))
            if question in answered_no:
                pending.append(answers)
            else:
                pending.appendleft(answers)
                answered_no.add(question)
    return results, not pending
