"""Whether a service differs from its template because ECS rolled the template's revision back."""

from collections.abc import Sequence

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import drift, settings
from cfn_settle.ecs_service.lookups import Deployment

HOW_TO_DEPLOY = "To deploy it again, change ForceNewDeployment's nonce, or any other setting."


def drifted(given: Json, service: Json, ignored: set[str]) -> set[str]:
    """The drifted settings whose repair would start a deployment."""
    return (settings.DEPLOYING | {"launchType"}) & {*drift.drifted(given, service, ignored)}


def cause(declared: Json, service: Json, deployments: Sequence[Deployment]) -> str | None:
    """A sentence, if the service does not run the declared properties and ECS may be why."""
    given = settings.of(declared)
    keys = drifted(given, service, settings.named(declared, "IgnoreDrift"))
    if not keys:
        return None
    known = [each for each in deployments if each.revision]
    if not known:
        return "ECS no longer says whether it rolled back the template's revision."
    wanted = {key: given[key] for key in keys}
    latest = next((each for each in known if drift.revision_has(each.revision, wanted)), None)
    if latest is None or not latest.status.startswith("ROLLBACK"):
        return None
    reason = f" ({latest.reason.rstrip('. ')})" if latest.reason else ""
    return f"ECS rolled back the template's revision{reason}, and it stays rolled back."
