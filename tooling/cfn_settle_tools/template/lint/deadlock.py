"""A service whose target group is attached only by resources that wait for the service.

CloudFormation sees no cycle, because the service does not refer to the listener. ECS refuses
the target group until the handler's retries run out.
"""

from collections.abc import Iterator
from functools import partial

from cfnlint.helpers import ensure_list
from cfnlint.template import Template

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint.branches import Branch, Finding, Rule, search
from cfn_settle_tools.template.references import references, shortest_path
from cfn_settle_tools.template.replacement import NESTED_STACKS

_TARGET_GROUP = "AWS::ElasticLoadBalancingV2::TargetGroup"
_LISTENERS = ("AWS::ElasticLoadBalancingV2::Listener", "AWS::ElasticLoadBalancingV2::ListenerRule")

# For each target group, the resources that may attach it to a load balancer.
Attachers = dict[str, list[str]]


class Deadlock(Rule):
    id = "E9506"
    shortdesc = "A service's target group can be attached before the service exists"
    description = "At least one of its listeners and rules does not wait for the service"

    def find(self, cfn: Template) -> list[Finding]:
        services = pack.of_kind(cfn.template, EcsService)
        return search(cfn, services, partial(_deadlocks, attachers_in(cfn.template)))


def _deadlocks(attachers: Attachers, branch: Branch, service: str) -> Iterator[Finding]:
    def waits_for(logical_id: str) -> list[str]:
        # Another service waits for its own listener, if it has just one.
        groups = _target_groups(attachers, branch, logical_id).values()
        return branch.waits_for(logical_id) + [only for only, *others in groups if not others]

    for group, names in _target_groups(attachers, branch, service).items():
        paths = [shortest_path(name, service, waits_for) for name in names]
        if all(paths) and any(branch.definition(name)["Type"] in _LISTENERS for name in names):
            first, second, *_ = paths[0]
            explicit = second in ensure_list(branch.definition(first).get("DependsOn"))
            yield (
                ("Resources", first, "DependsOn") if explicit else ("Resources", first),
                f"{service} cannot be created until a listener or rule forwards to {group}, and "
                f"each one that does waits for {service}: "
                f"{'; '.join(' -> '.join(path) for path in paths)}. Remove that dependency.",
            )


def _target_groups(attachers: Attachers, branch: Branch, logical_id: str) -> Attachers:
    """Those of a service that something in the template attaches."""
    if pack.kind_of(branch.definition(logical_id)) is not EcsService:
        return {}
    balancers = ensure_list(branch.setting(logical_id, "LoadBalancers"))
    arns = (section(balancer).get("TargetGroupArn") for balancer in balancers)
    groups = {
        group: [
            name
            for name in attachers.get(group, ())
            if branch.exists(name)
            and group in references(branch.template, branch.definition(name), branch)
        ]
        for group in map(branch.referent, arns)
    }
    return {group: names for group, names in groups.items() if names}


def attachers_in(template: Json) -> Attachers:
    attachers: Attachers = {group: [] for group in pack.of_type(template, _TARGET_GROUP)}
    for logical_id, resource in pack.all_resources(template).items():
        if _may_attach(resource):
            for group in attachers.keys() & references(template, resource):
                attachers[group].append(logical_id)
    return attachers


def _may_attach(resource: Json) -> bool:
    type_name = str(resource.get("Type"))
    if pack.is_custom(type_name):
        return not pack.kind_of(resource)
    return type_name in (*_LISTENERS, *NESTED_STACKS) or type_name.endswith("::MODULE")
