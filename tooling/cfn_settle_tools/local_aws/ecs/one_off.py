"""The life of a one-off task, from PROVISIONING to STOPPED."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cfn_settle_tools.local_aws.base import Json, last, only, without
from cfn_settle_tools.local_aws.ecs.definitions import EXITED, Stop
from cfn_settle_tools.local_aws.ecs.store import Store

_STOP_TIMEOUT = 30
# The agent holds back a container's change, unless its task changes too (amazon-ecs-agent,
# eventhandler/task_handler.go).
_BATCHING = 20


class Script(NamedTuple):
    """What a task's main container does: the overridden one, or else the first essential one.

    `on_sigterm` is its exit code, `shutdown` seconds after it is stopped. None waits for SIGKILL.
    `sidecars` holds the fields that other containers end with, in place of exit code 137.
    With `sidecar_exits_after` they end first, and ECS stops the task for that.
    `details_lag` is how long a STOPPED task shows no exit code and no `startedAt`.
    """

    seconds: float = 20
    exit_code: int | None = 0
    reason: str = ""
    log: tuple[str, ...] = ()
    on_sigterm: int | None = 143
    spot_after: float | None = None
    stop: tuple[str, str] = EXITED
    sidecars: Mapping[str, Json] = {}
    details_lag: float = 0
    shutdown: float = 1
    sidecar_exits_after: float | None = None


class OneOffTask:
    """`state` is in the shape of DescribeTasks."""

    def __init__(
        self, ecs: Store, state: Json, containers: list[Json], script: Script, stopping: float
    ) -> None:
        self.state = state
        self.name = last(state["taskArn"])
        self.ran = False
        self._ecs = ecs
        self._account = ecs.account
        self._script = script
        self._stopping = stopping
        overridden = [c["name"] for c in state.get("overrides", {}).get("containerOverrides", [])]
        self._main = max(
            containers, key=lambda each: (each["name"] in overridden, each.get("essential", True))
        )
        # Sidecars may be listed first (h3poteto/ecs-task#18).
        listed = sorted(containers, key=lambda each: each is self._main)
        state["containers"] = [{"name": each["name"], "lastStatus": "PENDING"} for each in listed]

    def start(self, starting: float, stop: Stop | None) -> Iterator[float]:
        """`stop` is how the task definition's tasks fail, if they do."""
        self._show(lastStatus="PROVISIONING", desiredStatus="RUNNING", createdAt=self._account.now)
        yield starting
        if stop and not stop.container:
            self.interrupt(stop.code, stop.reason)
        if self.state["desiredStatus"] == "STOPPED":
            return
        script, self.ran = self._script, True
        for number, container in enumerate(self.state["containers"]):
            container.update(lastStatus="RUNNING", runtimeId=f"{self.name}-{number}")
        options = self._main.get("logConfiguration", {}).get("options", {})
        if script.log and "awslogs-stream-prefix" in options:
            stream = f"{options['awslogs-stream-prefix']}/{self._main['name']}/{self.name}"
            self._ecs.logs.write(options["awslogs-group"], stream, *script.log)
        self._show(lastStatus="RUNNING", startedAt=self._account.now)
        self._account.run(self._exit(script.seconds, script.exit_code, script.reason))
        if script.sidecar_exits_after is not None:
            self._account.run(self._lose_sidecars(script.sidecar_exits_after))
        if script.spot_after is not None:
            yield script.spot_after
            self.interrupt("SpotInterruption", "Your Spot Task was interrupted.")

    def interrupt(self, code: str, reason: str) -> None:
        """The stop code shows at once, while the containers may still run."""
        if self.state["desiredStatus"] == "STOPPED":
            return
        self._decide_to_stop(code, reason)
        if not self.ran:
            self._account.run(self._stop())
        elif self._script.on_sigterm is None:
            self._account.run(self._exit(_STOP_TIMEOUT, 137))
        else:
            self._account.run(self._exit(self._script.shutdown, self._script.on_sigterm))

    def _exit(self, after: float, exit_code: int | None, reason: str = "") -> Iterator[float]:
        yield after
        if self.state["lastStatus"] != "RUNNING":
            return
        self._end_sidecars()
        main = self.state["containers"][-1]
        main["lastStatus"] = "STOPPED"
        main |= {} if exit_code is None else {"exitCode": exit_code}
        main |= {"reason": reason} if reason else {}
        if self.state["desiredStatus"] != "STOPPED":
            self._decide_to_stop(*self._script.stop)
        self._show(lastStatus="DEPROVISIONING")
        yield from self._stop()

    def _lose_sidecars(self, after: float) -> Iterator[float]:
        yield after
        self.interrupt(*EXITED)
        yield _BATCHING
        if self.state["lastStatus"] == "RUNNING":
            self._end_sidecars()
            self._show()

    def _end_sidecars(self) -> None:
        for sidecar in self.state["containers"][:-1]:
            ending = self._script.sidecars.get(sidecar["name"], {"exitCode": 137})
            sidecar.update(ending, lastStatus="STOPPED")

    def _decide_to_stop(self, code: str, reason: str) -> None:
        now = self._account.now
        self._show(desiredStatus="STOPPED", stopCode=code, stoppedReason=reason, stoppingAt=now)

    def _stop(self) -> Iterator[float]:
        yield self._stopping
        containers = self.state["containers"]
        for container in containers:
            container["lastStatus"] = "STOPPED"
        self._show(lastStatus="STOPPED", stoppedAt=self._account.now)
        if self._script.details_lag:
            bare = {"containers": [only(each, "name", "lastStatus") for each in containers]}
            self._ecs.replica.publish(self.name, without(self.state, "startedAt") | bare)
            yield self._script.details_lag
            self._show()

    def _show(self, **fields: object) -> None:
        self.state.update(fields)
        self._ecs.replica.publish(self.name, self.state)
