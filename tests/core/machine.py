"""One resource's life under random stack operations and mishaps, with the promises as checks."""

import random
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.iam.roles import Roles
from tests.simulation import Cloud
from tests.simulation.functions import Crash
from tests.subjects import SUBJECTS
from tests.support import seed_account

WORLDS = {
    "jitter": range(1000),
    "lag": [0, 2, 6, 6],
    "records_lag": [0, 0, "jumpy", 5, 30],
    "events_lag": [0, 0, "jumpy", 5, 30],
    "reads_per_second": [None, None, 2],
    "rolls_back_by_update": [False, True],
    "retries_by_update": [False, True],
    "nested": [False, False, True],
    "on_failure": ["ROLLBACK", "ROLLBACK", "DELETE"],
    "no_echo": [False, False, True],
    "transformed": [False, False, True],
}
STACK_SETTINGS = (
    "rolls_back_by_update",
    "retries_by_update",
    "on_failure",
    "no_echo",
    "transformed",
)
MISHAPS = {
    "cancel": [0.1, 0.3, 0.5, 1, 3, 6, 12, 31, 40],
    "delete-stack": [0.3, 3, 12, 33],
    "duplicate": [0.2, 0.25, 2, 9, 25, 70, 400, 4000],
    "crash": range(1, 21),
    "throttle": range(1, 8),
    "throttle-stack": [5, 20, 55],
}
CANCELS = {"cancel", "delete-stack"}

bit = st.integers(0, 1)
rarely = st.sampled_from([False, False, False, True])
mishaps = st.lists(
    st.one_of(st.tuples(st.just(kind), st.sampled_from(each)) for kind, each in MISHAPS.items()),
    max_size=2,
)


def stack_lag(lag):
    return (lambda: random.choice([0, 1])) if lag == "jumpy" else lag


class Machine(RuleBasedStateMachine):
    kind = ""

    def __init__(self):
        super().__init__()
        self.exits = ExitStack()
        self.cloud = None

    @initialize(world=st.fixed_dictionaries({k: st.sampled_from(v) for k, v in WORLDS.items()}))
    def start(self, world):
        cloud = Cloud(world["jitter"])
        self.cloud = self.exits.enter_context(cloud.running(through_botocore=False))
        seed_account(cloud.aws)
        self.roles = Roles(cloud.aws)
        self.subject = self.make_subject(cloud)
        self.foreign = self.subject.foreign()
        for model in (cloud.aws.ecs, cloud.aws.ec2, cloud.aws.ram):
            model.replica.lag = lambda: random.choice([0, world["lag"]])
        cloud.records.replica.lag = stack_lag(world["records_lag"])
        cloud.records.events_lag = stack_lag(world["events_lag"])
        if world["reads_per_second"]:
            cloud.aws.limit("cloudformation:*", world["reads_per_second"])
        self.world = world
        self.drifted = False
        self.stale_until = 0
        self.contested = False
        self.retained = Counter()
        self.new_stack()

    def make_subject(self, cloud):
        return SUBJECTS[self.kind](cloud)

    def new_stack(self):
        self.stack = self.cloud.stack(nested=self.world["nested"])
        for name in STACK_SETTINGS:
            setattr(self.stack, name, self.world[name])
        self.wanted = None
        self.retained_by_this_stack = set()

    def arm(self, mishaps):
        cloud = self.cloud
        for kind, amount in mishaps:
            if kind in CANCELS:
                self.stack.cancel(after=2 + amount, by_deleting=kind == "delete-stack")
            elif kind == "duplicate":
                cloud.on_request.append(self.duplicator(amount))
            elif kind == "crash":
                cloud.after_call.append(self.crasher(amount))
            elif kind == "throttle-stack":
                cloud.aws.throttle("cloudformation:*", seconds=amount)
            else:
                service = self.subject.reading_action.partition(":")[0]
                cloud.aws.throttle(f"{service}:*", times=amount, seconds=30)

    def duplicator(self, after):
        def hook(exchange):
            self.cloud.redeliver(exchange, after=after)
            self.cloud.on_request[self.cloud.on_request.index(hook)] = lambda _: None

        return hook

    def crasher(self, calls):
        def hook(call):
            nonlocal calls
            calls -= 1
            if calls == 0:
                raise Crash

        return hook

    @property
    def stuck(self):
        """CloudFormation takes no operation with rollback from a stack that failed without."""
        return self.stack.record.status in {"CREATE_FAILED", "UPDATE_FAILED"}

    def deploy(self, declared, wanted, *, no_rollback=False, then_fail=False):
        template, rollback = {"It": declared} if declared else {}, not (no_rollback or self.stuck)
        self.contested |= self.another_stack_has_yet_to_undo()
        operation = self.stack.deploy(template, then_fail=then_fail, rollback=rollback)
        self.finish(operation, wanted)
        return operation

    def another_stack_has_yet_to_undo(self):
        """A stated limit: this stack may be refused that target, or adopt it and lose it."""
        latest = {each.event.get("RequestId"): each for each in self.cloud.functions.invocations}
        return self.subject.shared_between_stacks and any(
            invocation is None or invocation.ended is None or invocation.error
            for exchange in self.cloud.exchanges.values()
            if exchange.cancelled and exchange.action == "Update"
            if exchange.event["StackId"] != self.stack.id
            for invocation in [latest.get(exchange.event["RequestId"])]
        )

    def finish(self, operation, wanted):
        self.cloud.after_call.clear()
        if operation.status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"}:
            self.wanted = wanted
            self.drifted = self.drifted and not operation.exchanges
            if wanted:
                self.added_back(wanted[0])
        elif self.stuck:
            self.wanted = None
        else:
            assert "_FAILED" not in operation.status, operation.exchanges[-1].outcome.reason
        if operation.status in {"ROLLBACK_COMPLETE", "DELETE_COMPLETE"}:
            self.drifted = False
            self.new_stack()

    def added_back(self, target):
        if self.subject.deletes_what_is_added_back and target in self.retained_by_this_stack:
            self.retained_by_this_stack.remove(target)
            self.retained[target] -= 1

    def declare(self, target, variant, **extra):
        over = self.subject.over_retained if self.retained[target] else {}
        return self.subject.declare(target, variant, **over | extra)

    @rule(target_=bit, variant=bit, mishaps=mishaps, then_fail=rarely, no_rollback=rarely)
    def create_update_or_replace(self, target_, variant, mishaps, then_fail, no_rollback):
        self.arm(mishaps)
        declared, wanted = self.declare(target_, variant), (target_, variant)
        operation = self.deploy(declared, wanted, then_fail=then_fail, no_rollback=no_rollback)
        for exchange in operation.exchanges:
            # Stated limits: a read may still show a removed target, or a retained one's holder.
            excused = self.contested or exchange.issued_at < self.stale_until
            assert exchange.cancelled or exchange.outcome.succeeded or excused, exchange.outcome
        if self.stuck and any(exchange.outcome for exchange in operation.exchanges):
            self.added_back(target_)

    @rule(target_=bit, mishaps=mishaps, invalid=st.booleans(), no_rollback=rarely)
    def fail(self, target_, mishaps, invalid, no_rollback):
        self.arm(mishaps)
        subject = self.subject
        declared = subject.declare(target_, Nonsense=1) if invalid else subject.failing(target_)
        operation = self.deploy(declared, None, no_rollback=no_rollback)
        assert operation.status not in {"CREATE_COMPLETE", "UPDATE_COMPLETE"}

    @precondition(lambda self: self.wanted and not self.drifted)
    @rule(mishaps=mishaps, by_replacing=st.booleans())
    def retain(self, mishaps, by_replacing):
        (target, variant), current = self.wanted, self.stack.resources["It"].declared
        self.deploy(replace(current, retain=True), self.wanted)
        self.arm([mishap for mishap in mishaps if mishap[0] not in CANCELS])
        other = (1 - target, variant) if by_replacing else None
        self.deploy(other and self.declare(*other), other)
        self.retained_by_this_stack.add(target)
        if self.subject.shared_between_stacks and self.world["records_lag"] == 30:
            self.stale_until = self.cloud.timeline.time() + 30
        many = self.subject.deletes_what_is_added_back
        self.retained[target] = self.retained[target] + 1 if many else 1

    @precondition(lambda self: self.stack.operations)
    @rule(mishaps=mishaps)
    def delete(self, mishaps):
        self.arm([mishap for mishap in mishaps if mishap[0] not in CANCELS])
        self.finish(self.stack.delete(), None)

    @precondition(lambda self: self.wanted and not self.drifted and not +self.retained)
    @rule()
    def drift(self):
        self.cloud.aws.heal()
        self.subject.drift(self.wanted[0])
        self.drifted = True
        self.stale_until = max(self.stale_until, self.cloud.timeline.time() + self.world["lag"])

    @rule(seconds=st.sampled_from([5, 120]))
    def idle(self, seconds):
        self.cloud.sleep(seconds)

    @invariant()
    def whatever_is_waited_for_is_answered(self):
        for exchange in self.cloud.exchanges.values():
            assert exchange.cancelled or exchange.outcome, exchange
        assert self.cloud.violations == []
        assert self.roles.denied == []

    @invariant()
    def success_matches_the_world(self):
        if self.wanted and not (self.drifted or self.contested):
            assert self.subject.expected(*self.wanted)[0] in self.subject.world()

    @invariant()
    def nothing_foreign_or_retained_is_touched(self):
        assert self.subject.foreign() == self.foreign
        assert self.retained <= self.targets()

    def targets(self):
        return Counter(target for target, _ in self.subject.world())

    def teardown(self):
        with self.exits:
            if self.cloud is None or sys.exc_info()[0]:
                return
            self.cloud.settle()
            self.success_matches_the_world()
            if self.stack.operations:
                assert self.stack.delete().status == "DELETE_COMPLETE"
                self.cloud.settle()
            self.nothing_foreign_or_retained_is_touched()
            may_stay = self.subject.stays_after_rollback or self.contested
            assert may_stay or self.targets() == self.retained
