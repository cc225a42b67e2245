import pytest

from cfn_settle_tools.check.rules import TaskDefinitionFits, TaskOrder

START = """\
Parameters:
  Stage: {Type: String}
Conditions:
  Live: !Equals [!Ref Stage, live]
  Trial: !Not [!Condition Live]
Resources:
"""


def definition(name="Definition", containers="[{Name: app, Image: app}]", more=""):
    return f"""\
  {name}:
    Type: AWS::ECS::TaskDefinition
    Properties: {{ContainerDefinitions: {containers}, {more}}}
"""


def task(more="", runs="!Ref Definition", properties=""):
    return f"""\
  Migrate:
    Type: Custom::EcsTask
    {more}
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsTask
      TaskDefinition: {runs}
      {properties}
"""


def service(more="", runs="!Ref Definition", kind="AWS::ECS::Service"):
    return f"""\
  Web:
    Type: {kind}
    {more}
    Properties: {{TaskDefinition: {runs}}}
"""


QUEUE = "  Queue: {Type: AWS::SQS::Queue, DependsOn: Migrate}\n"
ORDERS = {
    "native": (task() + service(), True),
    "ours": (task() + service(kind="Custom::EcsService"), True),
    "by attribute": (task(runs="!GetAtt Definition.TaskDefinitionArn") + service(), True),
    "by name": (task(runs="web") + service(runs="web"), True),
    "in one branch": (task() + service(runs="!If [Live, !Ref Definition, !Ref Other]"), True),
    "by name, in one branch": (
        task(runs="!If [Live, !Ref Definition, web]") + service(runs="web"),
        True,
    ),
    "a migration": (task() + service("DependsOn: Migrate"), False),
    "a smoke test": (task("DependsOn: [Web]") + service(), False),
    "by a reference": (task(properties="Trigger: !Ref Web") + service(), False),
    "through another": (task() + QUEUE + service("DependsOn: Queue"), False),
    "another definition": (task() + service(runs="!Ref Other"), False),
    "another name": (task(runs="job") + service(runs="web"), False),
    "never together": (task("Condition: Live") + service("Condition: Trial"), False),
}


@pytest.mark.parametrize("case", ORDERS)
def test_a_task_and_a_service_of_one_task_definition_need_an_order(find, case):
    resources, warned = ORDERS[case]
    found = find(TaskOrder, START + definition() + definition("Other") + resources)
    assert [path for path, _ in found] == ["Migrate/Properties/TaskDefinition"] * warned
    assert all("give Web DependsOn: Migrate" in message for _, message in found)


TWO = "[{Name: app}, {Name: proxy}]"


@pytest.mark.parametrize(
    ("defined", "properties", "says"),
    [
        (definition(containers=TWO), "", "Set Container to app or proxy."),
        (definition(containers=TWO), "Container: web", 'Definition has no container "web"'),
        (definition(containers=TWO), "Container: app", None),
        (definition(containers=TWO), "Container: !Ref Stage", None),
        (definition(containers="[{Name: app}, {Name: proxy, Essential: false}]"), "", None),
        (definition(containers="[{Name: app}, {Name: b, Essential: !Ref Stage}]"), "", None),
        (definition(containers="[{Name: a, RestartPolicy: {Enabled: true}}]"), "", "RestartPolicy"),
        (definition(containers="[{Name: a, RestartPolicy: {Enabled: !Ref Stage}}]"), "", None),
        (definition(more="NetworkMode: awsvpc"), "", "needs NetworkConfiguration"),
        (definition(more="NetworkMode: awsvpc"), "NetworkConfiguration: {}", None),
    ],
)
def test_the_task_definition_must_fit(find, defined, properties, says):
    found = find(TaskDefinitionFits, START + defined + task(properties=properties))
    assert [says in message for _, message in found] == ([True] if says else [])


def test_the_command_warns_of_no_order_and_never_shows_a_value(check):
    given = task(properties="Environment: [PASSWORD=hunter2]")
    found = check("Resources:\n" + definition() + given + service())
    assert {rule for rule, _, _ in found} == {"E9501", TaskOrder.id}
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("old", "new", "runs"),
    [
        (definition(), definition(containers="[{Name: app, Image: next}]"), True),
        (definition(), definition() + "  Queue: {Type: AWS::SQS::Queue}\n", False),
    ],
)
def test_against_says_whether_it_runs(against, old, new, runs):
    _, output = against(f"Resources:\n{old}{task()}", f"Resources:\n{new}{task()}")
    assert ("The task runs." in output) == runs


def test_against_never_shows_a_value(against):
    old, new = (
        f"Resources:\n{definition()}" + task(properties=f"Environment: [{{Name: A, Value: {v}}}]")
        for v in ("hunter2", "hunter3")
    )
    _, output = against(old, new)
    assert "Environment" in output
    assert "hunter" not in output
