"""Where the sandbox's CloudFormation must fail as AWS does, or a rehearsal would mislead."""

import pytest

from tests.e2e.commands import succeeded


def template(image="web:1", kind="AWS::ECS::Service", policy="Delete", output="ServiceArn"):
    breaker = {"DeploymentCircuitBreaker": {"Enable": True, "Rollback": True}}
    service = {"TaskDefinition": {"Ref": "Task"}, "DeploymentConfiguration": breaker}
    task = {"Family": "web", "ContainerDefinitions": [{"Name": "app", "Image": image}]}
    resources = {
        "Task": {"Type": "AWS::ECS::TaskDefinition", "Properties": task},
        "Web": {"Type": kind, "DeletionPolicy": policy, "Properties": service},
    }
    outputs = {"Service": {"Value": {"Fn::GetAtt": ["Web", output]}}}
    return {"Resources": resources, "Outputs": outputs}


def test_a_change_of_type_and_a_tripped_breaker_roll_back_and_a_malformed_template_fails(local):
    stack = local.stack("shop")
    arn = succeeded(stack.create(template()))["Service"]

    retyped = stack.update(template(kind="Custom::EcsService")).wait()
    assert retyped.status == "UPDATE_ROLLBACK_COMPLETE"
    assert retyped.cause == "Update of resource type is not permitted: [Web]."

    tripped = stack.update(template(image="web:missing")).wait()
    assert tripped.status == "UPDATE_ROLLBACK_COMPLETE"
    assert "Circuit Breaker was triggered" in tripped.cause
    assert local.aws.ecs.active() == [arn]
    assert local.aws.ecs.find(arn).state["taskDefinition"].endswith("/web:1")

    malformed = stack.update({"Resources": {"Web": "AWS::ECS::Service"}}).wait()
    assert malformed.status == "UPDATE_FAILED"


@pytest.mark.parametrize(("policy", "left"), [("Retain", 1), ("RetainExceptOnCreate", 0)])
def test_the_rollback_of_a_create_keeps_only_what_is_retained(local, policy, left):
    failed = local.stack("shop").create(template(policy=policy, output="Nothing")).wait()
    assert failed.status == "ROLLBACK_COMPLETE"
    assert "Nothing" in failed.cause
    assert len(local.aws.ecs.active()) == left
