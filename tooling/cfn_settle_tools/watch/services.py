"""Follows the rollout of one service, native or ours, with the handlers' judge and diagnosis."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding, Label, cause
from cfn_settle.ecs_service import EcsService, log_options, naming, state
from cfn_settle.ecs_service.rollout import applied
from cfn_settle.ecs_service.rollout.facts import Done, Failed, Goal, Waiting
from cfn_settle.ecs_service.rollout.follower import Follower
from cfn_settle.ecs_service.rules import ROLLOUT
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.watch.news import News

TYPES = {EcsService.type_name, EcsService.native_type}

# By then an update has started its deployment, if it is going to start one.
_NO_DEPLOYMENT = clock.minutes(1)
_IDS = re.compile(r"^\(service [\w-]+\) (\(deployment [\w/-]+\) )?|:( \(task [\w-]+\))+")


class ServiceWatch:
    """One Create or Update of a resource. `record` is its latest event."""

    def __init__(
        self, reader: Reader, record: Record, on_error: Callable[[Exception], None]
    ) -> None:
        self.record = record
        self.began = record.at
        self.is_failing = False
        self.log_failed_read = on_error
        self._reader = reader
        self._given = record.given or {}
        self._properties: Json = {"WaitFor": "Stable"}
        if record.resource_type == EcsService.type_name:
            self._properties |= schema_of(EcsService).parse_lenient(self._given)
        self._live: Json = {}
        self._hidden = log_options.values_in(self._given)
        self._follower: Follower | None = None
        self._told: set[str] = set()
        self._warned = self._explained = False

    def describe(self) -> Json | None:
        return self._live

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        answer = self._reader.read(service, operation, **params)
        return dict(log_options.concealed_in(answer, self._hidden))

    @property
    def arns(self) -> list[str]:
        """Until ours answers, a Create or a replacement has no id but what its properties give."""
        record = self.record
        arn = record.physical_id.partition("|")[0]  # The native id may be `<arn>|<cluster>`.
        if arn.count("/") == 1:  # An old, short ARN does not name the cluster.
            arn = arn.replace("/", f"/{name_in(str(self._given.get('Cluster', 'default')))}/")
        found = [arn]
        if record.resource_type == EcsService.type_name and self._given:
            ids = (record.stack_id, record.logical_id)
            found.append(naming.service_arn(Arn.parse(record.stack_id), *ids, self._properties))
        return list(filter(EcsService.target_of, found))

    def progress(self, targets: Targets) -> Iterator[News]:
        self.is_failing = False
        yield from self._ecs_events(targets)
        if not (self._live and (follower := self._follower_now())):
            return
        match follower.poll():
            case Failed(why, detail) as failed:
                self.is_failing = True
                if not self._explained:
                    said = [cause(f"ECS says: {detail}")] if detail else []
                    found = [*failed.findings, *said, *self._findings(why + detail)]
                    yield self._failure(failed.headline or why, found)
            case Waiting(rule, doing, advice, more_time_helps) if rule is ROLLOUT:
                yield from self._once(f"{doing} {advice or ''}".strip())
                yield from () if more_time_helps else self._warning()
            case Done() if follower.goal.is_new and follower.goal.wait_for != "Active":
                yield from self._once(f"{follower.goal.label} is up.")

    def ending(self, targets: Targets) -> Iterator[News]:
        """The last of ECS's events."""
        yield from self._ecs_events(targets)

    def findings(self) -> tuple[Finding, ...] | None:
        """For a resource that has failed. Empty if they have been told, None if there are none."""
        if self._explained:
            return ()
        found = self._findings("")
        return tuple(found) if any(each.label is Label.CAUSE for each in found) else None

    def _ecs_events(self, targets: Targets) -> Iterator[News]:
        found = filter(None, map(targets.service, self.arns))
        live: Json = max(found, key=state.created, default={})
        self._hidden |= log_options.values_in(live)
        self._live = log_options.concealed_in(live, self._hidden)
        for event in reversed(state.events(self._live, self.began)):
            yield from self._once(f"ECS: {_IDS.sub('', event['message'])}", state.created(event))

    def _follower_now(self) -> Follower | None:
        """An earlier deployment's failure says nothing of an update that may mend it."""
        if self._follower and self._follower.goal.is_new:
            return self._follower
        live = self._live
        new = [each for each in state.listed(live) if state.created(each) >= self.began]
        if not new and (state.has_failed(live) or state.is_going_back(live)):
            self._follower = None
        elif new or (self._follower is None and clock.now() - self.began >= _NO_DEPLOYMENT):
            change = applied.of(live, {}, {}, self.began, follow=True)
            self._follower = Follower(self, Goal(change, self._properties, self.began))
            if new:
                self._follower.turn_to(max(new, key=state.created))
        return self._follower

    def _warning(self) -> Iterator[News]:
        if not self._warned:
            self._warned = True
            causes = [each.text for each in self._findings("") if each.label is Label.CAUSE]
            yield from (
                self._once(f"{' '.join(causes)} Waiting, in case that ends.") if causes else ()
            )

    def _findings(self, said: str) -> list[Finding]:
        return self._follower.findings(said, quotes_logs=True) if self._follower else []

    def _failure(self, text: str, findings: list[Finding]) -> News:
        self._explained = True
        return News(clock.now(), self.record.logical_id, text, True, tuple(findings))

    def _once(self, text: str, at: float | None = None) -> Iterator[News]:
        """A crash loop starts tasks over and over, and goes back and forth between two counts."""
        if text not in self._told and not self._explained:
            self._told.add(text)
            yield News(at or clock.now(), self.record.logical_id, text)
