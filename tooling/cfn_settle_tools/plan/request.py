"""What CloudFormation will ask of one resource, by the two templates and the stack's records."""

from contextlib import AbstractContextManager
from typing import Any, ClassVar

from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack.previous import old_properties
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.plan.declared import Declared, written
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.verdict import Action, Verdict


class Request:
    """`before` and `after` are its evaluated properties, and `old` and `new` are those as the
    handler parses them. All may hold open values. Each is empty where there is no resource, as is
    `physical_id`.

    `retry` says that the last update failed with rollback off, and `old_applied` is False if `old`
    may be that update's. `pack` is the one that serves it, once that has been found.
    """

    kind: ClassVar[type[Resource]]

    def __init__(
        self, update: StackUpdate, declared: Declared, logical_id: str, verdict: Verdict
    ) -> None:
        self.update, self.declared, self.logical_id = update, declared, logical_id
        self.deploy, self.stack, self.name = update.deploy, update.stack, update.name_of(logical_id)
        self.reader, self.targets = self.deploy.reader, self.deploy.targets
        self.stack_id = self.stack.id if self.stack else ""
        self.pack: Pack | None = None

        self.record = update.held.get(logical_id)
        self.retry = bool(self.record and self.record.status == "UPDATE_FAILED")
        made = self.record and self.record.created and self.kind.target_of(self.record.physical_id)
        self.physical_id = self.record.physical_id if self.record and made else ""
        self.after = declared.properties(logical_id)
        self.before, self.old_applied = self._last_applied()
        self.old = self._parsed(self.before if made else {})
        self.new = self._parsed(self.after)
        self.verdict = verdict
        self._correct_verdict()

    @property
    def is_sent(self) -> bool:
        changed = self.verdict.effect is not Action.NO_CHANGE or self.before != self.after
        return changed or self.retry

    @property
    def expected(self) -> Outcome:
        return Outcome.of(self.verdict)

    def is_owner(self, owner: Owner | None) -> bool:
        return owner is not None and owner.resource == (self.stack_id, self.logical_id)

    def checking(self, what: str) -> AbstractContextManager[None]:
        return self.deploy.plan.checking(self.name, what)

    def fail(self, text: str) -> None:
        self.deploy.plan.fail(self.name, text)

    def missing(self, what: str, name: str, place: str = "") -> None:
        self.fail(f'{what} "{name}" does not exist in {place or self.reader.place}.')

    def need(self, parameter: str, *values: Any) -> None:
        """The request fails unless this parameter of the pack allows the values."""
        for value in values:
            with self.checking(f"Whether {parameter} allows what it needs"):
                if self.pack and value:
                    self.deploy.bounds.need(self.name, self.declared, self.pack, parameter, value)

    def _last_applied(self) -> tuple[Json, bool]:
        """After a failure with rollback off, the deployed template is the one that failed."""
        deployed = written(self.declared.comparison.before, self.logical_id)
        if not (self.retry and self.stack and self.after):
            return deployed, True
        applied, shown = old_properties(deployed, self.after, self.stack.history(self.logical_id))
        return applied | {name: value for name, value in deployed.items() if is_open(value)}, shown

    def _parsed(self, properties: Json) -> Json:
        return pack.schema_of(self.kind).parse_lenient(properties) if properties else {}

    def _correct_verdict(self) -> None:
        """The deployed template may have a resource that was never made, or that is invalid."""
        wanted = self.declared.comparison.after.exists(self.logical_id) is True
        if (
            wanted
            and not self.physical_id
            and (self.record or self.verdict.effect is not Action.REFUSED)
        ):
            self.verdict = Verdict(Action.ADDED)
        if (
            self.after
            and self.is_sent
            and (problems := pack.schema_of(self.kind).inspect(self.after)[1])
        ):
            self.verdict = Verdict(Action.REFUSED, ("Properties",), str(problems[0]))
