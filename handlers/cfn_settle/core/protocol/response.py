"""The response to CloudFormation: its size, and its delivery. Standard library only."""

import json
import shlex
import ssl
from bisect import bisect_right
from collections.abc import Mapping
from functools import cache
from http.client import HTTPException, HTTPSConnection
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from cfn_settle.core import clock
from cfn_settle.core.request import Request

MAX_BYTES = 4096
PUT_TIMEOUT = 5
PUT_PAUSES = (0.5, 1, 2, 4, 8)


class Undelivered(Exception):
    """The PUT failed. The message never holds the signed URL."""

    def __init__(self, why: str, *, transient: bool) -> None:
        super().__init__(f"The answer did not reach CloudFormation: {why}.")
        self.transient = transient


class Response(NamedTuple):
    """`bulky` names the attribute to leave out if the response is too large with it."""

    status: str
    physical_id: str
    reason: str = ""
    attributes: Mapping[str, str] = {}
    bulky: str = ""
    footer: str = ""

    @classmethod
    def failed(cls, request: Request, reason: str, log_group: str, region: str) -> Self:
        command = ["aws", "logs", "tail", log_group, "--region", region]
        command += ["--since", clock.iso(request.issued_at - 60)]
        command += ["--filter-pattern", json.dumps(request.request_id[:64])]
        return cls("FAILED", request.id_on_failure(), reason, footer=f" Log: {shlex.join(command)}")

    def encode(self, request: Request) -> bytes:
        attributes, reason = self.attributes, _one_printable_line(self.reason)

        def body(reason: str) -> bytes:
            fields = {
                "Status": self.status,
                "Reason": reason + self.footer,
                "PhysicalResourceId": self.physical_id,
                "StackId": request.stack_id,
                "RequestId": request.request_id,
                "LogicalResourceId": request.logical_id,
                "Data": attributes,
            }
            return json.dumps(fields, separators=(",", ":")).encode()

        if self.bulky and len(body(reason)) > MAX_BYTES:
            attributes = {key: value for key, value in attributes.items() if key != self.bulky}
            reason = f"{self.bulky} is left out: it does not fit in 4,096 bytes. {reason}".strip()
        if len(body(reason)) <= MAX_BYTES:
            return body(reason)
        fits = bisect_right(range(MAX_BYTES), MAX_BYTES, key=lambda n: len(body(reason[:n] + "…")))
        return body(reason[: max(fits - 1, 0)] + "…")


def _one_printable_line(text: str) -> str:
    """A reason quotes templates and logs, and ends up in terminals."""
    line = " ".join(text.split())
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def put(url: str, body: bytes) -> None:
    """One attempt. `http.client` follows no redirect and logs nothing."""
    parts = urlsplit(url)
    connection = HTTPSConnection(parts.netloc, timeout=PUT_TIMEOUT, context=_tls())
    try:
        # Older URLs are signed for an empty content type.
        headers = {"Content-Type": "", "Content-Length": str(len(body))}
        connection.request("PUT", url.removeprefix(f"https://{parts.netloc}"), body, headers)
        status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        raise Undelivered(type(error).__name__, transient=True) from None
    finally:
        connection.close()
    if status // 100 != 2:
        # S3 reports a stalled upload as 400.
        raise Undelivered(f"HTTP {status}", transient=status >= 500 or status in {400, 408, 429})
