"""The first deploy: each native service is retained, and a Custom::EcsService adopts from it."""

import json
import re
from collections.abc import Iterator, Mapping

from cfn_settle.core.request import Json
from cfn_settle_tools.migrate.services import CUSTOM, Service, Template, refuse
from cfn_settle_tools.template.document import Document, Problem
from cfn_settle_tools.template.editor import Editor

DEFAULT_EXPORT = "cfn-settle-EcsService"
_BLUE_GREEN = "AWS::CodeDeployBlueGreen"
_SECURE_REFERENCE = re.compile(r"\{\{resolve:(secretsmanager|ssm-secure):")


def adopt(template: Template, new_ids: Mapping[str, str], export: str | None = None) -> Document:
    """`new_ids` maps each native service's logical id to that of its Custom::EcsService."""
    adding = {old: new for old, new in new_ids.items() if old not in template.adopters}
    refuse(_problems(template, new_ids, adding))
    token = _token(template, export)

    repointed = template.repointed(new_ids)
    editor = Editor(repointed.document)
    for old, new in adding.items():
        editor.duplicate(repointed.native[old].entry, new, old)

    doubled = Template(editor.result())
    editor = Editor(doubled.document)
    for old in new_ids:
        doubled.native[old].set_policies(editor, retain=True)
    for old, new in adding.items():
        custom = doubled.native[new]
        custom.set_type(editor, CUSTOM)
        custom.set_policies(editor, retain=False)
        custom.add_properties(editor, {"ServiceToken": token, "AdoptFrom": {"Ref": old}})
    return editor.result()


def _token(template: Template, export: str | None) -> Json:
    """Unless an export is named, the token that the template's other services use."""
    tokens = (template.properties_of(name).get("ServiceToken") for name in template.custom)
    in_use = None if export else next(filter(None, tokens), None)
    return in_use or {"Fn::ImportValue": export or DEFAULT_EXPORT}


def _problems(
    template: Template, new_ids: Mapping[str, str], adding: Mapping[str, str]
) -> Iterator[Problem]:
    for old, new in new_ids.items():
        service = template.native[old]
        yield from template.unmovable(service)
        yield from _unsupported(template, service)
        if (adopter := template.adopters.get(old)) and adopter.name != new:
            yield template.problem(service, f"is already adopted by {adopter.name}, not {new}.")
    movable = [(template.native[old], new) for old, new in adding.items()]
    yield from template.unusable_ids([pair for pair in movable if not pair[0].loop])


def _unsupported(template: Template, service: Service) -> Iterator[Problem]:
    if _BLUE_GREEN in str(template.values.get("Transform")):
        yield template.problem(
            service,
            f"is deployed by the {_BLUE_GREEN} transform, which works on the native type only. "
            "Move to ECS's own blue/green deployments first.",
        )
    properties = json.dumps(template.properties_of(service.name), default=str)
    if found := _SECURE_REFERENCE.search(properties):
        yield template.problem(
            service,
            f"has a {found[1]} dynamic reference, which CloudFormation does not resolve for a "
            "custom resource. Pass the value another way.",
        )
