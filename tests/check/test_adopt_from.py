"""The two deploys of a move, as `check` and `check --against` see them."""

import pytest

from cfn_settle_tools.check.rules import AdoptFrom
from tests.check.test_against import UNKNOWN, edited

RETAIN = "    DeletionPolicy: Retain\n    UpdateReplacePolicy: Delete\n"
NATIVE = f"""\
  Web:
    Type: AWS::ECS::Service
{RETAIN}\
    Properties: {{TaskDefinition: "web:1", DesiredCount: 2}}
"""
ADOPTS = "      AdoptFrom: !Ref Web\n"
OURS = f"""\
  Ours:
    Type: Custom::EcsService
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsService
{ADOPTS}\
      TaskDefinition: web:1
      DesiredCount: '2'
      WaitFor: Serving
"""
MOVING = "{Moving: !Equals [!Ref AWS::Region, eu-west-1]}"
FIRST = f"Resources:\n{NATIVE}{OURS}"


def test_the_first_deploy_passes(check):
    assert check(FIRST) == []


@pytest.mark.parametrize(
    ("before", "after", "name", "message"),
    [
        (RETAIN, "", "AdoptFrom", "Web needs DeletionPolicy: Retain"),
        ("Policy: Retain", "Policy: Delete", "AdoptFrom", "Web needs DeletionPolicy"),
        ("Policy: Retain", "Policy: !If [Live, Retain, Delete]", "AdoptFrom", "Web needs"),
        ("!Ref Web", "arn:aws:ecs:us-east-1:111122223333:service/a/b", "AdoptFrom", "the Ref of"),
        ("!Ref Web", "!GetAtt Web.Name", "AdoptFrom", "the Ref of"),
        ("!Ref Web", "!ImportValue web", "AdoptFrom", "the Ref of"),
        ("!Ref Web", "!Ref Ours", "AdoptFrom", "the Ref of"),
        ("AWS::ECS::Service", "AWS::ECS::Cluster", "AdoptFrom", "the Ref of"),
        ('"web:1"', '"web:2"', "TaskDefinition", "must be the same in Ours and Web"),
        ("WaitFor: Serving", "MovedFrom: Api", "MovedFrom", "MovedFrom must be Web"),
        ("WaitFor: Serving", "Cluster: main", "Cluster", "Cluster must be the same"),
        ("Count: 2", "Count: 2, Cluster: main", "", "Cluster must be the same"),
        ("Count: 2", "Count: !If [Live, 2, 1]", "DesiredCount", "must be the same"),
    ],
)
def test_a_mistake_in_the_first_deploy(find, before, after, name, message):
    [(path, text)] = find(AdoptFrom, FIRST.replace(before, after))
    assert path == f"Ours/Properties/{name}".rstrip("/")
    assert message in text


def test_a_reference_to_ours_equals_one_to_the_service_that_it_adopts(find):
    other = (NATIVE + OURS).replace("Web", "Api").replace("Ours", "OurApi")
    other = other.replace('"web:1"', "!GetAtt Web.Name").replace("web:1", "!GetAtt Ours.Name")
    assert find(AdoptFrom, FIRST + other) == []


def test_ours_follows_the_native_resource_between_the_deploys(verdicts):
    assert verdicts(*edited(FIRST, "web:1", "web:2")) == {"Ours": ("no change",)}
    named = FIRST.replace("Count: 2", "Count: 2, ServiceName: web")
    assert verdicts(*edited(named, "Name: web", "Name: api")) == {
        "Ours": ("replacement", "AdoptFrom")
    }


def test_an_adoption_under_a_condition_hides_no_replacement(verdicts):
    template = FIRST.replace("!Ref Web", "!If [Moving, !Ref Web, !Ref AWS::NoValue]")
    old, new = (f"{template}      Cluster: {name}\nConditions: {MOVING}\n" for name in "ab")
    assert verdicts(old, new) == {"Ours": (UNKNOWN, "Cluster")}


def test_neither_deploy_changes_what_refers_to_the_service(verdicts):
    def stack(services, name):
        return f"""Resources:\n{services}\
  Shared:
    Type: Custom::RamResourceAssociation
    Properties: {{ServiceToken: x, ResourceShareArn: !ImportValue s, ResourceArn: !Ref {name}}}
"""

    native, first = stack(NATIVE.replace(RETAIN, ""), "Web"), stack(NATIVE + OURS, "Ours")
    second = stack(OURS.replace(ADOPTS, ""), "Ours")
    assert verdicts(native, first) == {"Ours": ("added",), "Shared": ("no change",)}
    assert verdicts(first, second) == {
        "Ours": ("no change",),
        "Shared": ("no change",),
        "Web": ("removed",),
    }
