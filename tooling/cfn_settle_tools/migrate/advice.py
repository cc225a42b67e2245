"""What the user has to know before deploying a rewritten template."""

import json
from collections.abc import Iterator
from typing import Any

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_service import EcsService, feasibility, settings
from cfn_settle_tools.template.evaluation import Evaluator, call_in, section
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.template.references import branches, maps_in
from cfn_settle_tools.template.values import sources_of

AFTER_ADOPT = (
    "Allow the roles above, if any, in the pack's EcsRoleArns, and run `cfn-settle check`.",
    "Deploy every stack that uses this template. Only the services' tags change. A change set may "
    "predict replacements of resources that refer to a service. Their values stay the same, so "
    "CloudFormation should leave them alone; that is not confirmed on AWS.",
)
_BOTH = "Until then, make each change of a service's properties in both resources."
FINISH_ALL_STACKS = f"When those deploys are complete, run `cfn-settle migrate finish`. {_BOTH}"
FINISH_EACH_STACK = (
    "Deploy each stack again with the parameter CfnSettleMove=finish. When all have been, run "
    f"`cfn-settle migrate finish` to tidy the template. {_BOTH}"
)
AFTER_FINISH = (
    "Deploy. Only the services' tags change. From then on, deleting a Custom::EcsService deletes "
    "its service. In a stack that missed the first deploy, this one fails and changes nothing: "
    "`cfn-settle status` gives each service's stage.",
)
AFTER_IMPORT = (
    "Run the commands above for every stack that uses this template. Do not deploy it as an "
    "update, which would create another service.",
    "Run `cfn-settle migrate native --stage handover`.",
)
AFTER_HANDOVER = (
    "Deploy every stack that uses this template, once its import is complete. Only tags change.",
    "When all of those deploys are complete, run `cfn-settle migrate native`, and deploy again.",
)
AFTER_RELEASE = (
    "Deploy to the stacks in which AdoptFrom is still set. The services keep running, and lose the "
    "pack's tags. A stack that has finished the move would get a new service: it goes back by "
    "`cfn-settle migrate native --stage import`.",
)
AFTER_NATIVE = (
    "Scan the result, or create a new stack from it. CloudFormation refuses a change of type, so "
    "to move a live service back, start with `cfn-settle migrate native --stage import`.",
)
_USE_THE_PACKAGE = (
    "Move its services in the app, with Settle.adopt and then Settle.finish from the package "
    "cfn-settle-cdk (docs/cdk.md)."
)
CDK_ASSEMBLY = (
    f"This is a CDK app's output, which the next synth overwrites. {_USE_THE_PACKAGE} For a "
    "scanner, give `migrate native` one of its templates."
)


def on_service(template: Json, logical_id: str) -> Iterator[str]:
    properties = section(template, "Resources", logical_id, "Properties")
    if roles := list(dict.fromkeys(_roles(template, properties))):
        yield f"EcsRoleArns must allow {'; '.join(roles)}."
    yield from _bake(template, properties)


def on_template(template: Json) -> Iterator[str]:
    keys = {key for _, found in maps_in(template) for key in found}
    if "Fn::Transform" in keys:
        yield "References inside what Fn::Transform brings in were not rewritten. Check them."
    if "aws:cdk:path" in keys:
        yield f"The CDK wrote this template, and will write it again. {_USE_THE_PACKAGE}"


def on_parameters(before: Json, after: Json) -> Iterator[str]:
    for name in section(before, "Parameters"):
        if name not in section(after, "Parameters"):
            yield f"The parameter {name} is removed. Stop passing it."


def _roles(template: Json, properties: Json) -> Iterator[str]:
    for _, definition in branches(properties.get("TaskDefinition")):
        function, name = _named(definition)
        if section(template, "Resources", name):
            yield from _roles_in(template, section(template, "Resources", name, "Properties"))
        else:
            which = f"in {name}" if function == "Ref" else _shown(definition)
            yield f"the roles of the task definition {which}"
    yield from _roles_in(template, properties)


def _roles_in(template: Json, properties: Json) -> Iterator[str]:
    for path, found in maps_in(properties):
        for key, value in found.items():
            if str(key).endswith("RoleArn") or (key == "Role" and not path):
                yield from (_role(template, branch) for _, branch in branches(value))


def _role(template: Json, value: Any) -> str:
    function, name = _named(value)
    if section(template, "Resources", name).get("Type") != "AWS::IAM::Role":
        return f"the role in {name}" if function == "Ref" else _shown(value)
    role = section(template, "Resources", name, "Properties")
    # CloudFormation shortens the stack's name and the logical id to fit 64 characters.
    ending = _shown(role.get("Path", "/")) + _shown(role.get("RoleName", "<stack name>-*"))
    return f"{name} (role{ending})"


def _bake(template: Json, properties: Json) -> Iterator[str]:
    name = "DeploymentConfiguration"
    given = Evaluator(template).value(properties.get(name, {}))
    parsed = schema_of(EcsService).parse_lenient({name: given})
    limits = ("Stable", settings.of(parsed), MAX_SERVICE_TIMEOUT)
    if reason := feasibility.too_slow(*limits) or feasibility.long_bake(*limits):
        yield reason
    elif sources_of(given) and "BakeTime" in str(properties[name]):
        yield "Set WaitFor: Serving if its bake can last an hour, or each deploy waits that long."


def _named(value: Any) -> tuple[str, str]:
    match call_in(value):
        case (("Ref" | "Fn::GetAtt") as function, str(name) | [str(name), *_]):
            return function, name.partition(".")[0]
    return "", ""


def _shown(value: Any) -> str:
    match value:
        case str(text) | {"Fn::Sub": str(text)}:
            return text
    return json.dumps(value, default=str)
