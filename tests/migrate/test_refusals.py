import pytest

from tests.migrate.conftest import WEB, block

LOOP = block("""
    Resources:
      Fn::ForEach::Services:
        - Id
        - [A, B]
        - Api${Id}:
            Type: AWS::ECS::Service
            Properties: {TaskDefinition: api}
    """)
SERVICE = "Resources:\n  Web: {Type: AWS::ECS::Service, Properties: %s}\n"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (LOOP, "5: Api${Id} is inside Fn::ForEach::Services."),
        (WEB.replace("Web:", "Web: &web") + "  Api: *web\n", "2: Web shares its body"),
        (WEB.replace("Web:", "Web: &web") + "  Api: {<<: *web}\n", "2: Web shares its body"),
        ("Metadata: &p {Cluster: a}\n" + SERVICE % "*p", "3: Web shares its body"),
        ("Transform: [AWS::CodeDeployBlueGreen]\n" + WEB, "3: Web is deployed by the AWS::CodeDep"),
        (WEB + "    Fn::Transform: {Name: AWS::Include}\n", "2: Web is partly made by Fn::Trans"),
        (SERVICE % "!If [A, {Cluster: a}, {Cluster: b}]", "2: Web has no map of Properties"),
        (SERVICE % "{}", "2: Web has no map of Properties"),
        (SERVICE % "{Cluster: '{{resolve:secretsmanager:c}}'}", "2: Web cannot be moved: Cl"),
        (WEB + "  WebSettled: {Type: T}\n", "2: Web needs a second logical id, and WebSettled is"),
        (WEB + "Parameters: {WebSettled: {}}\n", "2: Web needs a second logical id"),
        (WEB + "  Web: {Type: T}\n", "2: Duplicate"),
        (WEB + "  Api:\n    Type:\xa0AWS::ECS::Service\n", "7: Api is text, and not a resource."),
        (WEB + "      Role: |+\n        a\n\n", "2: Web ends in blank lines"),
        ("", "1: The file is empty."),
        ("Parameters: {}\n", "1: The file is not a template"),
        ('{"TemplateBody": {"Resources": {"A": {}}}}', "1: The file is not a template"),
        ("Resources:\n\tWeb: {}\n", "2: This line is indented with a tab."),
    ],
)
def test_adopt_says_what_it_cannot_move_and_where(refusal, text, start):
    assert refusal("adopt", text).startswith(f"app.yaml:{start}")


def test_a_loop_is_no_obstacle_to_the_services_outside_it(migrate):
    text = LOOP + WEB.removeprefix("Resources:\n")
    finished = migrate("finish", migrate("adopt", text, "--resource", "Web"))
    assert finished.startswith(f"{LOOP}  WebSettled:\n")


def test_finish_before_adopt_is_refused(refusal):
    assert refusal("finish", WEB).startswith("app.yaml:2: Web has not been adopted.")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "DeletionPolicy: RetainExceptOnCreate",
            "DeletionPolicy: Delete",
            "would delete the service",
        ),
        (
            "DeletionPolicy: RetainExceptOnCreate",
            "DeletionPolicy: !Ref Retain",
            "would delete the service",
        ),
        ("web:1", "web:2", "WebSettled differs from Web in TaskDefinition."),
        ("DeletionPolicy", "Condition: Live\n    DeletionPolicy", "differs from Web in Condition"),
        ("DeletionPolicy", "DependsOn: Rule\n    DeletionPolicy", "differs from Web in DependsOn"),
        ("DeletionPolicy", "Metadata: {A: b}\n    DeletionPolicy", "differs from Web in Metadata"),
        ("Policy: Delete", "Policy: &p Delete\n    Metadata: *p", "would lose the anchor &p"),
    ],
)
def test_finish_refuses_a_pair_that_was_edited_apart(migrate, refusal, old, new, reason):
    assert reason in refusal("finish", migrate("adopt", WEB).replace(old, new, 1))


def test_an_adopted_service_cannot_be_renamed(migrate, refusal):
    said = refusal("adopt", migrate("adopt", WEB), "--rename", "Web=Front")
    assert "Web is already adopted by WebSettled, not Front." in said


@pytest.mark.parametrize(
    ("properties", "rest", "reason"),
    [
        ("{<<: {ServiceToken: x}, Cluster: a}", "", "gets ServiceToken through a YAML anchor"),
        ("{ServiceToken: &t x, Cluster: *t}", "", "would lose the anchor &t"),
        ("{ServiceToken: x}", "", "has no property of AWS::ECS::Service"),
        ("{Cluster: a}", "Outputs: {A: !Sub '${Web.ClusterName}'}", "no attribute ClusterName"),
    ],
)
def test_native_says_what_it_cannot_convert(refusal, properties, rest, reason):
    text = (SERVICE % properties).replace("AWS::ECS::Service", "Custom::EcsService")
    assert reason in refusal("native", text + rest)


def test_the_way_back_does_not_hand_over_to_another_service(refusal):
    text = WEB + "  WebSettled: {Type: Custom::EcsService, Properties: {TaskDefinition: api}}\n"
    assert "Web is in use" in refusal("native", text, "--stage", "handover")
