"""An AdoptFrom after which the second deploy would delete or change the service."""

from collections.abc import Iterator

from cfnlint.template import Template

from cfn_settle.core.properties import COMMON
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template import pack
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
        message = f"{native} needs DeletionPolicy: Retain, or removing it will delete the service."
        yield branch.finding(service, "AdoptFrom", message)
    ours, theirs = branch.properties(service), branch.properties(native)
    for name in ours | theirs:
        if name not in EXTRAS and name not in COMMON and ours.get(name) != theirs.get(name):
            message = f"{name} must be the same in {service} and {native} while AdoptFrom is set."
            yield branch.finding(service, name, message)
