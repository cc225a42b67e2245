"""The stages of a service deployment, and the lifecycle hooks that hold them up."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass

from cfn_settle_tools.local_aws.base import Account, Json

# Each stage, with the seconds that it lasts.
BEFORE_TASKS = {"PRE_SCALE_UP": 0, "SCALE_UP": 0}
_CALL_BACK = 30
_HOOK_FAILED = (
    "Service deployment rolled back because {} lifecycle hook(s) failed. "
    "Lifecycle hook target {} returned FAILED status."
)


def after_tasks(configuration: Json, minute: float) -> dict[str, float]:
    steps = 0
    if configuration["strategy"] == "CANARY":
        steps = configuration["canaryConfiguration"]["canaryBakeTimeInMinutes"]
    if configuration["strategy"] == "LINEAR":
        linear = configuration["linearConfiguration"]
        steps = (math.ceil(100 / linear["stepPercent"]) - 1) * linear["stepBakeTimeInMinutes"]
    return {
        "POST_SCALE_UP": 0,
        "TEST_TRAFFIC_SHIFT": 0,
        "POST_TEST_TRAFFIC_SHIFT": 0,
        "PRODUCTION_TRAFFIC_SHIFT": minute * steps,
        "POST_PRODUCTION_TRAFFIC_SHIFT": 0,
        # Unverified: whether a rolling or a first deployment bakes too. Here both do.
        "BAKE_TIME": minute * configuration["bakeTimeInMinutes"],
        "CLEAN_UP": 0,
    }


@dataclass
class Stages:
    """`answers` is what each hook function returns, by ARN. Any other returns SUCCEEDED."""

    account: Account
    record: Json
    hooks: list[Json]
    is_rolling: bool
    answers: Mapping[str, str]
    fail: Callable[[str], None]

    def walk(self, stages: Mapping[str, float], then: Callable[[], None]) -> Iterator[float]:
        for stage, seconds in stages.items():
            if self._has_ended() or not (yield from self._wait_for_hooks(stage)):
                return
            if seconds:
                yield seconds
        if not self._has_ended():
            then()

    def _wait_for_hooks(self, stage: str) -> Generator[float, None, bool]:
        """Returns whether all of them succeeded."""
        details = self._enter(stage)
        while waiting := self._call_hooks(details):
            if failed := [each for each in waiting if each["status"] == "FAILED"]:
                self.fail(_HOOK_FAILED.format(stage, failed[0].get("targetArn")))
            if failed or self._has_ended():
                return False
            yield _CALL_BACK
        return True

    def _has_ended(self) -> bool:
        return bool(self.record.get("status", "IN_PROGRESS") != "IN_PROGRESS")

    def _enter(self, stage: str) -> list[Json]:
        details = [self._begin(h) for h in self.hooks if stage in h.get("lifecycleStages", [])]
        if self.hooks or not self.is_rolling:
            self.record["lifecycleStage"] = stage
        if self.hooks:
            self.record["lifecycleHookDetails"] = details
        return details

    def _begin(self, hook: Json) -> Json:
        detail = {"hookId": f"hook-{self.account.serial()}", "timeoutAction": "ROLLBACK"}
        if hook.get("targetType") == "PAUSE":
            return detail | {"targetType": "PAUSE", "status": "AWAITING_ACTION"}
        target = {"targetType": "AWS_LAMBDA", "targetArn": hook.get("hookTargetArn", "")}
        return detail | target | {"status": "IN_PROGRESS"}

    def _call_hooks(self, details: list[Json]) -> list[Json]:
        """Returns those that have not succeeded."""
        for detail in details:
            if detail["status"] == "IN_PROGRESS":
                detail["status"] = self.answers.get(detail["targetArn"], "SUCCEEDED")
        return [detail for detail in details if detail["status"] != "SUCCEEDED"]
