"""One contender's own local AWS, which notes when each resource could first be ready."""

import time
from collections.abc import Callable
from threading import Event

from benchmarks.harness.runtime import FileClock
from benchmarks.harness.scenarios import INSTANT, Case, Scenario
from benchmarks.harness.terraform_reads import Ec2WithReads
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.base import Call, Json
from tests.simulation.records import Records


class Stage(LocalAws):
    """The scenario's clock starts at the first call after `measure`."""

    def __init__(self, scenario: Scenario, clock: FileClock | None = None) -> None:
        super().__init__((clock or time).time)
        self.clock = clock
        self.ec2 = Ec2WithReads(self.account, self.iam)
        self.records = Records(self.account)
        self.services |= {"ec2": self.ec2, "cloudformation": self.records}
        self.scenario = scenario
        self.template = scenario.seed_account(self)
        self.begun = Event()
        self.ready_at: dict[str, float] = {}
        self.on_call: Callable[[Call], None] = lambda _: None
        self.cases: dict[str, Case] = {}
        self._began = 0.0

    def measure(self) -> None:
        if self.clock:
            self.clock.sleep(600)  # Well clear of the deployment before it.
        self.calls.clear()
        self.ready_at.clear()
        self.cases = dict(zip(self.template, self.scenario.cases, strict=True))

    def perform(self, call: Call) -> Json:
        self.on_call(call)
        self.account.catch_up()
        if self.cases and not self.begun.is_set():
            self._began = self.account.now
            self.scenario.begin(self, self.template)
            self.begun.set()
        name = self.subject(call)
        case = self.cases.get(name, INSTANT)
        case.set_timing(self.ecs.timing)
        result = super().perform(call)
        takes = {
            "CreateService": self.ecs.timing.rollout,
            "UpdateService": self.ecs.timing.rollout,
            "DeleteService": self.ecs.timing.drain,
            "AssociateIamInstanceProfile": self.ec2.associate_time,
        }
        if call.operation in takes:
            possible = self._began + case.listener_after if case.listener_after else call.at
            self.ready_at[name] = possible + takes[call.operation]
        return result

    def subject(self, call: Call) -> str:
        """The resource that a call names, if any."""
        params = str(call.params)
        return next((name for name in self.template if name in params), "")
