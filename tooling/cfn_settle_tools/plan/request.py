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

        made = update.id_of(logical_id)
        self.physical_id = made if self.kind.target_of(made) else ""
        self.retry = logical_id in update.held and update.held[logical_id].status == "UPDATE_FAILED"
        self.after = declared.properties(logical_id)
        self.before, self.old_applied = self._last_applied()
        self.old = self._parsed(self.before if self.physical_id else {})
        self.new = self._parsed(self.after)
        self.verdict = Verdict(Action.ADDED) if self._is_still_to_make(verdict) else verdict
        # The templates' verdict passes over properties that stay the same.
        checked = self.after and self.is_sent
        if checked and (problems := pack.schema_of(self.kind).inspect(self.after)[1]):
            self.verdict = Verdict(Action.REFUSED, ("Properties",), str(problems[0]))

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
        deployed = evaluated(self.declared.comparison.before, self.logical_id)
        if not (self.retry and self.stack and self.after):
            return deployed, True
        applied, shown = old_properties(deployed, self.after, self.stack.history(self.logical_id))
        return applied | {name: value for name, value in deployed.items() if is_open(value)}, shown

    def _parsed(self, properties: Json) -> Json:
        return pack.schema_of(self.kind).parse_lenient(properties) if properties else {}

    def _is_still_to_make(self, verdict: Verdict) -> bool:
        """After a failure with rollback off, the deployed template has what was never made."""
        wanted = self.declared.comparison.after.exists(self.logical_id) is True
        refused = verdict.effect is Action.REFUSED and self.logical_id not in self.update.held
        return wanted and not (self.physical_id or refused)
