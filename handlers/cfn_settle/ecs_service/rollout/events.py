"""The service events that say why ECS starts no task. Any other event is no failure."""

from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stops
from cfn_settle.ecs_common.stops import Kind, Message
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
    Message("TARGET GROUP IS NOT FOUND", Kind.PERMANENT, "Check TargetGroupArn in LoadBalancers."),
    Message("configuration is above your limit", Kind.PERMANENT,
            "Ask for less CPU or memory, or raise the quota."),

    Message("ECS was unable to assume", Kind.TRANSIENT, stops.CHECK_ROLE),
    Message("can no longer maintain your service", Kind.TRANSIENT, stops.CHECK_ROLE),
    Message("failed to register targets", Kind.TRANSIENT, _PERMISSIONS),
    Message("failed to describe target health", Kind.TRANSIENT, _PERMISSIONS),

    NO_ROOM,
    Message("No Container Instances were found", Kind.CAPACITY, stops.ADD_INSTANCES),
    Message("no container instance met all of its requirements", Kind.CAPACITY, stops.ADD_CAPACITY),
    Message("provisioning capacity limit was exceeded", Kind.CAPACITY, stops.ADD_CAPACITY),
    Message("Capacity is unavailable at this time", Kind.CAPACITY, stops.ADD_ZONES),
    Message("reached the limit on the number of", Kind.CAPACITY, stops.RAISE_QUOTA),
    Message("operations are being throttled", Kind.CAPACITY, "Deploy fewer services at once."),
    Message("Reason: Internal error", Kind.CAPACITY,
            "Check that every subnet's zone supports the task."),
    Message("Timed out waiting for Amazon ECS Agent", Kind.CAPACITY, stops.CHECK_AGENT),
    Message("was unable to place a task", Kind.CAPACITY, stops.ADD_CAPACITY),
    Message("failed to launch a task", Kind.CAPACITY, _NAMED),
    Message("could not launch", Kind.CAPACITY, _NAMED),
)
# fmt: on


def obstacle_in(event: Json) -> Message | None:
    return next((row for row in EVENTS if row.matches(event["message"])), None)


def obstacles(service: Json, since: float) -> list[tuple[Message, Json]]:
    """Each such event with its row, newest first."""
    return [(row, event) for event in state.events(service, since) if (row := obstacle_in(event))]
