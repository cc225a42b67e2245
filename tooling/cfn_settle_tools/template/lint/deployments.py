"""A service whose deployments cannot finish."""

from collections.abc import Iterator

from cfnlint.helpers import ensure_list
from cfnlint.template import Template

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_service import EcsService, feasibility, settings
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint.branches import Branch, Finding, Rule
from cfn_settle_tools.template.moves import BLUE_GREEN_TRANSFORM
from cfn_settle_tools.template.references import references

_CONFIGURATION = "DeploymentConfiguration"
_READ = (_CONFIGURATION, "DeploymentController", "SchedulingStrategy", "AdoptFrom")
# At this count one percent is one task, so no room here is no room at any count.
_ANY_COUNT = 100


class BakeTime(Rule):
    id = "E9509"
    shortdesc = "A deployment can finish within ServiceTimeout"
    description = "The traffic steps that WaitFor waits for fit in the timeout"
    kind = EcsService
    judge = staticmethod(feasibility.too_slow)

    def in_branch(self, branch: Branch, service: str) -> Iterator[Finding]:
        if properties := _parsed(branch, service, "WaitFor", "ServiceTimeout"):
            given = properties.get("ServiceTimeout")
            timeout = given if isinstance(given, int) else MAX_SERVICE_TIMEOUT
            if why := self.judge(properties["WaitFor"], settings.of(properties), timeout):
                yield branch.finding(service, _CONFIGURATION, why)


class LongBake(BakeTime):
    id = "W9509"
    shortdesc = "A deployment's bake ends within ServiceTimeout"
    description = "Otherwise each update waits until the timeout before it succeeds"
    judge = staticmethod(feasibility.long_bake)


class Percentages(Rule):
    id = "E9510"
    shortdesc = "A rolling deployment has room"
    description = "MinimumHealthyPercent and MaximumPercent let ECS stop or start a task"
    kind = EcsService

    def in_branch(self, branch: Branch, service: str) -> Iterator[Finding]:
        properties = _parsed(branch, service, "DesiredCount")
        given = settings.of(properties)
        count = properties.get("DesiredCount", 1)
        why = feasibility.no_room(given, count) if isinstance(count, int) and count else None
        if why and not _is_autoscaled(branch.template, service):
            yield branch.finding(service, _CONFIGURATION, why)
        elif feasibility.no_room(given, _ANY_COUNT):
            message = (
                "With these percentages ECS can neither stop a task nor start one, at any count. "
                "Raise MaximumPercent above 100, or lower MinimumHealthyPercent below 100."
            )
            yield branch.finding(service, _CONFIGURATION, message)


class CodeDeployTransform(Rule):
    id = "E9511"
    shortdesc = "Custom::EcsService is not under the AWS::CodeDeployBlueGreen transform"
    description = "The transform deploys only a native service"

    def find(self, cfn: Template) -> Iterator[Finding]:
        template = cfn.template
        if BLUE_GREEN_TRANSFORM not in ensure_list(template.get("Transform")):
            return
        targets = [
            str(section(application, "Target").get("LogicalID"))
            for hook in section(template, "Hooks").values()
            for application in ensure_list(section(hook, "Properties").get("Applications"))
        ]
        native = pack.of_type(template, EcsService.native_type).keys() & targets
        for service in pack.of_kind(template, EcsService):
            if not native or service in targets or pack.adopted_from(template, service) in native:
                yield (
                    ("Resources", service, "Type"),
                    f"The {BLUE_GREEN_TRANSFORM} transform deploys only an "
                    f"{EcsService.native_type}. Keep the native type, or remove the transform and "
                    f"its hook and use Strategy: BLUE_GREEN in {_CONFIGURATION}.",
                )


def _parsed(branch: Branch, service: str, *more: str) -> Json:
    """Empty if one of the properties is invalid, or while a native resource does the deploying."""
    written = branch.written(service)
    given = branch.value({name: written.get(name) for name in (*_READ, *more)})
    parsed, problems = pack.schema_of(EcsService).inspect(given)
    invalid = any(problem.path[0] in given for problem in problems)
    return {} if invalid or "AdoptFrom" in parsed else parsed


def _is_autoscaled(template: Json, service: str) -> bool:
    targets = pack.of_type(template, "AWS::ApplicationAutoScaling::ScalableTarget")
    return service in references(template, list(targets.values()))
