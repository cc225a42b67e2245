"""An AdoptFrom after which the second deploy would delete or change the service."""

from collections.abc import Iterator

from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import moves, pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint.branches import Branch, Finding, Rule
from cfn_settle_tools.template.references import references


class AdoptFrom(Rule):
    id = "E9512"
    shortdesc = "AdoptFrom names a retained native service with the same properties"
    description = "Removing the native resource will neither delete nor change the service"
    kind = EcsService

    def in_branch(self, branch: Branch, service: str) -> Iterator[Finding]:
        if not (source := branch.setting(service, "AdoptFrom")):
            return
        written = branch.written(service)["AdoptFrom"]
        native = next(iter(references(branch.template, written, branch)), "")
        resource = branch.definition(native)
        if resource.get("Type") != EcsService.native_type or source != branch.resource(native, ""):
            message = f"AdoptFrom must be the Ref of an {EcsService.native_type} in this template."
            yield branch.finding(service, "AdoptFrom", message)
            return
        if branch.value(resource.get("DeletionPolicy")) not in pack.RETAINING:
            message = (
                f"{native} needs DeletionPolicy: RetainExceptOnCreate, or removing it will delete "
                "the service."
            )
            yield branch.finding(service, "AdoptFrom", message)
        ours, theirs = (section(branch.value(branch.written(name))) for name in (service, native))
        if ours.get("MovedFrom", native) != native:
            message = f"MovedFrom must be {native}, the logical id in AdoptFrom, as plain text."
            yield branch.finding(service, "MovedFrom", message)
        for name in moves.differences(theirs, ours):
            message = f"{name} must be the same in {service} and {native} while AdoptFrom is set."
            yield branch.finding(service, name, message)
