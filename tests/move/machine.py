"""A stack that gets a move's templates in any order, with the move's promises as checks."""

import random

from cfn_settle.core.arn import name_in
from cfn_settle_tools.local_aws.base import Call
from tests.move.native import NativeProvider
from tests.move.templates import Template
from tests.simulation.functions import Crash

AUTOSCALED = 5
WORLDS = {
    "name": ["", "web"],
    "lag": [0, 0, 6],
    "stack_lag": [0, 0, 5, 30],
    "nested": [False, False, True],
    "on_failure": ["ROLLBACK", "DELETE"],
    "no_echo": [False, False, True],
    "rolls_back_by_update": [False, True],
    "retries_by_update": [False, True],
}
MISHAPS = {
    "none": [None],
    "another-fails": [None],
    "cancel": [0.1, 0.3, 1, 3, 12, 35, 43, 45],
    "crash": range(1, 12),
    "duplicate": [0.2, 9, 70, 400],
}


class Move:
    """`serving` is the service of the stack's last completed deploy. Autoscaling has raised it."""

    def __init__(self, cloud, **world):
        NativeProvider(cloud)
        self.cloud, self.ecs = cloud, cloud.aws.ecs
        self.world = {name: values[0] for name, values in WORLDS.items()} | world
        self.ecs.replica.lag = lambda: random.choice([0, self.world["lag"]])
        cloud.records.replica.lag = cloud.records.events_lag = self.world["stack_lag"]
        self.steps = []
        self._new_stack()

    def deploy(self, stage, mishap="none", amount=None, *, image="web:1", rollback=True):
        self.steps.append((stage, image, mishap, amount, f"rollback={rollback}"))
        template = Template(self.stack, stage, Name=self.world["name"], Image=image)
        self._arm(mishap, amount)
        then_fail = mishap == "another-fails"
        operation = self.stack.deploy(template, then_fail=then_fail, rollback=rollback)
        self.cloud.after_call.clear()
        self.cloud.on_request.clear()
        if operation.status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"} and not self.serving:
            self._start_serving()
        elif operation.status in {"ROLLBACK_COMPLETE", "DELETE_COMPLETE"}:
            self._stack_is_gone()
        return operation

    def delete(self):
        self.steps.append("delete")
        self.serving = None
        operation = self.stack.delete()
        assert operation.status == "DELETE_COMPLETE"
        self._stack_is_gone()
        return operation

    def can_return_to_native(self):
        """Once the service is the custom resource's, only `plan` and `check` can stop that step."""
        custom = self.stack.resources.get("WebSettled")
        if not self.serving or custom is None or custom.broken:
            return True
        return custom.declared.properties.get("AdoptFrom") == self.serving.state["serviceArn"]

    def check(self):
        assert "ROLLBACK_FAILED" not in self.stack.record.status
        if self.serving:
            assert self.serving.state["status"] == "ACTIVE"
            assert self.serving.state["desiredCount"] == AUTOSCALED
            assert self.serving.state["serviceArn"] in self._held()
        # After a failure with rollback disabled, the cleanup is still to come.
        if self.stack.record.status.endswith("_COMPLETE"):
            self._nothing_is_left_but(self._held())

    def _held(self):
        return {each.physical_id for each in self.stack.resources.values()}

    def _nothing_is_left_but(self, held):
        self.cloud.settle()
        for arn in set(self.ecs.active()) - held:
            assert self._was_retained_without_us(arn), f"{arn} is in no stack"
            self._call("DeleteService", arn, force=True)
        self.cloud.sleep(60)

    def _was_retained_without_us(self, arn):
        """A deploy that was not rolled back left the native resource without its adopter.

        CloudFormation then retains that service, and no handler holds it.
        """
        statuses = [event["ResourceStatus"] for event in self.stack.record.events]
        not_rolled_back = self.world["on_failure"] == "DELETE" or any(
            event["ResourceStatus"] in {"CREATE_FAILED", "UPDATE_FAILED"}
            for event in self.stack.record.events
            if event.get("PhysicalResourceId") == self.stack.id
        )
        exchanges = self.stack.operations[-1].exchanges
        adopted = any(
            each.event["ResourceProperties"].get("AdoptFrom") == arn for each in exchanges
        )
        named = any(
            each.outcome and f"{name_in(arn)} runs on" in each.outcome.reason for each in exchanges
        )
        is_native = "cfn-settle:origin" not in self.ecs.find(arn).tags
        skipped = "DELETE_SKIPPED" in statuses
        return is_native and skipped and not_rolled_back and (named or not adopted)

    def _start_serving(self):
        [arn] = self._held()
        self.serving = self.ecs.find(arn)
        self._call("UpdateService", arn, desiredCount=AUTOSCALED)
        self.cloud.sleep(60)

    def _stack_is_gone(self):
        self._nothing_is_left_but(set())
        self._new_stack()

    def _new_stack(self):
        self.serving = None
        self.stack = self.cloud.stack(nested=self.world["nested"])
        for name in ("on_failure", "no_echo", "rolls_back_by_update", "retries_by_update"):
            setattr(self.stack, name, self.world[name])

    def _call(self, operation, arn, **params):
        where = {"cluster": "main", "service": name_in(arn)}
        self.cloud.aws.perform(Call("ecs", operation, where | params, "us-east-1"))

    def _arm(self, mishap, amount):
        calls = iter(range(1, 10_000))

        def crash(_):
            if next(calls) == amount:
                raise Crash

        if mishap == "cancel":
            self.stack.cancel(after=2 + amount)
        elif mishap == "crash":
            self.cloud.after_call.append(crash)
        elif mishap == "duplicate":
            self.cloud.on_request.append(lambda each: self.cloud.redeliver(each, after=amount))
