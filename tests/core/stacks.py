"""Stacks written out by hand, for the tables of the decisions. Times count from the request."""

import json
from contextlib import contextmanager
from unittest.mock import patch

from cfn_settle.core import clock, run
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Request
from cfn_settle.core.stack import barrier
from cfn_settle.core.stack.records import Record, Summary
from tests.simulation.functions import Context

ISSUED = 1_800_000_000
STACK = "arn:aws:cloudformation:us-east-1:111122223333:stack/app/1"
ROOT = "arn:aws:cloudformation:us-east-1:111122223333:stack/root/1"
OLD, NEW = {"Target": "old"}, {"Target": "web"}
MASKED = {"****": "****"}
DENIED = AwsError("Describe", "AccessDenied", "No.")


class Waits(Exception):
    """The handler would wait, and read the stack again."""


def it(status, at, physical_id="", properties=NEW):
    return Record(
        STACK, "It", "Custom::It", physical_id, status, ISSUED + at, json.dumps(properties)
    )


def stack(status, at, stack_id=STACK):
    return Record(stack_id, "app", "AWS::CloudFormation::Stack", stack_id, status, ISSUED + at)


def root(status, at):
    return stack(status, at, ROOT)


def sibling(status, physical_id, at=-5):
    return it(status, at, physical_id)._replace(logical_id="Other")


class Reads:
    """The record and the status follow from the events, which are oldest first, unless given."""

    def __init__(self, on_denial, events, /, **given):
        self.on_denial = on_denial
        own = [event for event in events if event.logical_id == "It"]
        statuses = [event for event in events if event.physical_id == STACK]
        last = (statuses or [stack("UPDATE_COMPLETE", -999)])[-1]
        self.given = {
            "record": own[-1] if own else None,
            "status": last.status,
            "since": last.at,
            "events": events,
            "siblings": [],
            "holders": [],
            "root": [],
        } | given

    def read(self, name):
        if self.given[name] is DENIED:
            self.on_denial(DENIED)
            return []
        return self.given[name]

    def record(self, *_):
        return self.read("record") or None

    def summary(self, _):
        status, root_id = self.read("status"), ROOT if self.given["root"] else ""
        return Summary(status, self.given["since"], {}, root_id, express=False) if status else None

    def status(self, _):
        return self.read("status") or ""

    def resources(self, _):
        return self.read("siblings")

    def holders(self, _):
        return self.read("holders")

    def events(self, stack_id):
        return self.read("root" if stack_id == ROOT else "events")[::-1], ""


@contextmanager
def running(action, physical_id, events, /, at=1, lag=None, **given):
    """A request's Run at one moment. `lag` is what earlier reads have shown of the events'."""
    event = {
        "RequestType": action,
        "ResponseURL": "https://bucket.example/key?X-Amz-Date=20270115T080000Z",
        "StackId": STACK,
        "LogicalResourceId": "It",
        "RequestId": "1",
        "PhysicalResourceId": physical_id,
        "ResourceProperties": NEW,
        "OldResourceProperties": OLD if action == "Update" else None,
    }
    with (
        patch.object(clock, "now", lambda: ISSUED + at),
        patch.object(clock, "sleep", side_effect=Waits),
        patch.object(barrier, "StackReader", lambda *args: Reads(args[-1], events, **given)),
    ):
        request = Request.parse(event)
        request.callback_context["watch"] = {} if lag is None else {"lag": lag}
        yield run.Run(request, Context("", "", lambda: 900_000), "Custom::It", ())
