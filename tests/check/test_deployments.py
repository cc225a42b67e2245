import pytest

from cfn_settle_tools.check.rules import BakeTime, CodeDeployTransform, LongBake, Percentages
from tests.check.test_rules import SERVICE, service

SCALING = """\
  Scaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Properties: {ResourceId: !Sub "service/main/${Web.Name}"}
"""


def deployed(members, *lines):
    return service(f"DeploymentConfiguration: {{{members}}}", *lines)


def bake(minutes, *lines):
    return deployed(f"Strategy: BLUE_GREEN, BakeTimeInMinutes: {minutes}", *lines)


def percentages(least, most, *lines):
    return deployed(f"MinimumHealthyPercent: {least}, MaximumPercent: {most}", *lines)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (bake(120), "take 120 min, and ServiceTimeout is 3600 s. An update waits until then"),
        (bake(20, "ServiceTimeout: 600"), "Set WaitFor: Serving"),
        (bake(120, "ServiceTimeout: !Ref Stage"), "take 120 min"),
        (bake("!If [Live, 90, 5]"), "take 90 min"),
        (deployed("Strategy: LINEAR"), "take 69 min"),
        (bake(30), None),
        (bake(120, "WaitFor: Serving"), None),
        (bake(120, "WaitFor: !Ref Stage"), None),
        (bake(120, "WaitFor: Servng"), None),
        (bake(120, "AdoptFrom: !Ref Native"), None),
        (bake("!Ref Stage"), None),
        (bake("!If [Live, 90, 5]", "WaitFor: !If [Live, Serving, Stable]"), None),
    ],
    ids=range(12),
)
def test_a_bake_that_outlasts_the_timeout_is_a_warning(find, template, message):
    assert [message in text for _, text in find(LongBake, template)] == [True] * bool(message)
    assert find(BakeTime, template) == []


@pytest.mark.parametrize(("wait_for", "errors"), [("Stable", 1), ("Serving", 1), ("Active", 0)])
def test_traffic_steps_must_fit_in_the_timeout(find, wait_for, errors):
    steps = "Strategy: CANARY, CanaryConfiguration: {CanaryBakeTimeInMinutes: 90}"
    template = deployed(steps, f"WaitFor: {wait_for}")
    assert ["take 90 min" in text for _, text in find(BakeTime, template)] == [True] * errors
    assert find(LongBake, template) == []


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (percentages(100, 100, "DesiredCount: 4"), "MaximumPercent to 125 or more"),
        (percentages(75, 150), "With 1 task"),
        (percentages(100, 100, "DesiredCount: !Ref Stage"), "at any count"),
        (percentages(100, 100) + SCALING, "at any count"),
        (percentages(75, 150, "DesiredCount: 2"), None),
        (percentages(75, 150, "DesiredCount: !Ref Stage"), None),
        (percentages(75, 150) + SCALING, None),
        (percentages(100, "!Ref Stage"), None),
        (percentages(100, 100, "DeploymentController: {Type: CODE_DEPLOY}"), None),
        (service("DeploymentConfiguration: !Ref Stage"), None),
    ],
    ids=range(10),
)
def test_percentages_must_leave_room(find, template, message):
    assert [message in text for _, text in find(Percentages, template)] == [True] * bool(message)


def test_given_parameters_are_checked_in_the_branch_that_they_take(find):
    template = bake("!If [Live, 5, !Ref Stage]")
    assert len(find(LongBake, template, Stage="120")) == 1
    assert find(LongBake, template, Stage="10") == []
    assert find(LongBake, template.replace("Stage, live]", "Stage, 120]"), Stage="120") == []


def test_a_secret_parameter_is_not_quoted(find):
    template = bake("!Ref Stage").replace("Type: String", "Type: String, NoEcho: true")
    assert find(LongBake, template, Stage="120") == []


@pytest.mark.parametrize(
    ("transform", "target", "found"),
    [
        ("AWS::CodeDeployBlueGreen", "Web", True),
        ("[AWS::Serverless-2016-10-31, AWS::CodeDeployBlueGreen]", "Gone", True),
        ("AWS::CodeDeployBlueGreen", "Native", False),
        ("AWS::Serverless-2016-10-31", "Web", False),
    ],
)
def test_the_code_deploy_transform_needs_a_native_service(find, transform, target, found):
    template = f"""{SERVICE}\
  Native: {{Type: AWS::ECS::Service}}
Transform: {transform}
Hooks:
  Deploy:
    Type: AWS::CodeDeploy::BlueGreen
    Properties:
      Applications: [{{Target: {{Type: AWS::ECS::Service, LogicalID: {target}}}}}]
"""
    assert [path for path, _ in find(CodeDeployTransform, template)] == ["Web/Type"] * found
