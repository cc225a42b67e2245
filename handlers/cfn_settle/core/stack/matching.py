"""Which attempt is a request's own. Events carry no RequestId, so this goes by the URL's date."""

from cfn_settle.core.request import MAX_STACK_LAG, Request
from cfn_settle.core.stack.history import Attempt, History
from cfn_settle.core.stack.records import without_token


def find_request(history: History, request: Request) -> History:
    """The history, split around the attempt that began nearest to the request."""
    history = history._replace(issued_before=request.issued_before)
    attempts, issued = history.attempts, (request.issued_at + request.issued_before) / 2
    candidates = [each for each in attempts if _may_be_own(each, request)]
    if not candidates:
        earlier = tuple(each for each in attempts if each.began < request.issued_before)
        return history._replace(earlier=earlier, later=attempts[len(earlier) :])
    own = min(candidates, key=lambda each: abs(each.began - issued))
    index = attempts.index(own)
    return history._replace(earlier=attempts[:index], own=own, later=attempts[index + 1 :])


def shows_request(history: History, request: Request, shown_until: float, through: float) -> bool:
    """A retry looks just like the attempt that failed, until the events reach the retry's date."""
    if history.own is None:
        return False
    if history.ended:
        return shown_until >= request.issued_before
    return shown_until >= max(request.issued_at, through)


def _may_be_own(attempt: Attempt, request: Request) -> bool:
    if attempt.action != request.action or attempt.ended < request.issued_at:
        return False
    if attempt.deletes and attempt.physical_id != request.physical_id:
        return False
    old, new = (
        without_token(request.event.get(key))
        for key in ("OldResourceProperties", "ResourceProperties")
    )
    # An Update and its rollback have each other's old properties.
    reverses = attempt.properties == old != new
    return not reverses and attempt.began <= request.issued_at + MAX_STACK_LAG
