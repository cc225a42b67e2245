"""A native service's properties work as they stand."""

import pytest
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from cfn_settle.core import schema
from cfn_settle.ecs_service import properties
from tests.simulation.stack import Deployed
from tests.support import changes, sent, service

ROLE = "arn:aws:iam::111122223333:role/ecs-infrastructure"


def native_leaves():
    native = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", "AWS::ECS::Service").schema

    def walk(node, path):
        while "$ref" in node:
            node = native["definitions"][node["$ref"].rpartition("/")[2]]
        if "properties" in node:
            for name, member in node["properties"].items():
                if f"/properties/{name}" not in native["readOnlyProperties"] or path:
                    yield from walk(member, (*path, name))
        elif node.get("type") == "array":
            yield from walk(node["items"], (*path, "*"))
        else:
            yield path, node

    return dict(walk(native, ()))


def our_leaves(kind, path=()):
    if isinstance(kind, schema.Struct):
        for name, member in kind.members.items():
            yield from our_leaves(member.type, (*path, name))
    elif isinstance(kind, schema.ListOf):
        yield from our_leaves(kind.item, (*path, "*"))
    else:
        yield path, kind


def test_we_accept_exactly_the_native_properties_at_every_depth():
    assert dict(our_leaves(properties.native())).keys() == native_leaves().keys()
    assert len(properties.native().members) == 28


def test_we_accept_every_native_type_and_enum_value():
    ours = dict(our_leaves(properties.native()))
    kinds = {
        "string": schema.Text | schema.Choice,
        "integer": schema.Integer,
        "number": schema.Number,
        "boolean": schema.Boolean,
        "object": schema.StringMap,
    }
    for path, node in native_leaves().items():
        expected = kinds[node["type"]] if isinstance(node["type"], str) else schema.Document
        assert isinstance(ours[path], expected), path
        for value in node.get("enum", []):
            assert ours[path].parse(str(value), path, []) == value, path


def test_scalars_are_converted_by_type_and_free_form_keys_are_kept(aws, app):
    aws.iam.add_role("ecs-infrastructure")
    aws.ecs.namespaces.add("internal", True)
    hook = {"LifecycleStages": ["PRE_SCALE_UP"], "HookDetails": '{"MyKey": {"Retries": 2}}'}
    app.given(
        service(
            DesiredCount=" 2 ",
            EnableECSManagedTags="True",
            PlatformVersion="1.4",
            PlacementStrategies=[{"Type": "spread", "Field": "host"}],
            DeploymentConfiguration={
                "CanaryConfiguration": {"CanaryPercent": 12.5},
                "LifecycleHooks": [hook],
            },
            ServiceConnectConfiguration={
                "Enabled": True,
                "Namespace": "internal",
                "LogConfiguration": {
                    "LogDriver": "awslogs",
                    "Options": {"Max-Size": 10, "On": True},
                },
            },
            VolumeConfigurations=[
                {"Name": "7", "ManagedEBSVolume": {"SizeInGiB": 15, "RoleArn": ROLE}}
            ],
        )
    )
    [params] = sent(aws, "CreateService")
    assert (params["desiredCount"], params["enableECSManagedTags"]) == (2, True)
    assert params["platformVersion"] == "1.4"
    assert params["placementStrategy"] == [{"type": "spread", "field": "host"}]
    assert params["deploymentConfiguration"] == {
        "canaryConfiguration": {"canaryPercent": 12.5},
        "lifecycleHooks": [
            {"lifecycleStages": ["PRE_SCALE_UP"], "hookDetails": {"MyKey": {"Retries": 2}}}
        ],
    }
    options = params["serviceConnectConfiguration"]["logConfiguration"]["options"]
    assert options == {"Max-Size": "10", "On": "true"}
    assert params["volumeConfigurations"] == [
        {"name": "7", "managedEBSVolume": {"sizeInGiB": 15, "roleArn": ROLE}}
    ]


def test_a_blank_optional_property_is_absent(aws, app):
    app.given(service(ServiceName="", Role=" ", DesiredCount="", LoadBalancers="", WaitFor=""))
    [params] = sent(aws, "CreateService")
    assert params.keys() == {
        "cluster",
        "serviceName",
        "taskDefinition",
        "desiredCount",
        "clientToken",
        "tags",
    }
    assert params["desiredCount"] == 1


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"DesiredCont": 1}, "DesiredCont is not a known property. Did you mean DesiredCount?"),
        ({"DesiredCount": "two"}, 'DesiredCount must be a whole number, 0 or more, not "two".'),
        ({"LoadBalancers": [{"ContainerPort": "http"}]}, "LoadBalancers[0].ContainerPort must be"),
        ({"LaunchType": "LAMBDA"}, "LaunchType must be one of EC2, FARGATE"),
        ({"TaskDefinition": ""}, "TaskDefinition is required"),
        ({"ReplaceOnChange": ["ServiceRegistry"]}, "Did you mean ServiceRegistries?"),
        ({"AdoptExisting": True}, "AdoptExisting needs ServiceName"),
        (
            {"Tags": [{"Key": "cfn-settle:origin", "Value": "x"}]},
            "Tags[0].Key is required, and may",
        ),
        ({"behind": "my-target-group"}, "TargetGroupArn needs the ARN of a target group"),
        ({"Tags": [{"Key": f"k{n}"} for n in range(46)]}, "so keep to 45"),
        ({"Cluster": "arn:aws:ecs:eu-west-1:111122223333:cluster/main"}, "region us-east-1"),
    ],
)
def test_a_mistake_fails_before_any_change_and_is_named(aws, app, given, reason):
    answer = app.deploy(service(**given))
    assert not answer.succeeded
    assert reason in answer.reason
    assert (changes(aws), app.status) == ([], "ROLLBACK_COMPLETE")


def test_ref_and_attributes(app):
    answer = app.given(
        service(ServiceName="web", Cluster="arn:aws:ecs:us-east-1:111122223333:cluster/main")
    )
    arn = "arn:aws:ecs:us-east-1:111122223333:service/main/web"
    assert answer.physical_id == arn
    assert answer.data == {"Name": "web", "ServiceArn": arn, "ClusterName": "main"}


def hooked(details):
    hook = {"LifecycleStages": ["PRE_SCALE_UP"], "HookDetails": details}
    return service(DeploymentConfiguration={"LifecycleHooks": [hook]})


@pytest.mark.parametrize("details", [{"dryRun": False}, {"limits": [{"retries": 3}]}, {"r": 0.5}])
def test_hook_details_that_would_lose_their_types_are_refused(aws, app, details):
    answer = app.deploy(hooked(details))
    assert "LifecycleHooks[0].HookDetails holds a number or a boolean" in answer.reason
    assert "Give it as JSON text" in answer.reason
    assert aws.ecs.active() == []


def test_hook_details_of_plain_strings_may_be_an_object(aws, app):
    details = {"channel": "releases", "ticket": "007"}
    found = aws.ecs.find(app.given(hooked(details)).physical_id)
    assert found.configuration["lifecycleHooks"][0]["hookDetails"] == details


def test_a_rollback_may_return_to_hook_details_that_an_earlier_release_took(aws, app):
    deployed = app.given(hooked({"dryRun": "no"}))
    app.stack.resources["It"] = Deployed(hooked({"dryRun": False}), deployed.physical_id)
    assert not app.deploy(hooked({"dryRun": True})).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
