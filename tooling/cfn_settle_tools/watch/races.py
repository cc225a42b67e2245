"""The races that the handlers are waiting out, which only their log tells of."""

import json
from collections.abc import Collection, Iterator

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.rules import AWS_UNAVAILABLE, Wait
from cfn_settle.ecs_service.rules import DEPLOYMENT_VISIBLE, ROLLOUT
from cfn_settle_tools.account.packs import packs_in
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stacks
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.watch.news import News

# Lines do not arrive in order, so each poll reads this far back again.
_OVERLAP = 60
_LOG_GROUPS = {f"{short_name(kind)}LogGroup" for kind in TYPES}
_WAITS = {rule for kind in TYPES.values() for rule in kind.rules if isinstance(rule, Wait)}
# ECS itself is asked how a rollout is going.
_SHOWN = {rule.name for rule in {AWS_UNAVAILABLE, *_WAITS} - {ROLLOUT, DEPLOYMENT_VISIBLE}}


class Races:
    def __init__(self, reader: Reader, since: float) -> None:
        self._reader = reader
        self._since = since
        self._groups: list[str] = []
        self._told: set[tuple[str, ...]] = set()
        self._denied = False

    def news(self, stack_ids: Collection[str]) -> list[News]:
        """Each race once when it starts or changes, and once when it is over."""
        if self._denied:
            return []
        started = clock.now()
        try:
            entries = [each for group in self._log_groups() for each in self._read(group)]
        except AwsError as error:
            self._denied = error.denied
            return [
                News(started, "cfn-settle", f"The handlers' waits are not shown. {error.cause}")
            ]
        self._since = max(self._since, started - _OVERLAP)
        news = []
        for at, entry in entries:
            key = entry["request_id"], entry["rule"], entry["message"]
            if entry["stack_id"] in stack_ids and key not in self._told:
                self._told.add(key)
                news.append(News(at, entry["logical_id"], _in_words(entry)))
        return news

    def _log_groups(self) -> list[str]:
        """Looked for again while there are none, as the deploy may bring a nested pack."""
        if not self._groups:
            stacks = [stack for stack in Stacks(self._reader).all() if packs_in([stack])]
            records = (record for stack in stacks for record in stack.resources().values())
            self._groups = [each.physical_id for each in records if each.logical_id in _LOG_GROUPS]
        return self._groups

    def _read(self, group: str) -> Iterator[tuple[float, Json]]:
        asked = {"startTime": int(self._since * 1000), "filterPattern": '"rule"'}
        for event in self._reader.items(
            "logs", "FilterLogEvents", "events", logGroupName=group, **asked
        ):
            try:
                entry = json.loads(event["message"])
            except ValueError:
                continue
            if entry.get("rule") in _SHOWN:
                yield event["timestamp"] / 1000, entry


def _in_words(entry: Json) -> str:
    match entry["event"]:
        case "settled":
            return f"That wait was over after {clock.spell(entry['waited'])}."
        case "retry":
            return f"AWS is not ready, so the call is repeated. {entry['message']}"
    return f"Waiting. {entry['message']}"
