"""Mistakes that AWS would fail and the local AWS would not.

The local AWS supplies whatever a handler names. So it cannot show a deadlock, a missing listener,
or a mistake in a resource that the demo leaves out.
"""

from collections.abc import Iterator, Mapping

from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint import runner
from cfn_settle_tools.template.lint.deadlock import attachers_in
from cfn_settle_tools.template.references import references
from cfn_settle_tools.template.versions import Before

# The handlers judge their own properties, and a parameter without a value gets a placeholder.
_LEFT_TO_THE_DEMO = {"E9501", "E2900"}


def check_errors(
    filename: str, template: Json, values: Mapping[str, str], region: str
) -> Iterator[str]:
    """The errors that `cfn-settle check` finds."""
    for match in runner.errors_in(filename, template, values, region):
        if match.rule.id not in _LEFT_TO_THE_DEMO:
            yield f"{filename}:{match.linenumber}: {match.rule.id} {match.message}"


def unattached_target_groups(stack: Before) -> Iterator[str]:
    """A target group that this stack makes must be attached by this stack too."""
    template = stack.template
    for group, candidates in attachers_in(template).items():
        if any(stack.exists(name) for name in candidates):
            continue
        for name in pack.of_kind(template, EcsService):
            balancers = section(stack.version.resource(name), "Properties").get("LoadBalancers")
            if stack.exists(name) is True and group in references(template, balancers, stack):
                yield f"{name} needs a listener or rule that forwards to {group}. Add one."
