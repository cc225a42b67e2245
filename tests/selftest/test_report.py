"""Nothing in a report identifies the account."""

import re

import pytest

from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.selftest.report import redacted


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("User: arn:aws:sts::111122223333:assumed-role/Admin/jo@example.com is", "User: ARN is"),
        ("in 111122223333, us-east-1.", "in ACCOUNT, us-east-1."),
        ("Cluster cfn-settle-selftest-0a1b2c3d-typo is missing.", "Cluster NAME is missing."),
        ("aws logs tail acme-EcsServiceLogGroup-AbC123 --since", "aws logs tail NAME --since"),
        ("aws logs tail /aws/lambda/cfn-settle-EcsService-x1", "aws logs tail NAME"),
        ("cfn-settle was denied ecs:RunTask.", "cfn-settle was denied ecs:RunTask."),
        ("i-0a1b2c3d4e5f60005 in subnet-0a1b2c3d", "ID in ID"),
        ("task 0a1b2c3d4e5f60718293a4b5c6d7e8f9 at 10.0.0.7", "task ID at ADDRESS"),
        ("Request ID: 22fe83ae-a20f-54fc-b436-cec85c94c5e8", "Request ID: ID"),
        ("tail StackSet-corp-22fe83ae-a20f-54fc-b436-cec85c94c5e8-Log-x1", "tail NAME"),
        ("profile Admin-111122223333 has", "profile NAME has"),
        ('to proxy URL: "http://proxy.corp.example:3128".', 'to proxy URL: "URL".'),
        ("Encoded authorization failure message: x_Y-z", "(encoded message)"),
    ],
)
def test_what_identifies_is_replaced(text, shown):
    with_ids = ["StackSet-corp-22fe83ae-a20f-54fc-b436-cec85c94c5e8", "Admin-111122223333"]
    assert redacted(text, ["acme", "cfn-settle", *with_ids]) == shown


def test_a_report_full_of_failures_names_nothing_and_keeps_its_tables(selftest, aws):
    selftest.install("acme")
    said = "arn:aws:iam::111122223333:role/acme-ops | <b>denied</b>\nfor 444455556666"
    for action in ("ecs:CreateService", "ec2:Associate*", "ram:Accept*", "ram:Associate*"):
        aws.fail(action, Refused("AccessDeniedException", said, 403))
    report = selftest("--yes", "--full", "--sender-profile", "sender", "--pack", "acme").report
    assert r"ARN \| \<b>denied\</b> for ACCOUNT" in report
    assert re.findall(r"\d{12}|arn:|acme|selftest-|\bi-\w+", report) == []
    assert {row.count(" | ") for row in report.splitlines() if row.startswith("|")} == {3}
