"""`status --watch`: follows the stack's deploy, or with none under way, ECS's own rollouts."""

from cfn_settle.core import clock
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.rollout.verdict import Waiting
from cfn_settle_tools.account import inventory
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.status.rollout import LatestRollout
from cfn_settle_tools.status.survey import visible_packs
from cfn_settle_tools.watch.news import Feed, News
from cfn_settle_tools.watch.operation import Operation
from cfn_settle_tools.watch.watcher import POLL, Watcher


def follow(reader: Reader, root: Stack, feed: Feed) -> Operation | None:
    """The deploy, once it has ended. None if there was none."""
    if not (deploy := Watcher(reader, root.id, feed).attach()):
        _follow_rollouts(reader, root, feed)
    return deploy


def _follow_rollouts(reader: Reader, root: Stack, feed: Feed) -> None:
    feed.add(News(clock.now(), root.name, f"{root.status}: no deploy is under way."))
    stacks = Stacks(reader)
    chosen = stacks.with_nested(root)
    found = inventory.resources_in(stacks, chosen, visible_packs(stacks, chosen, []))
    services = {each.target: each for each in found if each.target and each.kind is EcsService}
    while True:
        rolling_out = False
        targets = Targets(reader)
        targets.load_services(services)
        for arn, each in services.items():
            live = targets.service(arn)
            judged = live and LatestRollout(reader, live, each.properties or {}).judge()
            if isinstance(judged, Waiting):
                rolling_out = True
                news = News(clock.now(), each.record.logical_id, judged.state)
                feed.once((arn, judged.state), news)
        feed.flush()
        if not rolling_out:
            return
        clock.sleep(POLL)
