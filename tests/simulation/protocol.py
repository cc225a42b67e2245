"""Requests as CloudFormation sends them, and the endpoint that checks every answer."""

import json
from dataclasses import dataclass, field
from typing import Any

from cfn_settle_tools.local_aws.base import Json

SIGNATURE = "5ec7e75ec7e75ec7e7"
_FIELDS = {"Status", "Reason", "PhysicalResourceId", "StackId", "RequestId", "LogicalResourceId"}


@dataclass(frozen=True)
class Answer:
    succeeded: bool
    physical_id: str
    reason: str
    data: dict[str, str]
    took: float


@dataclass
class Exchange:
    """One request and all the answers to it. `outcome` is the one that CloudFormation took."""

    function: str
    event: Json
    issued_at: float
    timeout: float
    answers: list[Answer] = field(default_factory=list)
    outcome: Answer | None = None
    cancelled: bool = False

    @property
    def action(self) -> str:
        return str(self.event["RequestType"])

    def receive(self, body: bytes, headers: dict[str, str], now: float) -> list[str]:
        """Take an answer, and return the rules of the protocol that it breaks."""
        answer, event = json.loads(body), self.event
        physical_id, data = answer.get("PhysicalResourceId"), answer.get("Data", {})
        echoed = ("StackId", "RequestId", "LogicalResourceId")
        rules = {
            "at most 4,096 bytes": len(body) <= 4096,
            "an empty content type": headers.get("Content-Type") == "",
            "its length in bytes": headers.get("Content-Length") == str(len(body)),
            "known fields only": answer.keys() <= _FIELDS | {"Data", "NoEcho"},
            "a known status": answer.get("Status") in {"SUCCESS", "FAILED"},
            "a reason that is text": isinstance(answer.get("Reason", ""), str),
            "a reason on failure": answer.get("Status") == "SUCCESS" or answer.get("Reason"),
            "no stack trace": "Traceback" not in str(answer.get("Reason")),
            "no signed URL": SIGNATURE not in body.decode(),
            "an id of 1 to 1,024 bytes": 0 < len(str(physical_id or "").encode()) <= 1024,
            "the request's ids": all(answer.get(key) == event[key] for key in echoed),
            "the same id on Delete": self.action != "Delete"
            or physical_id == event["PhysicalResourceId"],
            "attributes that are text": all(isinstance(value, str) for value in data.values()),
        }
        succeeded, took = answer.get("Status") == "SUCCESS", now - self.issued_at
        self.answers.append(Answer(succeeded, physical_id, answer.get("Reason", ""), data, took))
        return [f"An answer must have {rule}: {body!r}" for rule, kept in rules.items() if not kept]


def stringified(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: stringified(item) for key, item in value.items()}
    if isinstance(value, list):
        return [stringified(item) for item in value]
    return value if isinstance(value, str) or value is None else json.dumps(value)
