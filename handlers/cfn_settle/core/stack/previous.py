"""What an Update starts from, where OldResourceProperties and the physical id do not say."""

from cfn_settle.core.request import Json
from cfn_settle.core.stack.history import History

# A NoEcho value or a dynamic reference, as an event may show it.
_HIDDEN = ("****", "{{resolve:")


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
    if attempts is None:
        return old, False
    unchanged = [name for name in set(new).union(*attempts) if old.get(name) == new.get(name)]
    result, known = dict(old), True
    for name in set(unchanged) - {"ServiceToken"}:
        values = [given.get(name) for given in attempts]
        if _is_hidden(values):
            known = False
        else:
            result[name] = _first_other(values, new.get(name))
    return {name: value for name, value in result.items() if value is not None}, known


def _possibly_applied(history: History) -> list[Json] | None:
    """The properties of each attempt, newest first, back to the last that succeeded."""
    found = []
    for attempt in reversed([each for each in history.earlier if not each.deletes]):
        if attempt.properties is None:
            break
        found.append(attempt.properties)
        if attempt.succeeded:
            return found
    return None


def _is_hidden(values: list[object]) -> bool:
    return any(mark in str(values) for mark in _HIDDEN)


def _first_other(values: list[object], value: object) -> object:
    return next((each for each in values if each != value), value)
