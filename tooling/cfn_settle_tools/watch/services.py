"""Follows the rollout of one service, native or ours, with the handlers' judge and diagnosis."""

import re

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding, Label, cause
from cfn_settle.ecs_service import EcsService, naming, state
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Waiting
from cfn_settle.ecs_service.rules import ROLLOUT
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.watch.news import Feed, News
from cfn_settle_tools.watch.rollout import Rollout

# By then an update has started its deployment, if it is going to start one.
_NO_DEPLOYMENT = clock.minutes(1)
_IDS = re.compile(r"^\(service [\w-]+\) (\(deployment [\w/-]+\) )?|:( \(task [\w-]+\))+")


class ServiceWatch:
    """One Create or Update of a resource, from its `first` event on."""

    def __init__(self, reader: Reader, feed: Feed, first: Record) -> None:
        self.first = self.latest = first
        self.is_failing = False
        self._reader = reader
        self._feed = feed
        self._given = first.given or {}
        is_ours = first.resource_type == EcsService.type_name and self._given
        self._properties = schema_of(EcsService).parse_lenient(self._given) if is_ours else {}
        self._live: Json = {}
        self._rollout: Rollout | None = None
        self._warned = self._explained = False
        reader.conceal(self._given)

    @property
    def arns(self) -> list[str]:
        """Until ours answers, a Create or a replacement has no id but what its properties give."""
        arn = self.latest.physical_id.partition("|")[0]  # The native id may be `<arn>|<cluster>`.
        if arn.count("/") == 1:  # An old, short ARN does not name the cluster.
            arn = arn.replace("/", f"/{name_in(str(self._given.get('Cluster', 'default')))}/")
        found = [arn]
        if self._properties:
            ids = self.first.stack_id, self.first.logical_id
            found.append(naming.service_arn(Arn.parse(ids[0]), *ids, self._properties))
        return list(filter(EcsService.target_of, found))

    def poll(self, targets: Targets) -> None:
        self.is_failing = False
        self._read(targets)
        if not (self._live and (rollout := self._rollout_now())):
            return
        rollout.live = self._live
        judged, seen = rollout.follower.poll(), rollout.follower.seen
        match judged:
            case Failed() if not self._explained:
                self._explain(judged)
            case Waiting() if judged.rule is ROLLOUT:
                self._say(f"{judged.state} {judged.advice or ''}".strip())
                if not (judged.more_time_helps or self._warned):
                    self._warn()
            case Done() if seen.is_new and seen.wait_for != "Active":
                self._say(f"{seen.label} is up.")
        self.is_failing = isinstance(judged, Failed)

    def end(self) -> None:
        """Tells the last of ECS's events."""
        self._read(Targets(self._reader))

    def findings(self) -> tuple[Finding, ...] | None:
        """For a resource that has failed. Empty if they have been told, None if there are none."""
        if self._explained:
            return ()
        found = self._diagnose()
        return tuple(found) if _causes(found) else None

    def _read(self, targets: Targets) -> None:
        found = filter(None, map(targets.service, self.arns))
        self._live = max(found, key=state.created, default={})
        for event in reversed(state.events(self._live, self.first.at)):
            self._say(f"ECS: {_IDS.sub('', event['message'])}", state.created(event))

    def _rollout_now(self) -> Rollout | None:
        """An earlier deployment's failure says nothing of an update that may mend it."""
        if self._rollout and self._rollout.follower.seen.is_new:
            return self._rollout
        live, began = self._live, self.first.at
        if new := [each for each in state.listed(live) if state.created(each) >= began]:
            self._rollout = self._begin_rollout()
            self._rollout.follower.turn_to(max(new, key=state.created))
        elif state.has_failed(live) or state.is_going_back(live):
            self._rollout = None
        elif self._rollout is None and clock.now() - began >= _NO_DEPLOYMENT:
            self._rollout = self._begin_rollout()
        return self._rollout

    def _begin_rollout(self) -> Rollout:
        on_error = self._feed.failed_read
        return Rollout(self._reader, self._live, self._properties, self.first.at, on_error)

    def _warn(self) -> None:
        self._warned = True
        if causes := _causes(self._diagnose()):
            self._say(f"{causes} Waiting, in case that ends.")

    def _explain(self, failed: Failed) -> None:
        said = [cause(f"ECS says: {failed.detail}")] if failed.detail else []
        found = *failed.findings, *said, *self._diagnose(failed.cause + failed.detail)
        text = failed.headline or failed.cause
        self._feed.add(News(clock.now(), self.first.logical_id, text, True, found))
        self._explained = True

    def _diagnose(self, said: str = "") -> list[Finding]:
        return self._rollout.findings(said) if self._rollout else []

    def _say(self, text: str, at: float | None = None) -> None:
        """A crash loop starts tasks over and over, and goes back and forth between two counts."""
        if not self._explained:
            self._feed.once((self, text), News(at or clock.now(), self.first.logical_id, text))


def _causes(findings: list[Finding]) -> str:
    return " ".join(each.text for each in findings if each.label is Label.CAUSE)
