"""The life of a one-off task, from PROVISIONING to STOPPED."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from cfn_settle_tools.local_aws.base import Account, Json, last
from cfn_settle_tools.local_aws.ecs_tasks import STOPS
from cfn_settle_tools.local_aws.logs import Logs

_EXITED = "EssentialContainerExited"
_STOP_TIMEOUT = 30


@dataclass(frozen=True)
class Script:
    """What a task's main container does: the overridden one, or else the first essential one.

    `on_sigterm` is its exit code if it is stopped. None ignores the signal, until SIGKILL.
    `sidecars` holds the fields that other containers end with, in place of exit code 137.
    `details_lag` is how long a STOPPED task shows no exit code and no `startedAt`.
    """

    seconds: float = 20
    exit_code: int | None = 0
    reason: str = ""
    log: tuple[str, ...] = ()
    on_sigterm: int | None = 143
    spot_after: float | None = None
    stop: tuple[str, str] = (_EXITED, "Essential container in task exited")
    sidecars: Mapping[str, Json] = field(default_factory=dict)
    details_lag: float = 0

    @classmethod
    def of(cls, fate: str, log: tuple[str, ...]) -> Self:
        """A container that crashes in a service does so in a one-off task too."""
        stop = STOPS.get(fate)
        if stop is None or stop.code != _EXITED:
            return cls()
        ending = stop.container
        return cls(5, ending["exitCode"], ending.get("reason", ""), log)


class OneOffTask:
    """`state` is in the shape of DescribeTasks."""

    def __init__(
        self,
        account: Account,
        logs: Logs,
        publish: Callable[[Json], None],
        state: Json,
        containers: list[Json],
        script: Script,
        stopping: float,
    ) -> None:
        self.state = state
        self.ran = False
        self._account = account
        self._logs = logs
        self._publish = publish
        self._script = script
        self._stopping = stopping
        self._exited = False
        overridden = [
            each["name"] for each in state.get("overrides", {}).get("containerOverrides", [])
        ]
        self._main = max(
            containers, key=lambda each: (each["name"] in overridden, each.get("essential", True))
        )
        # Sidecars may be listed first (h3poteto/ecs-task#18).
        listed = sorted(containers, key=lambda each: each is self._main)
        state["containers"] = [{"name": each["name"]} for each in listed]

    def start(self, after: float, fate: str) -> None:
        self._show("PROVISIONING", desiredStatus="RUNNING", createdAt=self._account.now)
        self._account.after(after, lambda: self._start_containers(fate))

    def interrupt(self, code: str, reason: str) -> None:
        """The stop code shows at once, while the containers may still run."""
        if self.state["desiredStatus"] == "STOPPED":
            return
        self._decide_to_stop(code, reason)
        if not self.ran:
            self._account.after(self._stopping, self._stopped)
        elif (exit_code := self._script.on_sigterm) is None:
            self._account.after(_STOP_TIMEOUT, lambda: self._exit(137))
        else:
            self._account.after(1, lambda: self._exit(exit_code))

    def _start_containers(self, fate: str) -> None:
        if self.state["desiredStatus"] == "STOPPED":
            return
        if (stop := STOPS.get(fate)) and not stop.runs_first:
            self.state["containers"][-1] |= stop.container
            self.interrupt(stop.code, stop.reason)
            return
        script, self.ran = self._script, True
        for number, container in enumerate(self.state["containers"]):
            container["runtimeId"] = f"{last(self.state['taskArn'])}-{number}"
        self._write_log()
        self._show("RUNNING", startedAt=self._account.now)
        self._account.after(script.seconds, lambda: self._exit(script.exit_code, script.reason))
        if script.spot_after is not None:
            spot = ("SpotInterruption", "Your Spot Task was interrupted.")
            self._account.after(script.spot_after, lambda: self.interrupt(*spot))

    def _write_log(self) -> None:
        options = self._main.get("logConfiguration", {}).get("options", {})
        if self._script.log and "awslogs-stream-prefix" in options:
            parts = (
                options["awslogs-stream-prefix"],
                self._main["name"],
                last(self.state["taskArn"]),
            )
            self._logs.write(options["awslogs-group"], "/".join(parts), *self._script.log)

    def _exit(self, exit_code: int | None, reason: str = "") -> None:
        if self._exited:
            return
        self._exited = True
        *sidecars, main = self.state["containers"]
        main |= {} if exit_code is None else {"exitCode": exit_code}
        main |= {"reason": reason} if reason else {}
        for sidecar in sidecars:
            sidecar |= self._script.sidecars.get(sidecar["name"], {"exitCode": 137})
        if self.state["desiredStatus"] != "STOPPED":
            self._decide_to_stop(*self._script.stop)
        self._show("DEPROVISIONING")
        self._account.after(self._stopping, self._stopped)

    def _decide_to_stop(self, code: str, reason: str) -> None:
        self.state.update(desiredStatus="STOPPED", stopCode=code, stoppedReason=reason)
        self._show(self.state["lastStatus"], stoppingAt=self._account.now)

    def _stopped(self) -> None:
        self._show("STOPPED", stoppedAt=self._account.now)
        if self._script.details_lag:
            bare = {key: value for key, value in self.state.items() if key != "startedAt"}
            self._publish(bare | {"containers": [{"name": c["name"]} for c in bare["containers"]]})
            self._account.after(self._script.details_lag, lambda: self._show("STOPPED"))

    def _show(self, status: str, **fields: object) -> None:
        self.state.update(fields, lastStatus=status)
        self._publish(self.state)
