"""The exit code for a set of verdicts."""

from collections.abc import Collection, Iterable

from cfn_settle_tools.template.verdict import Action, Verdict

# cfn-lint's codes, which add up.
ERROR, WARNING = 2, 4
_CODES = {Action.REFUSED: ERROR, Action.REPLACEMENT: WARNING, Action.UNKNOWN: WARNING}
_FAILING = {"error": ERROR, "none": 0}

# The values of --fail-on.
_ONE_WORD = ("deleted", "released", "retained", "removed", "added", "replacement", "refused")
GATES = {word: Action(word) for word in _ONE_WORD} | {
    "in-place": Action.IN_PLACE,
    "unknown": Action.UNKNOWN,
}


def tripped(verdict: Verdict, fail_on: Iterable[str]) -> list[str]:
    """A gate fails what may happen, as well as what is sure to."""
    possible = {verdict.effect, verdict.removal, *verdict.possible}
    return [gate for gate in dict.fromkeys(fail_on) if GATES[gate] in possible]


def exit_code(verdicts: Collection[Verdict], fail_on: Collection[str], least: str | None) -> int:
    """`least` is the value of --non-zero-exit-code, which has no say over a gate."""
    codes = {_CODES.get(verdict.effect, 0) for verdict in verdicts}
    code = sum(codes) & _FAILING.get(str(least), ERROR | WARNING)
    return code | ERROR if any(tripped(verdict, fail_on) for verdict in verdicts) else code
