"""What is kept from one read of a stack's events to the next."""

from types import SimpleNamespace

from cfn_settle.core.stack.event_log import EventLog
from tests.core.stacks import ISSUED, STACK, it, sibling

STARTED, FAILED = it("CREATE_IN_PROGRESS", 0), it("CREATE_FAILED", 9)
OTHER = sibling("CREATE_FAILED", "", at=9.1)


def after_reading(*pages):
    log = EventLog(STACK, ISSUED)
    for page in pages:
        log.expire()
        log.read(SimpleNamespace(events=lambda _, page=page: (page, "")))
    return log.events


def test_an_event_that_shows_after_a_newer_one_is_not_lost():
    assert after_reading([OTHER, STARTED], [OTHER, FAILED, STARTED]) == [OTHER, FAILED, STARTED]


def test_a_stale_read_takes_no_event_away():
    assert after_reading([FAILED, STARTED], [STARTED]) == [FAILED, STARTED]
