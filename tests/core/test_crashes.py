"""Kills the handler after each AWS call of a whole life, and lets Lambda deliver again."""

import pytest

from tests.simulation import Cloud
from tests.simulation.functions import Crash
from tests.subjects import SUBJECTS
from tests.support import seed_account

# Each step's properties, as target and variant.
LIVES = {
    "create": [None, (0, 0)],
    "update": [(0, 0), (0, 1)],
    "update-of-the-other": [(1, 0), (1, 1)],
    "replace": [(0, 0), (1, 0)],
    "delete": [(0, 0), None],
}


def live_through_a_crash(kind, before, after, crash_at):
    """Whether the life had as many steps as that. A read that is repeated is one step."""
    with Cloud().running(through_botocore=False) as cloud:
        seed_account(cloud.aws)
        subject, stack, steps = SUBJECTS[kind](cloud), cloud.stack(), []
        foreign = subject.foreign()
        if before:
            stack.deploy({"It": subject.declare(*before)})

        def crash(call):
            if call.changes or steps[-1:] != [call.operation]:
                steps.append(call.operation)
                if len(steps) == crash_at:
                    raise Crash

        cloud.after_call.append(crash)
        operation = stack.deploy({"It": subject.declare(*after)}) if after else stack.delete()
        cloud.after_call.clear()
        cloud.settle()

        assert all(exchange.outcome.succeeded for exchange in operation.exchanges), crash_at
        assert subject.world() == (subject.expected(*after) if after else []), crash_at
        if after:
            stack.delete()
        assert subject.world() == [], crash_at
        assert (subject.foreign(), cloud.violations) == (foreign, [])
        return any(invocation.error for invocation in cloud.functions.invocations)


@pytest.mark.parametrize("life", LIVES)
@pytest.mark.parametrize("kind", SUBJECTS)
def test_a_crash_after_any_call_ends_as_if_there_had_been_none(kind, life):
    crash_at = 1
    while live_through_a_crash(kind, *LIVES[life], crash_at):
        crash_at += 1
    assert crash_at > 2
