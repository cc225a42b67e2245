"""What an Update starts from, where OldResourceProperties and the physical id do not say."""

import re

from cfn_settle.core.request import Json
from cfn_settle.core.stack.history import History

# A NoEcho value or a dynamic reference, as an event may show it.
_HIDDEN = re.compile(r"\*{4}|\{\{resolve:")


def id_before_operation(history: History) -> str:
    """It differs from the request's when this Update rolls a replacement back."""
    began = history.operation.began
    undone = [each for each in history.earlier if each.began >= began > 0]
    return undone[0].id_before if undone and history.operation.rolls_back else ""


def old_properties(old: Json, new: Json, history: History) -> tuple[Json, bool]:
    """With rollback disabled, `old` is the failed update's, and may never have been applied.

    A property that only looks unchanged gets the value that it had before. Also returns whether
    the events showed all that.
    """
    if not history.retrying:
        return old, True
    attempts = _possibly_applied(history)
    if not attempts:
        return old, False
    result = dict(old)
    for name in set(new).union(*attempts) - {"ServiceToken"}:
        others = [given.get(name) for given in attempts if given.get(name) != new.get(name)]
        if others and old.get(name) == new.get(name):
            result[name] = others[0]
    return {name: value for name, value in result.items() if value is not None}, True


def _possibly_applied(history: History) -> list[Json]:
    """Each attempt's properties back to the last success, newest first. Empty if any is hidden."""
    found = []
    for attempt in reversed([each for each in history.earlier if not each.deletes]):
        if attempt.properties is None or _HIDDEN.search(str(attempt.properties)):
            break
        found.append(attempt.properties)
        if attempt.succeeded:
            return found
    return []
