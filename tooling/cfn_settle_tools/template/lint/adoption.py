"""An AdoptFrom after which the second deploy would delete or change the service."""

from collections.abc import Iterator

from cfnlint.template import Template

from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import moves, pack
from cfn_settle_tools.template.lint import Finding
from cfn_settle_tools.template.lint.branches import Branch, search
from cfn_settle_tools.template.pack import RETAINING
from cfn_settle_tools.template.references import references


def find(cfn: Template) -> list[Finding]:
    return search(cfn, pack.of_kind(cfn.template, EcsService), _mistakes)


def _mistakes(branch: Branch, service: str) -> Iterator[Finding]:
    source = branch.properties(service, "AdoptFrom").get("AdoptFrom")
    if not source:
        return
    written = branch.written(service).get("AdoptFrom")
    native = next(iter(references(branch.template, written, branch)), "")
    resource = branch.definition(native)
    if resource.get("Type") != EcsService.native_type or source != branch.resource(native, ""):
        message = f"AdoptFrom must be the Ref of an {EcsService.native_type} in this template."
        yield branch.finding(service, "AdoptFrom", message)
        return
    if branch.value(resource.get("DeletionPolicy")) not in RETAINING:
        message = (
            f"{native} needs DeletionPolicy: RetainExceptOnCreate, or removing it will delete the "
            "service."
        )
        yield branch.finding(service, "AdoptFrom", message)
    ours = branch.properties(service)
    if ours.get("MovedFrom", native) != native:
        message = f"MovedFrom must be {native}, the logical id in AdoptFrom, as plain text."
        yield branch.finding(service, "MovedFrom", message)
    for name in moves.differences(branch.properties(native), ours):
        message = f"{name} must be the same in {service} and {native} while AdoptFrom is set."
        yield branch.finding(service, name, message)
