"""`status --watch`: follows a deploy through the stack's events, ECS and the handlers' log."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService, naming, state
from cfn_settle.ecs_service.rollout.facts import Waiting
from cfn_settle_tools.account import inventory
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import STACK, Stack, StackResource, Stacks, properties_in
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.status.races import Races
from cfn_settle_tools.status.result import News
from cfn_settle_tools.status.rollout import Rollout
from cfn_settle_tools.status.survey import named, visible_packs
from cfn_settle_tools.template.pack import schema_of

POLL = 5
_STARTS = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "DELETE_IN_PROGRESS", "IMPORT_IN_PROGRESS"}
_SUCCESSES = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "DELETE_COMPLETE", "IMPORT_COMPLETE"}


class Watch:
    def __init__(self, reader: Reader, stack_name: str, tell: Callable[[News], None]) -> None:
        self._reader = reader
        self._tell = tell
        self._root = named(reader, Stacks(reader), stack_name)
        self.stack_id = self._root.id
        self._since = clock.now()
        self._stacks = {self._root.id: self._root}
        # The latest event of each resource that is changing, by stack id and logical id.
        self._working: dict[tuple[str, str], Json] = {}
        self._seen: set[str] = set()
        self._progress: dict[str, str] = {}

    def follow(self) -> bool:
        """Whether the deploy succeeded. With none under way, it follows rollouts that ECS has."""
        if not self._root.in_progress:
            self._follow_rollouts()
            return True
        self._since = next(_start_times(self._root), self._since)
        races = Races(self._reader, self._since)
        while True:
            # The status is read first, so that no event comes between the two reads unseen.
            root = named(self._reader, Stacks(self._reader), self.stack_id)
            news = [*self._stack_events(), *self._services(self._changing())]
            news += races.news(self._stacks)
            for each in sorted(news, key=lambda each: each.at):
                self._tell(each)
            if not root.in_progress:
                return root.status in _SUCCESSES
            clock.sleep(POLL)

    def _follow_rollouts(self) -> None:
        stacks = Stacks(self._reader)
        chosen = stacks.with_nested(self._root)
        found = inventory.take(self._reader, stacks, chosen, visible_packs(stacks, chosen, []))
        services = {
            each.target: (each.record.logical_id, each.properties or {})
            for each in found
            if each.target and each.kind is EcsService
        }
        self._tell(
            News(clock.now(), self._root.name, f"{self._root.status}: no deploy is under way.")
        )
        while True:
            for each in self._services(services):
                self._tell(each)
            if not self._progress:
                return
            clock.sleep(POLL)

    def _stack_events(self) -> Iterator[News]:
        # One that has ended stays for one more poll, for the last of ECS's events.
        self._working = {
            key: event
            for key, event in self._working.items()
            if event["ResourceStatus"].endswith("_IN_PROGRESS")
        }
        pending = list(self._stacks.values())
        for stack in pending:
            unseen = takewhile(
                lambda event: event["EventId"] not in self._seen and _at(event) >= self._since,
                stack.events(),
            )
            for event in reversed(list(unseen)):
                self._seen.add(event["EventId"])
                record = StackResource.of(event)
                nested = record.type == STACK and record.physical_id not in ("", *self._stacks)
                if nested and (child := Stacks(self._reader).find(record.physical_id)):
                    pending.append(self._stacks.setdefault(child.id, child))
                if record.is_custom:
                    self._working[stack.id, record.logical_id] = event
                if record.is_custom or record.type == STACK or record.status.endswith("_FAILED"):
                    text = f"{record.status} {record.reason}".strip()
                    yield News(_at(event), record.logical_id, text)

    def _changing(self) -> dict[str, tuple[str, Json]]:
        """Until it answers, a Create or a replacement has no id but what its properties give."""
        services: dict[str, tuple[str, Json]] = {}
        for (stack_id, logical_id), event in self._working.items():
            record = self._stacks[stack_id].resources().get(logical_id)
            arns = [event.get("PhysicalResourceId") or (record.physical_id if record else "")]
            properties = {}
            if event["ResourceType"] == EcsService.type_name:
                properties = schema_of(EcsService).parse_lenient(properties_in(event))
            if properties:
                arns.append(
                    naming.service_arn(Arn.parse(stack_id), stack_id, logical_id, properties)
                )
            services |= {arn: (logical_id, properties) for arn in arns if EcsService.target_of(arn)}
        return services

    def _services(self, services: dict[str, tuple[str, Json]]) -> Iterator[News]:
        targets, before = Targets(self._reader), self._progress
        targets.load_services(services)
        self._progress = {}
        for arn, (logical_id, properties) in services.items():
            if (live := targets.service(arn)) is None:
                continue
            for event in reversed(state.events(live, self._since)):
                if (key := f"{arn} {event['createdAt']} {event['message']}") not in self._seen:
                    self._seen.add(key)
                    yield News(state.created(event), logical_id, event["message"])
            if isinstance(judged := Rollout(self._reader, live, properties).judge(), Waiting):
                self._progress[arn] = judged.state
                if before.get(arn) != judged.state:
                    yield News(clock.now(), logical_id, judged.state)


def _at(event: Json) -> float:
    return float(event["Timestamp"].timestamp())


def _start_times(stack: Stack) -> Iterator[float]:
    for event in stack.events():
        if event.get("PhysicalResourceId") == stack.id and event["ResourceStatus"] in _STARTS:
            yield _at(event)
