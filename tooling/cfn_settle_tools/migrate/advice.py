"""What the user has to know before deploying a rewritten template."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT
from cfn_settle.ecs_service import EcsService, feasibility, settings
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.template.evaluation import Evaluator, call_in, section
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.template.references import maps_in
from cfn_settle_tools.template.values import sources_of

AFTER_ADOPT = (
    "Allow the roles above, if any, in the pack's EcsRoleArns, and run `cfn-settle check`.",
    "Deploy every stack that uses this template. Only the services' tags change. A change set may "
    "predict replacements of resources that refer to a service. Their values stay the same, so "
    "CloudFormation should leave them alone; that is not confirmed on AWS.",
    "When all of those deploys are complete, run `cfn-settle migrate finish`. Until then, make "
    "each change of a service's properties in both resources.",
)
AFTER_FINISH = (
    "Make sure that every stack that uses this template has deployed the result of `migrate "
    "adopt`. In a stack that has not, this template deletes the service. "
    "`cfn-settle plan TEMPLATE --stack-name NAME` tells which it is.",
    "Deploy. Only the services' tags change. From then on, deleting a Custom::EcsService deletes "
    "its service.",
)
AFTER_IMPORT = (
    "Import each new resource with a change set of type IMPORT, identified by ServiceArn and "
    "Cluster. Do not deploy this as an update, which would create another service.",
    "Run `cfn-settle migrate native --stage handover`.",
)
AFTER_HANDOVER = (
    "Deploy every stack that uses this template, once its import is complete. Only tags change.",
    "When all of those deploys are complete, run `cfn-settle migrate native`, and deploy again.",
)
AFTER_RELEASE = (
    "Deploy, if the stack has already deployed AdoptFrom or never had the Custom::EcsService. "
    "The services keep running, and lose the pack's tags.",
)
AFTER_NATIVE = (
    "Scan the result, or create a new stack from it. CloudFormation refuses a change of type, so "
    "to move a live service back, start with `cfn-settle migrate native --stage import`.",
)


def on_service(template: Template, logical_id: str) -> Iterator[str]:
    properties = template.properties_of(logical_id)
    if roles := list(dict.fromkeys(_roles(template, properties))):
        yield f"EcsRoleArns must allow {'; '.join(roles)}."
    yield from _bake(template, properties)


def on_template(template: Template) -> Iterator[str]:
    keys = {key for _, found in maps_in(template.values) for key in found}
    if "Fn::Transform" in keys:
        yield "References inside what Fn::Transform brings in were not rewritten. Check them."
    if "aws:cdk:path" in keys:
        yield "The CDK wrote this template, and will write it again. See examples/cdk instead."


def _roles(template: Template, properties: Any) -> Iterator[str]:
    for definition in _branches(properties.get("TaskDefinition")):
        function, name = _named(definition)
        if section(template.values["Resources"], name):
            yield from _roles_in(template, template.properties_of(name))
        else:
            which = f"in {name}" if function == "Ref" else _shown(definition)
            yield f"the roles of the task definition {which}"
    yield from _roles_in(template, properties)


def _roles_in(template: Template, properties: Any) -> Iterator[str]:
    for path, found in maps_in(properties):
        for key, value in found.items():
            if str(key).endswith("RoleArn") or (key == "Role" and not path):
                yield from (_role(template, branch) for branch in _branches(value))


def _role(template: Template, value: Any) -> str:
    function, name = _named(value)
    if section(template.values["Resources"], name).get("Type") != "AWS::IAM::Role":
        return f"the role in {name}" if function == "Ref" else _shown(value)
    role = template.properties_of(name)
    # CloudFormation shortens the stack's name and the logical id to fit 64 characters.
    ending = _shown(role.get("Path", "/")) + _shown(role.get("RoleName", "<stack name>-*"))
    return f"{name} (role{ending})"


def _bake(template: Template, properties: Any) -> Iterator[str]:
    name = "DeploymentConfiguration"
    given = Evaluator(template.values).value(properties.get(name, {}))
    parsed = schema_of(EcsService).parse_lenient({name: given})
    if reason := feasibility.too_slow("Stable", settings.of(parsed), MAX_SERVICE_TIMEOUT):
        yield reason
    elif sources_of(given) and "BakeTime" in str(properties[name]):
        yield "Set WaitFor: Serving if its bake can last an hour, the limit of a custom resource."


def _branches(value: Any) -> Iterable[Any]:
    match call_in(value):
        case "Fn::If", [_, then, otherwise]:
            return [*_branches(then), *_branches(otherwise)]
    return [] if value in (None, {"Ref": "AWS::NoValue"}) else [value]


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
