"""The core's state machine, with a task as its subject and a task's promises as its checks."""

import random
import sys
from collections import Counter
from itertools import pairwise

import pytest

from cfn_settle.core import clock
from cfn_settle.core.telemetry import Telemetry
from cfn_settle_tools.local_aws.base import last
from cfn_settle_tools.local_aws.ecs import Script
from tests.core.machine import Machine
from tests.core.test_state_machine import SEED, SEQUENCES, play
from tests.ecs_task.support import by_hand, define, task
from tests.subjects import Subject


class TaskSubject(Subject):
    """A target is a cluster, and a variant a task definition. Some starts fail, and are retried."""

    clusters = ("main", "other")
    reading_action = "ecs:DescribeTasks"

    def __init__(self, cloud):
        self.aws, runs = cloud.aws, cloud.aws.ecs.runs
        runs.starting, runs.stopping = 4, 2
        runs.replays_failures = random.random() < 0.5
        define(self.aws, Script(seconds=8), "unplaceable", name="job:1", failures={2, 3, 7})
        define(self.aws, Script(seconds=70), "denied-secret", name="job:2", failures={2, 5})
        define(self.aws, Script(seconds=8, exit_code=1), name="job:3")
        define(self.aws, Script(seconds=1e6), name="foreign:1")
        runs.starting = 0
        by_hand(self.aws, "RunTask", taskDefinition="foreign:1")
        self.aws.account.catch_up()
        runs.starting, [self.bystander] = 4, runs.ran

    def declare(self, target=0, variant=0, **extra):
        return task(Cluster=self.clusters[target], TaskDefinition=f"job:{variant + 1}", **extra)

    def failing(self, target=0, **extra):
        return self.declare(target, 2, **extra)

    def ran(self):
        return [each for each in self.aws.ecs.runs.ran if each is not self.bystander]

    def foreign(self):
        return repr(self.bystander)

    def drift(self, target):
        """A task that has ended has nothing that could drift."""


class TaskMachine(Machine):
    def make_subject(self, cloud):
        return TaskSubject(cloud)

    def start(self, world):
        super().start(world)
        self.rollbacks = []
        if world["no_echo"]:  # A stated limit: it hides where a request that failed ran.
            self.subject.clusters = ("main", "main")
        self.cloud.on_request.append(self.note_a_rollback)

    def note_a_rollback(self, exchange):
        if "ROLLBACK" in self.stack.record.status:
            self.rollbacks.append(exchange)

    def finish(self, operation, wanted):
        """No task may be left to hold the cluster of a stack that has gone."""
        if operation.status in {"ROLLBACK_COMPLETE", "DELETE_COMPLETE"}:
            for delete in operation.sent("Delete"):
                for each in self.cloud.aws.ecs.runs.unfinished:
                    ours = {"key": "cfn-settle:stack-id", "value": self.stack.id}
                    assert ours not in each.get("tags", []) or each["createdAt"] > delete.issued_at
        super().finish(operation, wanted)

    def retain(self, mishaps, by_replacing):
        """Nor anything to retain, so this is the resource's removal from its stack."""
        self.deploy(None, None)

    def tasks_of(self, exchange):
        request = {exchange.event["StackId"], clock.iso(int(exchange.issued_at))}
        return [t for t in self.subject.ran() if request <= {tag["value"] for tag in t["tags"]}]

    def success_matches_the_world(self):
        found = Counter()
        for exchange in self.cloud.exchanges.values():
            tasks, outcome = self.tasks_of(exchange), exchange.outcome
            may_run = exchange.action != "Delete" and exchange not in self.rollbacks
            assert len(tasks) <= may_run, exchange
            if may_run and outcome and outcome.succeeded:
                [done] = tasks
                given = exchange.event["ResourceProperties"]
                assert last(done["taskDefinitionArn"]) == given["TaskDefinition"]
                assert done["containers"][0]["exitCode"] == 0
                assert done["stoppedAt"] <= exchange.issued_at + outcome.took
            found.update(each["taskArn"] for each in tasks)
        assert found == Counter(each["taskArn"] for each in self.subject.ran())

    def nothing_foreign_or_retained_is_touched(self):
        assert self.subject.foreign() == self.foreign
        ran = sorted(self.subject.ran(), key=lambda each: each["startedBy"])
        for earlier, later in pairwise(ran):
            if earlier["startedBy"] == later["startedBy"]:
                assert earlier.get("stoppedAt", 1e99) <= later["startedAt"]
        for each in ran:
            if each.get("stopCode") == "UserInitiated":
                stack = self.cloud.records.stacks[each["tags"][0]["value"]]
                assert stack.status.startswith(("DELETE_", "ROLLBACK_"))

    def teardown(self):
        with self.exits:
            if not sys.exc_info()[0]:
                self.cloud.settle()
                self.success_matches_the_world()
                self.nothing_foreign_or_retained_is_touched()


@pytest.fixture(autouse=True)
def _quiet(monkeypatch):
    for method in ("log", "outcome"):
        monkeypatch.setattr(Telemetry, method, lambda *_, **__: None)


def test_each_request_runs_at_most_one_task_and_no_two_overlap():
    for number in range(SEQUENCES // 6):
        name = f"task-{SEED}-{number}"
        try:
            play(TaskMachine(), random.Random(name))
        except AssertionError as error:
            error.add_note(f"The dice were seeded with {name}.")
            raise
