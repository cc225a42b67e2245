"""Loads the user's templates, and refuses mistakes that AWS would fail and the local AWS would not.

The local AWS supplies whatever a handler names. So it cannot show a deadlock, a missing listener,
or a mistake in a resource that the demo leaves out.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.demo import parameters
from cfn_settle_tools.demo.deployer import StepFailed
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.template import loading, pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint import runner
from cfn_settle_tools.template.lint.deadlock import attachers_in
from cfn_settle_tools.template.references import references
from cfn_settle_tools.template.versions import Before

# The handlers judge their own properties, and a parameter without a value gets a placeholder.
_LEFT_TO_THE_DEMO = {"E9501", "E2900"}


class UserTemplate(NamedTuple):
    """`given` holds the values from the command line that it has parameters for."""

    file: str
    body: Json
    given: dict[str, str]

    def has(self, *types: str) -> bool:
        """Goes by the text, so that it also looks inside Fn::ForEach."""
        return any(kind in str(self.body["Resources"]) for kind in types)


def load(file: str, values: dict[str, str]) -> UserTemplate:
    body = loading.load(file)
    declared = body.get("Parameters") or {}
    if not isinstance(declared, dict) or not all(isinstance(p, dict) for p in declared.values()):
        raise StepFailed(f"{file} has a malformed Parameters section. Run `cfn-settle check`.")
    return UserTemplate(file, body, {name: values[name] for name in values if name in declared})


def require_declared(values: dict[str, str], templates: list[UserTemplate]) -> None:
    if unknown := [name for name in values if not any(name in each.given for each in templates)]:
        files = " or ".join(dict.fromkeys(each.file for each in templates))
        raise StepFailed(f"There is no parameter {', '.join(unknown)} in {files}.")


def check(templates: list[UserTemplate], region: str) -> None:
    for file, body, given in templates:
        if errors := [
            f"{file}:{match.linenumber}: {match.rule.id} {match.message}"
            for match in runner.errors_in(file, body, parameters.defaults(body) | given, region)
            if match.rule.id not in _LEFT_TO_THE_DEMO
        ]:
            raise StepFailed("`cfn-settle check` finds errors, so nothing was deployed.", *errors)
    if not any(each.has(*TYPES) for each in templates):
        last = templates[-1]
        hint = " Run `cfn-settle migrate` first." if last.has("AWS::ECS::Service") else ""
        raise StepFailed(f"{last.file} has no resource of these types: {', '.join(TYPES)}.{hint}")


def unattached_target_groups(stack: Before) -> Iterator[str]:
    """A target group that this stack makes must be attached by this stack too."""
    template = stack.template
    for group, candidates in attachers_in(template).items():
        if any(map(stack.exists, candidates)):
            continue
        for name in pack.of_kind(template, EcsService):
            balancers = section(stack.definition(name), "Properties").get("LoadBalancers")
            if stack.exists(name) is True and group in references(template, balancers, stack):
                yield f"{name} needs a listener or rule that forwards to {group}. Add one."
