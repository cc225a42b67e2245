"""What CloudFormation will ask of one resource, by the two templates and the stack's records."""

from contextlib import AbstractContextManager
from typing import Any, ClassVar

from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack.previous import old_properties
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.account.templates import evaluated
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.template.verdict import Action, Verdict


class Request:
    """Properties may hold open values, and are empty where there is no resource."""

    kind: ClassVar[type[Resource]]

    def __init__(
        self, update: StackUpdate, declared: Declared, logical_id: str, verdict: Verdict
    ) -> None:
        self.update = update
        self.declared = declared
        self.logical_id = logical_id
        self.name = update.name_of(logical_id)
        self.deploy = update.deploy
        self.reader = update.deploy.reader
        self.targets = update.deploy.targets
        # The pack that serves the request, once that has been found.
        self.pack: Pack | None = None

        record = update.held.get(logical_id)
        self.status = record.status if record else ""
        # Empty unless the resource has a target. A Create that failed leaves an id that names none.
        recorded_id = update.id_of(logical_id)
        self.physical_id = recorded_id if self.kind.target_of(recorded_id) else ""
        # The evaluated properties. `old_applied` is False if `before` may be a failed update's.
        self.after = declared.properties(logical_id)
        self.before, self.old_applied = self._last_applied()
        # The same, as the handler parses them.
        self.old = self._parsed(self.before if self.physical_id else {})
        self.new = self._parsed(self.after)

        self.verdict = Verdict(Action.ADDED) if self._is_still_to_make(verdict) else verdict
        # The templates' verdict passes over properties that stay the same.
        if (
            self.after
            and self.is_sent
            and (problems := schema_of(self.kind).inspect(self.after)[1])
        ):
            self.verdict = Verdict(Action.REFUSED, ("Properties",), str(problems[0]))

    @property
    def retry(self) -> bool:
        """Whether its last update failed with rollback off."""
        return self.status == "UPDATE_FAILED"

    @property
    def is_sent(self) -> bool:
        changed = self.verdict.effect is not Action.NO_CHANGE or self.before != self.after
        return changed or self.retry

    @property
    def expected(self) -> Outcome:
        return Outcome.of(self.verdict)

    def is_owner(self, owner: Owner | None) -> bool:
        return owner is not None and owner.resource == (self.update.stack_id, self.logical_id)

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
        deployed = evaluated(self.declared.comparison.before, self.logical_id)
        stack = self.update.stack
        if not (stack and self.retry and self.after):
            return deployed, True
        applied, shown = old_properties(deployed, self.after, stack.history(self.logical_id))
        return applied | {name: value for name, value in deployed.items() if is_open(value)}, shown

    def _parsed(self, properties: Json) -> Json:
        return schema_of(self.kind).parse_lenient(properties) if properties else {}

    def _is_still_to_make(self, verdict: Verdict) -> bool:
        """After a failure with rollback off, the deployed template has what was never made."""
        if self.physical_id or self.declared.comparison.after.exists(self.logical_id) is not True:
            return False
        # A refused change does not stand in the way of a Create that is tried again.
        return verdict.effect is not Action.REFUSED or self.status.endswith("_FAILED")
