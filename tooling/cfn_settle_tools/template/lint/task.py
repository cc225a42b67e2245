"""A one-off task that races its service, or that its task definition cannot run."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from cfnlint.helpers import ensure_list
from cfnlint.template import Template

from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_task import EcsTask
from cfn_settle.ecs_task.outcome import Containers
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint.branches import Branch, Finding, Rule, search
from cfn_settle_tools.template.references import shortest_path
from cfn_settle_tools.template.values import Deferred

_TASK_DEFINITION = "AWS::ECS::TaskDefinition"


class TaskDefinitionFits(Rule):
    id = "E9513"
    shortdesc = "A Custom::EcsTask fits its task definition"
    description = "Container picks one essential container, and awsvpc has NetworkConfiguration"
    kind = EcsTask

    def in_branch(self, branch: Branch, task: str) -> Iterator[Finding]:
        name = branch.referent(branch.setting(task, "TaskDefinition"), _TASK_DEFINITION)
        has_network = branch.setting(task, "NetworkConfiguration") is not None
        if branch.setting(name, "NetworkMode") == "awsvpc" and not has_network:
            message = f"{name} has NetworkMode awsvpc, so {task} needs NetworkConfiguration."
            yield branch.finding(task, "NetworkConfiguration", message)
        containers = known_containers(branch.setting(name, "ContainerDefinitions"))
        named = branch.setting(task, "Container") or ""
        if not (containers and _is_known(named)):
            return
        try:
            definition = {"taskDefinitionArn": name, "containerDefinitions": containers}
            Containers.of(definition, named.strip())
        except Failure as failure:
            yield branch.finding(task, "Container", str(failure))


def known_containers(declared: Any) -> list[Json]:
    """As DescribeTaskDefinition would give them. Empty unless the template says all that counts."""
    containers = []
    for each in map(section, ensure_list(declared)):
        name, essential = each.get("Name"), each.get("Essential", "true")
        if not (_is_known(name) and _is_known(essential)):
            return []
        policy = {"enabled": str(section(each, "RestartPolicy").get("Enabled")).lower() == "true"}
        is_essential = essential.lower() == "true"
        containers.append({"name": name, "essential": is_essential, "restartPolicy": policy})
    return containers


def _is_known(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Deferred)


class TaskOrder(Rule):
    id = "W9514"
    shortdesc = "A Custom::EcsTask and a service of the same task definition have an order"
    description = "One of the two depends on the other, so that they are not deployed at once"

    def find(self, cfn: Template) -> list[Finding]:
        native = pack.of_type(cfn.template, EcsService.native_type)
        services = [*pack.of_kind(cfn.template, EcsService), *native]
        return search(cfn, services, partial(_unordered, pack.of_kind(cfn.template, EcsTask)))


def _unordered(tasks: list[str], branch: Branch, service: str) -> Iterator[Finding]:
    def definition_of(logical_id: str) -> Any:
        """Its logical id, where Ref and Fn::GetAtt would differ. Otherwise the value."""
        value = branch.setting(logical_id, "TaskDefinition")
        return branch.referent(value, _TASK_DEFINITION) or value

    # While AdoptFrom is set, the native resource does the deploying.
    if not (shared := definition_of(service)) or branch.setting(service, "AdoptFrom"):
        return
    for task in tasks:
        if definition_of(task) != shared or not branch.exists(task):
            continue
        needs = branch.waits_for
        if not (shortest_path(service, task, needs) or shortest_path(task, service, needs)):
            message = (
                f"{service} runs the same task definition, and CloudFormation deploys the two at "
                f"once. For a migration, give {service} DependsOn: {task}. For a smoke test, give "
                f"{task} DependsOn: {service}."
            )
            yield branch.finding(task, "TaskDefinition", message)
