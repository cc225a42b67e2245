"""Snapshots written out by hand, for the tables of the decisions. Times count from the request."""

import json
from dataclasses import replace
from unittest.mock import patch

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Request
from cfn_settle.core.stack.reads import Record, Summary
from cfn_settle.core.stack.snapshot import Snapshot, Watermark

ISSUED = 1_800_000_000
STACK = "arn:aws:cloudformation:us-east-1:111122223333:stack/app/1"
OLD, NEW = {"Target": "old"}, {"Target": "web"}
DENIED = AwsError("Describe", "AccessDenied", "No.")


def request(action, physical_id=""):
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
    with patch.object(clock, "now", lambda: ISSUED):
        return Request.parse(event)


def it(status, at, physical_id="", properties=NEW):
    return Record(
        STACK, "It", "Custom::It", physical_id, status, ISSUED + at, json.dumps(properties)
    )


def stack(status, at):
    return Record(STACK, "app", "AWS::CloudFormation::Stack", STACK, status, ISSUED + at)


def sibling(status, physical_id):
    return replace(it(status, -5, physical_id), logical_id="Other")


class Reads:
    """The record and the status follow from the events, which are oldest first, unless given."""

    def __init__(self, events, /, **given):
        own = [event for event in events if event.logical_id == "It"]
        [*_, last] = [stack("UPDATE_COMPLETE", -999), *(e for e in events if e not in own)]
        defaults = {"record": own[-1] if own else None, "status": last.status, "root": ""}
        self.given = defaults | {"events": events, "siblings": [], "since": last.at} | given

    def read(self, name):
        if self.given[name] is DENIED:
            raise DENIED
        return self.given[name]

    def record(self):
        return self.read("record")

    def summary(self, stack_id=""):
        status = self.read("root" if stack_id else "status")
        return Summary(status, self.given["since"], {}, "root" if self.given["root"] else "")

    def resources(self):
        yield from self.read("siblings")

    def events(self):
        yield from reversed(self.read("events"))


def decide(decision, asked, events, /, at=1, also_at=None, **given):
    """`also_at` is the time of an earlier reading, which showed the same."""
    watermark = Watermark(asked)

    def read(moment):
        with patch.object(clock, "now", lambda: ISSUED + moment):
            return decision(Snapshot(Reads(events, **given), asked, watermark))

    if also_at is not None:
        read(also_at)
    return read(at)
