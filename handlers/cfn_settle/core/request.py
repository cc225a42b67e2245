"""A request from CloudFormation, and what a hand-off adds to it. Standard library only."""

import re
import uuid
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qs, urlsplit

from cfn_settle.core import clock

Json = dict[str, Any]

MAX_SERVICE_TIMEOUT = 3600
# AWS publishes no bound on how far stack reads lag. This allows 30 s, and for clocks.
MAX_STACK_LAG = 35
HAND_OFF = "CfnSettle"
_FAILED_CREATE = "failed-create"


class MalformedRequest(Exception):
    """The event cannot be answered. The message never quotes the event."""


class Request(NamedTuple):
    event: Json
    url: str
    action: str
    stack_id: str
    logical_id: str
    request_id: str
    physical_id: str
    issued_at: float
    deadline: float
    hop: int
    callback_context: Json

    def __repr__(self) -> str:
        """The event holds the signed URL."""
        return f"<{self.action} of {self.logical_id}>"

    @classmethod
    def parse(cls, event: object) -> Self:
        if not isinstance(event, dict):
            raise MalformedRequest("The event is not a JSON object.")
        for key in ("ResponseURL", "RequestType", "StackId", "LogicalResourceId", "RequestId"):
            if not isinstance(event.get(key), str) or not event[key]:
                raise MalformedRequest(f"The event has no {key}, so it is not CloudFormation's.")
        url = event["ResponseURL"]
        if not re.fullmatch(r"https://[\w.-]+(:\d{1,5})?/[!-~]*", url, re.ASCII):
            raise MalformedRequest("ResponseURL is not a plain HTTPS URL.")

        carried = _carried(event)
        issued_at = carried.get("IssuedAt") or min(_signed_at(url) or clock.now(), clock.now())
        return cls(
            event=event,
            url=url,
            action=event["RequestType"],
            stack_id=event["StackId"],
            logical_id=event["LogicalResourceId"],
            request_id=event["RequestId"],
            physical_id=str(event.get("PhysicalResourceId") or ""),
            issued_at=round(issued_at, 3),
            deadline=carried.get("Deadline") or issued_at + _service_timeout(event),
            hop=carried.get("Hop", 0),
            callback_context=carried.get("Memo", {}),
        )

    @property
    def service_timeout(self) -> int:
        return round(self.deadline - self.issued_at)

    @property
    def issued_before(self) -> float:
        """X-Amz-Date drops the fraction of a second."""
        return self.issued_at + 1

    @property
    def dated(self) -> bool:
        return _signed_at(self.url) is not None

    @property
    def timeout_advice(self) -> str:
        """Empty where ServiceTimeout cannot be raised."""
        if self.service_timeout >= MAX_SERVICE_TIMEOUT:
            return ""
        return f"Raise ServiceTimeout from {self.service_timeout}, to 3600 at most."

    def precedes(self, since: float) -> bool:
        """Whether a claim is newer than this request. Tags keep a time to the millisecond."""
        return since > self.issued_at + 0.001

    def handed_off(self) -> Json:
        """The event that continues this request. Every later release must be able to read it."""
        carried = {
            "Version": 1,
            "IssuedAt": self.issued_at,
            "Deadline": self.deadline,
            "Hop": self.hop + 1,
            "Memo": self.callback_context,
        }
        return self.event | {HAND_OFF: carried}

    def token(self, *purpose: str) -> str:
        """A client token that only another delivery of this request repeats."""
        # A retried deployment is reported to reuse its RequestId, but it signs a new URL.
        parts = (self.stack_id, self.logical_id, self.request_id, _signed_at(self.url), *purpose)
        return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(parts)))

    def id_on_failure(self) -> str:
        """The physical id of a FAILED answer.

        A failed Create never takes the id that a successful retry will have, so the two
        Deletes that follow can be told apart. It carries that id instead, once there is one.
        """
        if self.physical_id:
            return self.physical_id
        claimed = self.callback_context.get("physical_id", "")
        return f"{_FAILED_CREATE}|{self.token()[:8]}|{claimed}".rstrip("|")

    @property
    def follows_failed_create(self) -> bool:
        return self.physical_id.startswith(f"{_FAILED_CREATE}|")

    @property
    def named_id(self) -> str:
        """The physical id, or the one that a failed Create's id carries."""
        return carried_id(self.physical_id)


def carried_id(physical_id: str) -> str:
    if physical_id.startswith(f"{_FAILED_CREATE}|"):
        return "".join(physical_id.split("|", 2)[2:])
    return physical_id


def _carried(event: Json) -> Json:
    match event.get(HAND_OFF):
        case None:
            return {}
        case {
            "IssuedAt": float() | int(),
            "Deadline": float() | int(),
            "Hop": int(),
            "Memo": dict(),
        } as carried:
            return dict(carried)
    raise MalformedRequest(f"{HAND_OFF} is not a hand-off.")


def _signed_at(url: str) -> float | None:
    try:
        stamp = parse_qs(urlsplit(url).query)["X-Amz-Date"][0]
        return datetime.fromisoformat(stamp).astimezone(UTC).timestamp()
    except (KeyError, ValueError, OverflowError):
        return None


def _service_timeout(event: Json) -> int:
    # AWS does not document where ServiceTimeout arrives, and both places have been seen.
    for place in (event.get("ResourceProperties"), event):
        text = str(place.get("ServiceTimeout")).strip() if isinstance(place, dict) else ""
        if re.fullmatch("[0-9]{1,4}", text) and 0 < int(text) <= MAX_SERVICE_TIMEOUT:
            return int(text)
    return MAX_SERVICE_TIMEOUT
