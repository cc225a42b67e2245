"""A service whose deployments cannot finish."""

from collections.abc import Callable, Iterator
from functools import partial

from cfnlint.helpers import ensure_list
from cfnlint.template import Template

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_service import EcsService, feasibility, settings
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint import Finding
from cfn_settle_tools.template.lint.branches import Branch, search
from cfn_settle_tools.template.moves import BLUE_GREEN_TRANSFORM
from cfn_settle_tools.template.references import references

_CONFIGURATION = "DeploymentConfiguration"
_READ = (_CONFIGURATION, "DeploymentController", "SchedulingStrategy", "AdoptFrom")
# At this count one percent is one task, so no room here is no room at any count.
_ANY_COUNT = 100


def too_slow(cfn: Template) -> list[Finding]:
    services = pack.of_kind(cfn.template, EcsService)
    return search(cfn, services, partial(_timed, feasibility.too_slow))


def long_bake(cfn: Template) -> list[Finding]:
    services = pack.of_kind(cfn.template, EcsService)
    return search(cfn, services, partial(_timed, feasibility.long_bake))


def no_room(cfn: Template) -> list[Finding]:
    targets = pack.of_type(cfn.template, "AWS::ApplicationAutoScaling::ScalableTarget")
    scaled = set(references(cfn.template, list(targets.values())))
    return search(cfn, pack.of_kind(cfn.template, EcsService), partial(_no_room, scaled))


def under_code_deploy_transform(cfn: Template) -> Iterator[Finding]:
    if BLUE_GREEN_TRANSFORM not in ensure_list(cfn.template.get("Transform")):
        return
    targets = [
        section(application, "Target").get("LogicalID")
        for hook in section(cfn.template, "Hooks").values()
        for application in ensure_list(section(hook, "Properties").get("Applications"))
    ]
    native = [
        name for name in pack.of_type(cfn.template, EcsService.native_type) if name in targets
    ]
    for service in pack.of_kind(cfn.template, EcsService):
        if not native or service in targets or pack.adopted_from(cfn.template, service) in native:
            yield Finding(
                ("Resources", service, "Type"),
                f"The {BLUE_GREEN_TRANSFORM} transform deploys only an {EcsService.native_type}. "
                "Keep the native type, or remove the transform and its hook and use Strategy: "
                f"BLUE_GREEN in {_CONFIGURATION}.",
            )


def _timed(
    judge: Callable[[object, Json, float], str | None], branch: Branch, service: str
) -> Iterator[Finding]:
    if properties := _parsed(branch, service, "WaitFor", "ServiceTimeout"):
        given = properties.get("ServiceTimeout")
        timeout = given if isinstance(given, int) else MAX_SERVICE_TIMEOUT
        if why := judge(properties["WaitFor"], settings.of(properties), timeout):
            yield branch.finding(service, _CONFIGURATION, why)


def _no_room(scaled: set[str], branch: Branch, service: str) -> Iterator[Finding]:
    properties = _parsed(branch, service, "DesiredCount")
    given, count = settings.of(properties), properties.get("DesiredCount", 1)
    why = None
    if isinstance(count, int) and count and service not in scaled:
        why = feasibility.no_room(given, count)
    elif feasibility.no_room(given, _ANY_COUNT):
        why = (
            "With these percentages ECS can neither stop a task nor start one, at any count. "
            "Raise MaximumPercent above 100, or lower MinimumHealthyPercent below 100."
        )
    if why:
        yield branch.finding(service, _CONFIGURATION, why)


def _parsed(branch: Branch, service: str, *more: str) -> Json:
    """Empty if one of the properties is invalid, or while a native resource does the deploying."""
    given = branch.properties(service, *_READ, *more)
    parsed, problems = pack.schema_of(EcsService).inspect(given)
    invalid = any(problem.path[0] in given for problem in problems)
    return {} if invalid or "AdoptFrom" in parsed else parsed
