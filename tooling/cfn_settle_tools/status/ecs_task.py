"""The tasks of Custom::EcsTask that have not stopped."""

import shlex
from collections.abc import Collection, Iterator
from itertools import groupby

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in, stack_name
from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.ecs_common import tags
from cfn_settle.ecs_task import EcsTask, tasks
from cfn_settle_tools.account.inventory import Deployed
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stacks, in_progress
from cfn_settle_tools.status.result import LEFT_RUNNING, Health, Leftover, State


def health(reader: Reader, resource: Deployed, started_by: str) -> Health:
    given = resource.properties or {}
    if "Cluster" not in given:
        return Health(State.UNKNOWN, details=("The stack hides its Cluster.",))
    place = tasks.Place(name_in(given["Cluster"]))
    try:
        running = [_state(task) for task in tasks.find(reader.read, place, started_by)]
    except AwsError as error:
        if not error.denied:
            raise
        return Health(State.UNKNOWN, details=(f"Not checked: {error.cause}",))
    return Health(State.ROLLING_OUT if running else State.IN_SYNC, details=tuple(running))


def left_running(
    reader: Reader, stacks: Stacks, names: Collection[str], options: list[str]
) -> Iterator[Leftover]:
    """Those that no request waits for: of the stacks named, or else of the whole region.

    They are found by their tags, as a rollback may have removed the resource from its stack.
    """
    for task in _tagged(reader):
        owner = Owner.read(tags.read(task))
        if not owner or task["desiredStatus"] != "RUNNING":
            continue
        if names and stack_name(owner.stack_id) not in names:
            continue
        record = stacks.record(owner)
        if not (record and in_progress(record.status)):
            why = f"{_state(task)} It is the run of {owner}, which no deploy waits for. To stop it:"
            command = shlex.join(["aws", *tasks.stop_arguments(task["taskArn"]), *options])
            yield Leftover(task["taskArn"], EcsTask.type_name, LEFT_RUNNING, why, (command,))


def _tagged(reader: Reader) -> Iterator[Json]:
    """The tagging API goes on listing a task that has stopped, so each is read again from ECS."""
    rows = reader.tagged(tasks.RUN_TAG, "ecs:task")
    for cluster, arns in groupby(sorted(row["ResourceARN"] for row in rows), tasks.cluster_of):
        try:
            yield from tasks.describe(reader.read, cluster, arns)
        except AwsError as error:
            if error.code != "ClusterNotFoundException":
                raise


def _state(task: Json) -> str:
    since = clock.iso(task["createdAt"].timestamp())[:19]
    return f"Task {name_in(task['taskArn'])}, started at {since}Z, is {task['lastStatus']}."
