"""The tags that say whose a target is. Every later release must read them as they are."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, Self

from cfn_settle.core import clock
from cfn_settle.core.arn import stack_name as stack_name
from cfn_settle.core.request import Request
from cfn_settle.core.stack.reader import StackReader

PREFIX = "cfn-settle:"
_STACK_ID = f"{PREFIX}stack-id"
_LOGICAL_ID = f"{PREFIX}logical-id"
_SINCE = f"{PREFIX}since"


class Owner(NamedTuple):
    """`since` is when the claiming request was issued, so it compares with other requests."""

    stack_id: str
    logical_id: str
    since: float

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls(request.stack_id, request.logical_id, request.issued_at)

    @classmethod
    def read(cls, tags: Mapping[str, str]) -> Self | None:
        try:
            since = datetime.fromisoformat(tags[_SINCE]).timestamp()
            return cls(tags[_STACK_ID], tags[_LOGICAL_ID], since)
        except (KeyError, ValueError):
            return None

    def renewing(self, recorded: Self | None) -> Self:
        """A late request must not make the claim look older than it is."""
        return recorded if recorded and recorded.since > self.since else self

    def tags(self) -> dict[str, str]:
        return {
            _STACK_ID: self.stack_id,
            _LOGICAL_ID: self.logical_id,
            _SINCE: clock.iso(self.since),
        }

    @property
    def resource(self) -> tuple[str, str]:
        return self.stack_id, self.logical_id

    def sent(self, request: Request) -> bool:
        return self.resource == (request.stack_id, request.logical_id)

    def still_holds(self, physical_id: str, stack: StackReader) -> bool:
        record = stack.record(self.stack_id, self.logical_id)
        return record is not None and record.holds(physical_id)

    def __str__(self) -> str:
        return f"{self.logical_id} of stack {stack_name(self.stack_id)}"
