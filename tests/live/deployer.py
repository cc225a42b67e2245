"""Deploys templates on the virtual clock: the native resources that tests need, then the pack's."""

import json
from functools import partial
from itertools import count

from cfn_settle.ecs_common.shapes import api_key
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.local_aws.base import Call
from cfn_settle_tools.template.references import dependencies, dependencies_first
from cfn_settle_tools.template.versions import Before, Version
from tests.simulation.stack import Declared
from tests.simulation.templates import Submitted, add_pack, keep_templates
from tests.support import service

WEB = "arn:aws:ecs:us-east-1:111122223333:service/main/web"
OPEN_PACK = {
    "EcsClusterArns": "*",
    "EcsRoleArns": "*",
    "EcsTaskDefinitionArns": "*",
    "InstanceRoleArns": "*",
    "RamSenderAccountIds": "444455556666",
    "RamShareArns": "*",
}


def web(**properties):
    return template(It=service(**{"ServiceName": "web"} | properties))


def resource(declared, **attributes):
    """A resource of tests.support as a template has it."""
    export = f"cfn-settle-{declared.type.removeprefix('Custom::')}"
    properties = {"ServiceToken": {"Fn::ImportValue": export}} | declared.properties
    policies = dict.fromkeys(["DeletionPolicy", "UpdateReplacePolicy"] * declared.retain, "Retain")
    return {"Type": declared.type, "Properties": properties} | policies | attributes


def native(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


def template(Parameters=None, Conditions=None, Outputs=None, **resources):
    written = {k: resource(v) if isinstance(v, Declared) else v for k, v in resources.items()}
    sections = {"Parameters": Parameters, "Conditions": Conditions, "Outputs": Outputs}
    kept = {"Queue": native("SQS::Queue")} | written
    return {name: value for name, value in sections.items() if value} | {"Resources": kept}


class Deployer:
    """`files` holds nested templates by the TemplateURL that names them."""

    def __init__(self, cloud):
        self.cloud, self.aws = cloud, cloud.aws
        self.records = keep_templates(cloud)
        self.stacks = {}
        self.files = {}
        self._made = {}
        self._revisions = count(1)

    def install(self, name="cfn-settle", **given):
        if name in self.stacks:
            del self.records.stacks[self.stacks[name].id]
        if bounds := {key: value for key, value in given.items() if key in OPEN_PACK}:
            self.cloud.roles.bound(**bounds)
        self.stacks[name] = add_pack(self.cloud, self.records, name, **OPEN_PACK | given)

    def given(self, document, name="app", **parameters):
        operation = self.deploy(document, name, parameters)
        assert operation.status.endswith("E_COMPLETE"), [e.outcome for e in operation.exchanges]
        return self.stacks[name]

    def deploy(self, document, name="app", parameters=None, **options):
        stack = self.stacks[name] = self.stacks.get(name) or self.cloud.stack(name)
        declared = document.get("Parameters", {})
        values = {key: each.get("Default") for key, each in declared.items()} | (parameters or {})
        from_ssm = {key for key, each in declared.items() if "SSM" in each["Type"]}
        refs = {key: self.aws.ssm.parameters[values[key]] for key in from_ssm}
        rows = [
            {
                "ParameterKey": key,
                "ParameterValue": "****" if declared[key].get("NoEcho") else value,
            }
            | ({"ResolvedValue": refs[key]} if key in from_ssm else {})
            for key, value in values.items()
        ]
        outputs = (row for each in self.records.submitted.values() for row in each.outputs)
        exports = {row["ExportName"]: row["OutputValue"] for row in outputs if "ExportName" in row}
        evaluator = Before(Version(document, values, refs=refs, exports=exports))
        stack.no_echo = any(each.get("NoEcho") for each in declared.values())
        earlier = json.loads(self.records.submitted[stack.id].body).get("Resources", {})
        ours, natives, had = {}, set(), {*stack.record.resources}
        for logical_id in _in_order(document):
            each = document["Resources"][logical_id]
            if not evaluator.exists(logical_id):
                continue
            properties = evaluator.properties(logical_id)
            if each["Type"] in TYPES:
                retain = each.get("DeletionPolicy") == "Retain"
                ours[logical_id] = Declared(each["Type"], properties, retain)
            else:
                natives.add(logical_id)
                made = self._native(stack, logical_id, each["Type"], properties)
                refs |= {f"{logical_id}.{key}".rstrip("."): value for key, value in made.items()}
        operation = stack.deploy(ours, **options)
        if "ROLLBACK" in operation.status:
            for logical_id in natives - had:
                self._remove(stack, logical_id, document["Resources"], ["Retain"])
        elif operation.status.endswith("_COMPLETE"):
            for logical_id in stack.record.resources.keys() - {*natives, *stack.resources}:
                self._remove(stack, logical_id, earlier, ["Retain", "RetainExceptOnCreate"])
        if "ROLLBACK_COMPLETE" not in operation.status:
            outputs = [
                {"OutputKey": key, "OutputValue": evaluator.value(output["Value"])}
                for key, output in document.get("Outputs", {}).items()
            ]
            body = json.dumps(document, ensure_ascii=False)
            self.records.submitted[stack.id] = Submitted(body, rows, outputs)
        return operation

    def _remove(self, stack, logical_id, declared, retaining):
        row = stack.record.resources[logical_id]
        kind, physical_id = row["ResourceType"], row["PhysicalResourceId"]
        kept = declared.get(logical_id, {}).get("DeletionPolicy") in retaining
        if kind == "AWS::ECS::Service" and not kept:
            outside(self.aws, "DeleteService", physical_id, force=True)
        stack.note(logical_id, kind, "DELETE_SKIPPED" if kept else "DELETE_COMPLETE", physical_id)
        stack.forget(logical_id)
        self._made = {k: v for k, v in self._made.items() if k[:2] != (stack.id, logical_id)}

    def _native(self, stack, logical_id, kind, properties):
        """Its attributes, with Ref as the empty one. Any change makes it anew."""
        key = (stack.id, logical_id, json.dumps(properties))
        if key not in self._made:
            name = f"{stack.name}-{logical_id}-{next(self._revisions):012X}"
            self._made[key] = self._make(kind.removeprefix("AWS::"), name, properties)
            stack.note(logical_id, kind, "CREATE_COMPLETE", self._made[key][""])
        return self._made[key]

    def _make(self, kind, name, properties):
        aws = self.aws
        match kind:
            case "ECS::Cluster":
                name = properties.get("ClusterName", name)
                return {"": name, "Arn": aws.ecs.add_cluster(name)}
            case "ECS::TaskDefinition":
                family = properties["Family"]
                earlier = [
                    n for n in aws.ecs.task_definitions.names() if n.startswith(f"{family}:")
                ]
                roles = {api_key(k): v for k, v in properties.items() if k.endswith("RoleArn")}
                return {"": aws.ecs.add_task_definition(f"{family}:{len(earlier) + 1}", **roles)}
            case "ECS::Service":
                given = {api_key(key): value for key, value in properties.items()}
                given = {"serviceName": name} | given
                return {"": aws.ecs.add_service(**given, desiredCount=1).state["serviceArn"]}
            case "IAM::Role":
                return {"": name, "Arn": aws.iam.add_role(name)}
            case "CloudFormation::Stack":
                document = self.files[properties["TemplateURL"]]
                child = self.given(document, name, **properties.get("Parameters", {}))
                outputs = self.records.submitted[child.id].outputs
                return {"": child.id} | {
                    f"Outputs.{o['OutputKey']}": o["OutputValue"] for o in outputs
                }
        return {"": name}


def _in_order(document):
    order = []
    for name in document["Resources"]:
        order += dependencies_first(name, partial(dependencies, document), order)
    return [name for name in order if name in document["Resources"]]


def outside(aws, operation, arn, **params):
    """Someone changes a service by hand."""
    where = dict(zip(("cluster", "service"), arn.split("/")[1:], strict=True))
    aws.perform(Call("ecs", operation, where | params, aws.account.region))


def foreign(aws):
    aws.ecs.add_service(cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1)


def untag(aws, arn):
    params = {"resourceArn": arn, "tagKeys": list(aws.ecs.find(arn).tags)}
    aws.perform(Call("ecs", "UntagResource", params, aws.account.region))


def task(*containers, **properties):
    defined = [{"Name": "app", "Image": "nginx"} | each for each in containers or [{}]]
    return native("ECS::TaskDefinition", Family="shop", ContainerDefinitions=defined, **properties)


def ref(name):
    return {"Fn::GetAtt": name.split(".", 1)} if "." in name else {"Ref": name}
