"""Does this request run the task? The handler, `check` and `plan` all ask here."""

from enum import Enum
from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.decision import Decision, Row, always, decide
from cfn_settle.core.request import Json
from cfn_settle.ecs_task import overrides, properties

# A change of only these, or of ServiceTimeout and RetryTimeout, runs nothing.
NO_REASON_TO_RUN = ("RunOn", "OnTimeout", "Tags")
_DENIED = (
    "cfn-settle was denied a read of the stack. Check its PermissionsBoundary parameter and the "
    "organization's policies."
)


class Verdict(Enum):
    RUN = "runs"
    SKIP = "does not run"
    REFUSE = "fails"


class Occasion(NamedTuple):
    """`old` is None for a Create. `retry` says that this resource's last request failed, and
    was not rolled back. It and `rollback` are None if IAM denies the read that would tell.
    `idle` says that no stack operation is in progress.
    """

    old: Json | None
    new: Json
    rollback: bool | None = False
    retry: bool | None = False
    idle: bool = False

    @property
    def action(self) -> str:
        return "Create" if self.old is None else "Update"

    @property
    def excluded(self) -> bool:
        """RunOn is no list while a template leaves it to be resolved."""
        return isinstance(self.new.get("RunOn"), list) and self.action not in self.new["RunOn"]

    @property
    def changed(self) -> tuple[str, ...]:
        names = (name for name in properties.schema().members if name not in NO_REASON_TO_RUN)
        old, new = _comparable(self.old or {}), _comparable(self.new)
        return tuple(name for name in names if old.get(name) != new.get(name))

    @property
    def changes(self) -> str:
        return ", ".join(self.changed)


# fmt: off
WHETHER_TO_RUN: tuple[Row[Occasion, Verdict], ...] = (
    Row("rollback", lambda o: o.rollback, Verdict.SKIP,
        "The task is not run in a rollback."),
    Row("not-in-run-on", lambda o: o.excluded, Verdict.SKIP,
        "The task is not run, as RunOn leaves out {action}."),
    Row("idle", lambda o: o.idle, Verdict.REFUSE,
        "The stack is not being deployed, so this request is late and the task is not run."),
    Row("may-be-rollback", lambda o: o.rollback is None, Verdict.REFUSE,
        f"This may be a rollback, so the task is not run. {_DENIED}"),
    Row("create", lambda o: o.old is None, Verdict.RUN,
        "The task runs, as the resource is new."),
    Row("changed", lambda o: o.changed, Verdict.RUN,
        "The task runs, for the change of {changes}."),
    Row("retry", lambda o: o.retry, Verdict.RUN,
        "The task runs, as the last deploy failed here and was not rolled back."),
    Row("may-be-retry", lambda o: o.retry is None, Verdict.REFUSE,
        f"This may be the retry of a run that failed. {_DENIED}"),
    Row("unchanged", always, Verdict.SKIP,
        "The task is not run, as nothing that it runs with has changed."),
)
# fmt: on


def whether_to_run(occasion: Occasion) -> Decision[Verdict]:
    return decide(WHETHER_TO_RUN, occasion)


def _comparable(given: Json) -> Json:
    """A name and its ARN are the same, and so are an empty list and none."""
    names = {key: name_in(given[key]) for key in ("Cluster", "TaskDefinition") if key in given}
    spelled = given | names | {"Command": overrides.command(given)}
    return {name: value for name, value in spelled.items() if value}
