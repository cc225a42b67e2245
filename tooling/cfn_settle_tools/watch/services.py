"""Follows the rollout of one service, native or ours, with the handlers' judge and diagnosis."""

import re

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding, Label, cause
from cfn_settle.ecs_service import EcsService, naming, state
from cfn_settle.ecs_service.rollout.follower import TASKS_EVERY
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Waiting
from cfn_settle.ecs_service.rules import ROLLOUT
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.watch.news import Feed, News
from cfn_settle_tools.watch.rollout import Rollout

# By then an update has started its deployment, if it is going to start one.
_NO_DEPLOYMENT = clock.minutes(1)
_IDS_IN_AN_EVENT = re.compile(
    r"^\(service [\w-]+\) (\(deployment [\w/-]+\) )?|:( \(task [\w-]+\))+"
)


class ServiceWatch:
    """One Create or Update of a resource, from its `first` event on.

    `is_failing` says that the latest poll judged the rollout, and failed it.
    """

    def __init__(self, reader: Reader, feed: Feed, first: Record) -> None:
        self.first = self.latest = first
        self.is_failing = False
        self._reader = reader
        self._feed = feed
        self._given = first.given or {}
        # Empty for a native service, and where NoEcho has masked the event.
        self._properties: Json = {}
        if first.resource_type == EcsService.type_name and self._given:
            self._properties = schema_of(EcsService).parse_lenient(self._given)
        self._live: Json = {}
        self._rollout: Rollout | None = None
        self._judge_again_at = 0.0
        self._warned = False
        self._explained = False
        reader.conceal(self._given)

    @property
    def arns(self) -> list[str]:
        """Until our handler answers, only the properties name a new service."""
        arn = self.latest.physical_id.partition("|")[0]  # The native id may be `<arn>|<cluster>`.
        if arn.count("/") == 1:  # An old, short ARN does not name the cluster.
            cluster = name_in(str(self._given.get("Cluster", "default")))
            arn = arn.replace("/", f"/{cluster}/")
        found = [arn]
        if self._properties:
            stack_id, name = self.first.stack_id, self.first.logical_id
            found.append(naming.service_arn(Arn.parse(stack_id), stack_id, name, self._properties))
        return list(filter(EcsService.target_of, found))

    def poll(self, targets: Targets) -> None:
        self.is_failing = False
        self._read_service(targets)
        if self._live and clock.now() >= self._judge_again_at:
            self._choose_rollout()
            if self._rollout:
                self._judge(self._rollout)

    def end(self) -> None:
        """Shows the last of ECS's events."""
        self._read_service(Targets(self._reader))

    def findings(self) -> tuple[Finding, ...] | None:
        """For a resource that has failed. Empty if they have been shown, None if there are none."""
        if self._explained:
            return ()
        found = self._diagnose()
        return tuple(found) if _causes(found) else None

    def _read_service(self, targets: Targets) -> None:
        """In a replacement there are two, and the newer is the one being deployed."""
        found = filter(None, map(targets.service, self.arns))
        self._live = max(found, key=state.created, default={})
        for event in reversed(state.events(self._live, self.first.at)):
            self._say(f"ECS: {_IDS_IN_AN_EVENT.sub('', event['message'])}", state.created(event))

    def _choose_rollout(self) -> None:
        """The deployment that this update started or, if it starts none, the current one."""
        if self._rollout and self._rollout.follower.seen.is_new:
            return
        live, began = self._live, self.first.at
        if started := [each for each in state.listed(live) if state.created(each) >= began]:
            self._rollout = self._new_rollout()
            self._rollout.follower.turn_to(max(started, key=state.created))
        elif state.has_failed(live) or state.is_going_back(live):
            # An earlier deployment's failure says nothing of an update that may mend it.
            self._rollout = None
        elif self._rollout is None and clock.now() - began >= _NO_DEPLOYMENT:
            self._rollout = self._new_rollout()

    def _new_rollout(self) -> Rollout:
        on_error = self._feed.failed_read
        return Rollout(self._reader, self._live, self._properties, self.first.at, on_error)

    def _judge(self, rollout: Rollout) -> None:
        rollout.live = self._live
        verdict = rollout.follower.poll()
        seen = rollout.follower.seen
        match verdict:
            case Failed():
                self.is_failing = True
                # Each failing verdict reads the tasks, and a native update can go on for hours.
                self._judge_again_at = clock.now() + TASKS_EVERY
                self._explain_once(verdict)
            case Waiting() if verdict.rule is ROLLOUT:
                self._say(f"{verdict.state} {verdict.advice or ''}".strip())
                if not verdict.more_time_helps:
                    self._warn_once()
            case Done() if seen.is_new and seen.wait_for != "Active":
                self._say(f"{seen.label} is up.")

    def _warn_once(self) -> None:
        if not self._warned and (causes := _causes(self._diagnose())):
            self._say(f"{causes} Waiting, in case that ends.")
        self._warned = True

    def _explain_once(self, failed: Failed) -> None:
        if self._explained:
            return
        self._explained = True
        ecs_says = [cause(f"ECS says: {failed.detail}")] if failed.detail else []
        found = *failed.findings, *ecs_says, *self._diagnose(failed.cause + failed.detail)
        text = failed.headline or failed.cause
        self._feed.add(News(clock.now(), self.first.logical_id, text, failure=True, findings=found))

    def _diagnose(self, said: str = "") -> list[Finding]:
        return self._rollout.findings(said) if self._rollout else []

    def _say(self, text: str, at: float | None = None) -> None:
        """Once, as a crash loop repeats its events, and goes back and forth between two counts."""
        if not self._explained:
            self._feed.once((self, text), News(at or clock.now(), self.first.logical_id, text))


def _causes(findings: list[Finding]) -> str:
    return " ".join(each.text for each in findings if each.label is Label.CAUSE)
