"""The first deploy: each native service is retained, and a Custom::EcsService adopts from it."""

from collections.abc import Iterator, Mapping

from cfn_settle.core.properties import secret_references
from cfn_settle.core.request import Json
from cfn_settle_tools.migrate import hooks
from cfn_settle_tools.migrate.services import CUSTOM, Service, Template
from cfn_settle_tools.template.document import CannotEdit, Document, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.moves import BLUE_GREEN_TRANSFORM

DEFAULT_EXPORT = "cfn-settle-EcsService"


def adopt(template: Template, new_ids: Mapping[str, str], export: str | None = None) -> Document:
    """`new_ids` maps each native service's logical id to that of its Custom::EcsService."""
    adding = {old: new for old, new in new_ids.items() if old not in template.adopters}
    CannotEdit.if_any(_problems(template, new_ids, adding))
    token = _token(template, export)

    repointed = template.repointed(new_ids)
    editor = Editor(repointed.document)
    for old, new in adding.items():
        editor.duplicate(repointed.native[old].entry, new, old)

    doubled = Template(editor.result())
    CannotEdit.if_any(
        template.problem(template.native[old], "ends in blank lines that a |+ scalar keeps. Use |.")
        for old, new in adding.items()
        if not doubled.native[old].given == doubled.native[new].given == repointed.native[old].given
    )
    editor = Editor(doubled.document)
    for old, new in new_ids.items():
        # With Retain, a rollback would leave running the service of a native resource that it made.
        doubled.native[old].set_policies(editor, "RetainExceptOnCreate")
        custom = doubled.native[new] if old in adding else doubled.custom[new]
        added = {"ServiceToken": token, "AdoptFrom": {"Ref": old}} if old in adding else {}
        custom.set_properties(editor, added | {"MovedFrom": old})
        hooks.convert(editor, doubled.document, custom)
        if old in adding:
            custom.set_type(editor, CUSTOM)
            custom.set_policies(editor)
    return editor.result()


def _token(template: Template, export: str | None) -> Json:
    """Unless an export is named, the token that the template's other services use."""
    tokens = (service.given.get("ServiceToken") for service in template.custom.values())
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
    if BLUE_GREEN_TRANSFORM in str(template.values.get("Transform")):
        yield template.problem(
            service,
            f"is deployed by the {BLUE_GREEN_TRANSFORM} transform, which works on the native "
            "type only. Move to ECS's own blue/green deployments first.",
        )
    for problem in secret_references(service.given):
        name = problem.path[0]
        yield template.problem(service, f"cannot be moved: {name} {problem.text}")
