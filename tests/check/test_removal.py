"""`--against` says when something will be destroyed, and `--fail-on` stops it."""

import json

import pytest

from tests.check.test_adopt_from import ADOPTS, FIRST, NATIVE, OURS, RETAIN
from tests.check.test_against import APP, FARGATE, LOOP, UNKNOWN, app, edited

EMPTY = APP[: APP.index("  Web:")]
PLAIN = NATIVE.replace(RETAIN, "")
PROFILE = """\
  Web:
    Type: Custom::InstanceProfileAssociation
    Properties: {ServiceToken: x, InstanceId: i-0123456789abcdef0, InstanceProfile: web}
"""
ACCEPTER = """\
  Web:
    Type: Custom::RamShareAccepter
    Properties: {ServiceToken: x, ResourceShareArn: !ImportValue share, LeaveOnDelete: %s}
"""


def with_line(line, template=APP):
    return template.replace("  Web:\n", f"  Web:\n    {line}\n")


REMOVALS = {
    "a service": (APP, EMPTY, "deleted", "this resource created it"),
    "a retained one": (
        with_line("DeletionPolicy: Retain"),
        EMPTY,
        "retained",
        "the template retains it",
    ),
    "an adopted one": (app("ServiceName: a", "AdoptExisting: True"), EMPTY, "released", "running"),
    "one with AdoptFrom": (app("AdoptFrom: !Ref Old"), EMPTY, "released", "keeps running"),
    "one that may be adopted": (
        app("ServiceName: a", "AdoptExisting: !Ref Stage"),
        EMPTY,
        "deleted",
        "Deleted or released. Depends on parameter Stage",
    ),
    "one retained in some stacks": (
        with_line("DeletionPolicy: !If [Live, Retain, Delete]"),
        EMPTY,
        "deleted",
        "Deleted or retained",
    ),
    "by a condition, as Retain is added": (
        APP,
        with_line("Condition: Live", with_line("DeletionPolicy: Retain")),
        "deleted",
        "Removed or no change",
    ),
    "a native service": (EMPTY + PLAIN, EMPTY, "deleted", "migrate adopt"),
    "a retained native one": (EMPTY + NATIVE, EMPTY, "retained", "the template retains it"),
    "a move that skips its first deploy": (
        EMPTY + PLAIN,
        EMPTY + OURS.replace(ADOPTS, ""),
        "deleted",
        "migrate adopt",
    ),
    "an association": (EMPTY + PROFILE, EMPTY, "deleted", "created it"),
    "an accepter": (EMPTY + ACCEPTER % "IfAccepted", EMPTY, "deleted", "unless the account shows"),
    "one that never leaves": (EMPTY + ACCEPTER % "Never", EMPTY, "released", "is Never"),
    "one that may leave": (EMPTY + ACCEPTER % "!Ref Stage", EMPTY, "deleted", "created it"),
    "one under a new logical id": (
        *edited(EMPTY + PROFILE, "Web:", "Attach:"),
        "released",
        "Attach still uses it",
    ),
}


@pytest.mark.parametrize("case", REMOVALS)
def test_the_removal_of(against, case):
    old, new, removal, reason = REMOVALS[case]
    rows = json.loads(against(old, new, "-f", "json")[1])["Resources"]
    [row] = [row for row in rows if row["LogicalId"] == "Web"]
    assert row["Removal"] == removal
    assert reason in row["Reason"]


def test_a_native_service_that_stays_is_not_listed(verdicts):
    assert verdicts(*edited(EMPTY + PLAIN, "web:1", "web:2")) == {}


def test_native_services_in_a_loop_are_compared_once_its_list_is_given(against, verdicts):
    loop = LOOP.replace("Custom::EcsService", "AWS::ECS::Service")
    assert "Fn::ForEach::Teams are not compared" in against(loop, loop)[1]
    options = "--old-parameters", "Teams=a,b", "--parameters", "Teams=a"
    assert verdicts(loop, loop, *options) == {"Webb": ("removed",)}


def test_a_changed_type_points_to_migrate_and_not_to_a_new_logical_id(against):
    ours, native = edited(APP, "Custom::EcsService", "AWS::ECS::Service")
    for old, new, step in [(native, ours, "adopt"), (ours, native, "native")]:
        code, output = against(old, new)
        assert code == 2
        assert f"`cfn-settle migrate {step}" in output
        assert "logical id" not in output


@pytest.mark.parametrize("malformed", ["{Properties: {}}", "{Type: [1]}"])
def test_a_resource_without_a_type_is_a_changed_type(verdicts, malformed):
    assert verdicts(f"{EMPTY}  Web: {malformed}\n", APP) == {"Web": ("refused", "Type")}


def test_another_type_that_gives_its_logical_id_to_ours_is_refused(verdicts):
    old = f"{EMPTY}  Web: {{Type: AWS::SNS::Topic}}\n"
    assert verdicts(old, with_line("Condition: Live")) == {"Web": (UNKNOWN, "Type", "Condition")}


MAY_REPLACE = edited(app(cluster="!Ref Stage"), "Default: trial", "Default: live")


@pytest.mark.parametrize(
    ("old", "new", "options", "code"),
    [
        (APP, EMPTY, "", 0),
        (APP, EMPTY, "--fail-on deleted", 2),
        (APP, EMPTY, "--fail-on removed", 2),
        (APP, EMPTY, "--fail-on released retained", 0),
        (EMPTY + PLAIN, EMPTY, "", 0),
        (EMPTY + PLAIN, EMPTY, "--fail-on added --fail-on deleted", 2),
        (FIRST, "Resources:\n" + OURS.replace(ADOPTS, ""), "--fail-on deleted", 0),
        (APP, with_line("Condition: Live"), "--fail-on deleted", 6),
        (*edited(APP, "web:1", "web:2"), "--fail-on in-place", 2),
        (*edited(APP, *FARGATE), "--fail-on deleted", 4),
        (*edited(APP, *FARGATE), "--fail-on replacement --non-zero-exit-code none", 2),
        (*MAY_REPLACE, "--fail-on replacement --non-zero-exit-code error", 2),
    ],
    ids=range(12),
)
def test_a_gate_adds_to_the_exit_code(against, old, new, options, code):
    assert against(old, new, *options.split())[0] == code


def test_the_report_says_what_goes_and_which_gate_failed(against):
    assert against(APP, EMPTY, "--fail-on", "deleted")[1].splitlines()[:3] == [
        "old.yaml:23: Web: removed",
        "    Deleted: this resource created it.",
        "    Fails --fail-on deleted.",
    ]
