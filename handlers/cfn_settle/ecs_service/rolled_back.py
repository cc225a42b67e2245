from cfn_settle.core.request import Json
from cfn_settle.ecs_service import deployments, settings

HOW_TO_DEPLOY = deployments.HOW_TO_DEPLOY
drifted = deployments.undeployed


def cause(declared: Json, service: Json, records: list[Json]) -> str | None:
    given = drifted(settings.of(declared), service, settings.named(declared, "IgnoreDrift"))
    return deployments.why_undeployed(given, records)
