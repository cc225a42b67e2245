"""`status --watch`: follows the stack's deploy, or with none under way, ECS's own rollouts."""

from collections.abc import Iterable

from cfn_settle.core import clock
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.rollout.facts import Waiting
from cfn_settle_tools.account import inventory, terminal
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.status.rollout import Rollout
from cfn_settle_tools.status.survey import named, visible_packs
from cfn_settle_tools.watch import result
from cfn_settle_tools.watch.news import News
from cfn_settle_tools.watch.watcher import POLL, Watcher


class Watch:
    """After `follow`, `result` is how the deploy ended, or empty if there was none."""

    def __init__(self, reader: Reader, stack_name: str, *, stderr: bool) -> None:
        self._reader = reader
        self._stderr = stderr
        self._root = named(reader, Stacks(reader), stack_name)
        self.stack_id = self._root.id
        self.result = ""

    def follow(self) -> bool:
        """Whether the deploy succeeded, if there was one."""
        operation = Watcher(self._reader, self.stack_id).attach(self._tell)
        if operation is None:
            self._follow_rollouts()
            return True
        self.result = result.of(self._root.name, operation)
        return operation.succeeded

    def _follow_rollouts(self) -> None:
        stacks, root = Stacks(self._reader), self._root
        chosen = stacks.with_nested(root)
        found = inventory.take(self._reader, stacks, chosen, visible_packs(stacks, chosen, []))
        services = {each.target: each for each in found if each.target and each.kind is EcsService}
        self._tell([News(clock.now(), root.name, f"{root.status}: no deploy is under way.")])
        told: dict[str, str] = {}
        while True:
            targets, states = Targets(self._reader), {}
            targets.load_services(services)
            for arn, each in services.items():
                live = targets.service(arn)
                judged = live and Rollout(self._reader, live, each.properties or {}).judge()
                if isinstance(judged, Waiting):
                    states[arn] = judged.state
            self._tell(
                News(clock.now(), services[arn].record.logical_id, said)
                for arn, said in states.items()
                if told.get(arn) != said
            )
            if not (told := states):
                return
            clock.sleep(POLL)

    def _tell(self, news: Iterable[News]) -> None:
        terminal.show(*(line for each in news for line in each.lines()), stderr=self._stderr)
