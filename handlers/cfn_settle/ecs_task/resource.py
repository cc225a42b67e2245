"""A task that runs inside a deploy. The resource holds nothing but a task that has yet to stop."""

from cfn_settle.core.clock import minutes
from cfn_settle.core.errors import AwsError, Failure
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Effect, Holding, Plan, Removal, Resource, Result
from cfn_settle.ecs_common.home import require_at_home
from cfn_settle.ecs_task import properties, rules, tasks
from cfn_settle.ecs_task.own_tasks import OwnTasks
from cfn_settle.ecs_task.planning import Occasion, Verdict, whether_to_run
from cfn_settle.ecs_task.runner import Runner

_LOOK_BACK = minutes(6 * 60)


class EcsTask(Resource):
    type_name = "Custom::EcsTask"
    id_pattern = r"(cfn-settle/[\w-]+/[\w-]+/[0-9a-f]{16})"
    shares_targets = False
    rules = rules.RULES
    attributes = {}

    @classmethod
    def schema(cls) -> Schema:
        return properties.schema()

    @classmethod
    def plan(cls, old: Json, new: Json) -> Plan:
        occasion = Occasion(old, new)
        decision = whether_to_run(occasion)
        if decision.verdict is Verdict.RUN:
            return Plan(Effect.IN_PLACE, occasion.changed, "The task runs.")
        return Plan(Effect.NONE, why=decision.sentence if old != new else "")

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        return "a Delete runs nothing, and stops a running task only if the whole stack is going"

    def target_for(self, properties: Json) -> str:
        return tasks.started_by(self.run.request.stack_id, self.run.request.logical_id)

    def create(self, target: str, properties: Json) -> Result:
        return self._apply(target, None, properties)

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        return self._apply(physical_id, old, new)

    def find(self, removal: Removal) -> Holding | None:
        own = OwnTasks(self.run, removal.target, removal.properties, self._failed_properties())
        if not removal.whole_stack:
            own.name_those_running()
            return None
        try:
            return own if own.unfinished() else None
        except AwsError as error:
            if not error.denied:
                raise
            self.run.note(f"Running tasks were not looked for: {error}")
            return None

    def _apply(self, started_by: str, old: Json | None, new: Json) -> Result:
        run = self.run
        earlier = [old] if old else []
        _, verdict, sentence = whether_to_run(self._occasion(old, new))
        match verdict:
            case Verdict.REFUSE:
                raise Failure(sentence)
            case Verdict.SKIP:
                run.note(sentence)
                OwnTasks(run, started_by, new, earlier).name_those_running()
            case Verdict.RUN:
                require_at_home(run.home, new, "Cluster", "TaskDefinition")
                own = OwnTasks(run, started_by, new, earlier + self._failed_properties())
                Runner(own, new).run()
        return Result(started_by, {})

    def _occasion(self, old: Json | None, new: Json) -> Occasion:
        history = self.run.history
        status = history.operation.status
        idle = bool(status) and not status.endswith("_IN_PROGRESS")
        if self.run.request.action == "Create":
            return Occasion(None, new, idle=idle)
        rollback = history.operation.rolls_back if status else None
        retry = None if history.denied and not history.retrying else history.retrying
        return Occasion(old, new, rollback, retry, idle)

    def _failed_properties(self) -> list[Json]:
        """A request that failed may have left a task in another cluster."""
        failed = self.run.failed_properties(self.run.request.issued_at - _LOOK_BACK)
        return [self.schema().parse_lenient(each) for each in failed]
