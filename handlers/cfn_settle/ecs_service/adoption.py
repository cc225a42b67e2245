"""Taking over a running service, changing only its tags."""

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure
from cfn_settle.core.ownership import Owner, stack_name
from cfn_settle.core.request import Json
from cfn_settle.core.rules import LIKELY_TYPO
from cfn_settle.ecs_common.tags import LIMIT
from cfn_settle.ecs_service import drift, settings, tags
from cfn_settle.ecs_service.properties import SHORT_ARN
from cfn_settle.ecs_service.rollout import applied
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.service import Service


def adopt(service: Service, new: Json, *, beside_native: bool) -> Applied:
    """`beside_native` says that an AWS::ECS::Service of this stack manages the service too."""
    run = service.run
    live = run.insist(service.active, LIKELY_TYPO)
    manager = _manager(service, live, beside_native=beside_native) if live else None
    why = refusal(new, service.arn, live, manager, beside_native=beside_native)
    if why or not live:
        raise Failure(why or "")
    owner = Owner.of(run.request).renewing(service.owner(live))
    wanted = tags.wanted(new, run.stack_tags(), owner)
    wanted = tags.only_ours(wanted) if beside_native else wanted
    service.retag(tags.listed(wanted), [])
    run.claim_id(service.arn)
    return applied.of(live, {}, wanted, clock.now(), follow=False)


def refusal(
    new: Json, arn: str, live: Json | None, manager: str | None, *, beside_native: bool
) -> str | None:
    """Why the service cannot be adopted. `manager` is a stack that must let go of it first."""
    cluster, name = arn.split("/")[-2:]
    if live is None and beside_native:
        return f"AdoptFrom names {arn}, which is not an ACTIVE service. Use Ref of the native one."
    if live is None:
        return (
            f"AdoptExisting is set, but cluster {cluster} has no ACTIVE service {name}. "
            "Check Cluster and ServiceName, or remove AdoptExisting."
        )
    if live["serviceArn"].count("/") < 2:
        return f"{name} {SHORT_ARN}"
    if manager:
        return (
            f"Stack {stack_name(manager)} still manages {name}, and its cleanup would delete it. "
            "Give the resource there DeletionPolicy: Retain and deploy, remove it and deploy, "
            "then adopt with AdoptExisting."
        )
    given = {key: value for key, value in settings.of(new).items() if key != "desiredCount"}
    if count := tags.leave_no_room({*tags.read(live), *tags.read(given)}):
        return f"{name} would have {count} tags besides cfn-settle's. {LIMIT}"
    if not beside_native and (different := drift.describe(given, live)):
        return (
            f"On {name}, {'; '.join(map(str, different))}. Adoption changes only tags, so correct "
            "the template to match the service as it runs."
        )
    return None


def _manager(service: Service, live: Json, *, beside_native: bool) -> str | None:
    run, owner = service.run, Owner.read(tags.read(live))
    if owner and not owner.sent(run.request) and owner.still_holds(service.arn, run.stack):
        return owner.stack_id
    manager = run.stack.manager_of(service.arn)
    return None if beside_native and manager == run.request.stack_id else manager
