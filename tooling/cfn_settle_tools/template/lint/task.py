"""A one-off task that races its service, or that its task definition cannot run."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from cfnlint.template import Template

from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_task import EcsTask
from cfn_settle.ecs_task.outcome import Containers
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.lint import Finding
from cfn_settle_tools.template.lint.branches import Branch, search
from cfn_settle_tools.template.references import dependencies, references, shortest_path
from cfn_settle_tools.template.values import Deferred, same

_TASK_DEFINITION = "AWS::ECS::TaskDefinition"


def unordered(cfn: Template) -> list[Finding]:
    template = cfn.template
    services = [
        *pack.of_kind(template, EcsService),
        *pack.of_type(template, EcsService.native_type),
    ]
    return [
        finding
        for task in pack.of_kind(template, EcsTask)
        for service in services
        if _may_share_a_definition(template, task, service)
        for finding in search(cfn, [task], partial(_unordered, service))
    ]


def unfit_definition(cfn: Template) -> list[Finding]:
    return search(cfn, pack.of_kind(cfn.template, EcsTask), _unfit_definition)


def _may_share_a_definition(template: Json, *logical_ids: str) -> bool:
    """Trying each branch is slow, so it is kept for the pairs that refer to the same thing."""
    definitions = pack.of_type(template, _TASK_DEFINITION).keys()
    one, other = (
        definitions & references(template, template["Resources"][name]) for name in logical_ids
    )
    return bool(one & other) or not (one or other)


def _unordered(service: str, branch: Branch, task: str) -> Iterator[Finding]:
    def waits_for(logical_id: str) -> list[str]:
        return list(filter(branch.exists, dependencies(branch.template, logical_id, branch)))

    # While AdoptFrom is set, the native resource does the deploying.
    if not branch.exists(service) or "AdoptFrom" in branch.properties(service, "AdoptFrom"):
        return
    ours, theirs = (_definition(branch, name) for name in (task, service))
    if not (ours and same(ours, theirs)):
        return
    if not (shortest_path(service, task, waits_for) or shortest_path(task, service, waits_for)):
        yield branch.finding(
            task,
            "TaskDefinition",
            f"{service} runs the same task definition, and CloudFormation deploys the two at once. "
            f"For a migration, give {service} DependsOn: {task}. For a smoke test, give {task} "
            f"DependsOn: {service}.",
        )


def _definition(branch: Branch, logical_id: str) -> Any:
    """Its logical id, where Ref and Fn::GetAtt would differ. Otherwise the value."""
    value = branch.properties(logical_id, "TaskDefinition").get("TaskDefinition")
    name = branch.referent(value)
    return name if branch.definition(name).get("Type") == _TASK_DEFINITION else value


def _unfit_definition(branch: Branch, task: str) -> Iterator[Finding]:
    given = branch.properties(task, "TaskDefinition", "Container", "NetworkConfiguration")
    name = branch.referent(given.get("TaskDefinition"))
    if branch.definition(name).get("Type") != _TASK_DEFINITION:
        return
    defined = branch.properties(name, "NetworkMode", "ContainerDefinitions")
    if defined.get("NetworkMode") == "awsvpc" and "NetworkConfiguration" not in given:
        message = f"{name} has NetworkMode awsvpc, so {task} needs NetworkConfiguration."
        yield branch.finding(task, "NetworkConfiguration", message)
    containers, named = _containers(defined.get("ContainerDefinitions")), given.get("Container", "")
    if containers and _is_known(named):
        try:
            Containers.of(
                {"taskDefinitionArn": name, "containerDefinitions": containers}, named.strip()
            )
        except Failure as failure:
            yield branch.finding(task, "Container", str(failure))


def _containers(declared: Any) -> list[Json]:
    """As DescribeTaskDefinition would give them. Empty unless the template says all that counts."""
    if not (isinstance(declared, list) and all(isinstance(each, dict) for each in declared)):
        return []
    pairs = [(each.get("Name"), each.get("Essential", "true")) for each in declared]
    if not all(_is_known(value) for pair in pairs for value in pair):
        return []
    return [
        {
            "name": name,
            "essential": essential.lower() == "true",
            "restartPolicy": {"enabled": _restarts(each.get("RestartPolicy"))},
        }
        for each, (name, essential) in zip(declared, pairs, strict=True)
    ]


def _restarts(policy: Any) -> bool:
    return isinstance(policy, dict) and str(policy.get("Enabled")).lower() == "true"


def _is_known(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Deferred)
