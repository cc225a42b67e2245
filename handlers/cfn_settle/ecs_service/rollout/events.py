"""The service events that say why ECS starts no task. Any other event is no failure."""

from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stops
from cfn_settle.ecs_common.stops import Kind, Message, messages
from cfn_settle.ecs_service import state

_PERMISSIONS = "Check the permissions of the service's role on the load balancer."
_NAMED = "Correct what the event names."

# ECS also says this while an old task drains, so the event alone is not permanent.
NO_ROOM = Message(
    "unable to stop or start tasks during a deployment",
    Kind.CAPACITY,
    "Raise MaximumPercent, or lower MinimumHealthyPercent.",
)
# For a failure to place a task whose event is no longer among the latest hundred.
OMITTED = Message(
    "", Kind.CAPACITY, "Check the service's older events, and the cluster's capacity."
)

# fmt: off
EVENTS = (
    *messages(Kind.PERMANENT, {
        "TARGET GROUP IS NOT FOUND": "Check TargetGroupArn in LoadBalancers.",
        "configuration is above your limit": "Ask for less CPU or memory, or raise the quota.",
    }),
    *messages(Kind.TRANSIENT, {
        "ECS was unable to assume": stops.CHECK_ROLE,
        "can no longer maintain your service": stops.CHECK_ROLE,
        "failed to register targets": _PERMISSIONS,
        "failed to describe target health": _PERMISSIONS,
    }),
    NO_ROOM,
    *messages(Kind.CAPACITY, {
        "No Container Instances were found": stops.ADD_INSTANCES,
        "no container instance met all of its requirements": stops.ADD_CAPACITY,
        "provisioning capacity limit was exceeded": stops.ADD_CAPACITY,
        "Capacity is unavailable at this time": stops.ADD_ZONES,
        "reached the limit on the number of": stops.RAISE_QUOTA,
        "operations are being throttled": "Deploy fewer services at once.",
        "Reason: Internal error": "Check that every subnet's zone supports the task.",
        "Timed out waiting for Amazon ECS Agent": stops.CHECK_AGENT,
        "was unable to place a task": stops.ADD_CAPACITY,
        "failed to launch a task": _NAMED,
        "could not launch": _NAMED,
    }),
)
# fmt: on


def obstacle_in(event: Json) -> Message | None:
    return next((row for row in EVENTS if row.matches(event["message"])), None)


def obstacles(service: Json, since: float) -> list[tuple[Message, Json]]:
    """Each such event with its row, newest first."""
    return [(row, event) for event in state.events(service, since) if (row := obstacle_in(event))]
