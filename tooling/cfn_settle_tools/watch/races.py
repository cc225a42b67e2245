"""The races that the handlers are waiting out, which only their log tells of."""

import json

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.rules import AWS_UNAVAILABLE, Wait
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_service.rules import DEPLOYMENT_VISIBLE, ROLLOUT
from cfn_settle_tools.account.packs import packs_in
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stacks
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.watch.news import Feed, News

# Lines do not arrive in order, so each poll reads this far back again.
_OVERLAP = 60
_LOG_GROUPS = {f"{short_name(kind)}LogGroup" for kind in TYPES}
_WAITS = {rule for kind in TYPES.values() for rule in kind.rules if isinstance(rule, Wait)}
# ECS itself is asked how a rollout is going.
_SHOWN = {rule.name for rule in {AWS_UNAVAILABLE, *_WAITS} - {ROLLOUT, DEPLOYMENT_VISIBLE}}


class Races:
    """Tells of each race once when it starts or changes, and once when it is over."""

    def __init__(self, reader: Reader, feed: Feed) -> None:
        self._reader = reader
        self._feed = feed
        self._stack_ids: set[str] = set()
        self._since = 0.0
        self._groups: list[str] = []
        self._denied = False

    def notice(self, event: Record) -> None:
        if event.resource_type in TYPES:
            self._stack_ids.add(event.stack_id)
            self._since = self._since or event.at

    def poll(self) -> None:
        if self._denied or not self._stack_ids:
            return
        started = clock.now()
        try:
            # Looked for again while there are none, as the deploy may bring a nested pack.
            self._groups = self._groups or self._log_groups()
            for group in self._groups:
                self._read(group)
            self._since = max(self._since, started - _OVERLAP)
        except AwsError as error:
            self._denied = error.denied
            self._feed.warn(f"The handlers' waits are not shown. {error.cause}")

    def _log_groups(self) -> list[str]:
        stacks = [stack for stack in Stacks(self._reader).all() if packs_in([stack])]
        records = (record for stack in stacks for record in stack.resources().values())
        return [each.physical_id for each in records if each.logical_id in _LOG_GROUPS]

    def _read(self, group: str) -> None:
        start = int(self._since * 1000)
        asked = {"logGroupName": group, "startTime": start, "filterPattern": '"rule"'}
        for event in self._reader.items("logs", "FilterLogEvents", "events", **asked):
            try:
                entry = json.loads(event["message"])
            except ValueError:
                continue
            if entry.get("rule") in _SHOWN and entry["stack_id"] in self._stack_ids:
                news = News(event["timestamp"] / 1000, entry["logical_id"], _in_words(entry))
                self._feed.once((entry["request_id"], entry["rule"], entry["message"]), news)


def _in_words(entry: Json) -> str:
    match entry["event"]:
        case "settled":
            return f"That wait was over after {clock.spell(entry['waited'])}."
        case "retry":
            return f"AWS is not ready, so the call is repeated. {entry['message']}"
    return f"Waiting. {entry['message']}"
