"""The first deploy: each native service is retained, and a Custom::EcsService adopts from it."""

from collections.abc import Mapping

from cfn_settle.core.properties import secret_references
from cfn_settle_tools.migrate import advice, hooks, per_stack
from cfn_settle_tools.migrate.refusals import check_movable, check_new_ids
from cfn_settle_tools.migrate.services import CUSTOM, Service, Template
from cfn_settle_tools.migrate.steps import Options, Result
from cfn_settle_tools.template.moves import BLUE_GREEN_TRANSFORM, SUFFIX


def adopt(template: Template, options: Options) -> Result:
    new_ids = {}
    for old, service in template.native.items():
        adopter = template.adopters.get(old)
        new = options.renames.get(old, adopter.name if adopter else f"{old}{SUFFIX}")
        if options.picks(old, new):
            _check(service)
            if adopter and adopter.name != new:
                service.refuse(f"is already adopted by {adopter.name}, not {new}.")
            new_ids[old] = new
    adopted = _link(_duplicate(template, new_ids), new_ids, _token(template, options.export))
    if options.per_stack:
        adopted = per_stack.conditioned(adopted, new_ids)
    notes = []
    for old, new in new_ids.items():
        notes += [f"{old} is retained, and {new} adopts its service and its references."]
        notes += [f"{new}: {note}" for note in advice.on_service(template.values, old)]
    notes += advice.on_template(template.values)
    last = advice.FINISH_EACH_STACK if options.per_stack else advice.FINISH_ALL_STACKS
    return Result(adopted.document, notes, (*advice.AFTER_ADOPT, last))


def _check(service: Service) -> None:
    check_movable(service)
    if BLUE_GREEN_TRANSFORM in str(service.template.values.get("Transform")):
        service.refuse(
            f"is deployed by the {BLUE_GREEN_TRANSFORM} transform, which works on the native "
            "type only. Move to ECS's own blue/green deployments first."
        )
    for problem in secret_references(service.given):
        service.refuse(f"cannot be moved: {problem.path[0]} {problem.text}")


def _duplicate(template: Template, new_ids: Mapping[str, str]) -> Template:
    """Point the references at the new ids, and copy each service that has no adopter yet."""
    adding = [(template.native[o], new) for o, new in new_ids.items() if o not in template.adopters]
    check_new_ids(template, (pair for pair in adding if not pair[0].loop))
    repointed = template.repointed(new_ids)
    for service, new in adding:
        repointed.editor.duplicate(repointed.native[service.name].entry, new, service.name)
    doubled = repointed.edited()
    for service, new in adding:
        copies = (doubled.native[name].given for name in (service.name, new))
        if any(given != repointed.native[service.name].given for given in copies):
            service.refuse("ends in blank lines that a |+ scalar keeps. Use |.")
    template.stop_if_refused()
    return doubled


def _link(template: Template, new_ids: Mapping[str, str], token: object) -> Template:
    for old, new in new_ids.items():
        # With Retain, a rollback would leave running the service of a native resource that it made.
        template.native[old].set_policies("RetainExceptOnCreate")
        if custom := template.native.get(new):
            custom.set_properties(ServiceToken=token, AdoptFrom={"Ref": old}, MovedFrom=old)
            custom.set_type(CUSTOM)
            custom.set_policies()
        else:
            custom = template.custom[new]
            custom.set_properties(MovedFrom=old)
        hooks.convert(custom)
    return template.edited()


def _token(template: Template, export: str | None) -> object:
    """Unless an export is named, the token that the template's other services use."""
    tokens = (service.given.get("ServiceToken") for service in template.custom.values())
    in_use = None if export else next(filter(None, tokens), None)
    return in_use or {"Fn::ImportValue": export or "cfn-settle-EcsService"}
