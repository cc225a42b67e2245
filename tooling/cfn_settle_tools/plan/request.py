"""What CloudFormation will ask of one resource, by the two templates and the stack's records."""

from contextlib import AbstractContextManager
from typing import Any

from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.stack import previous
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
    `physical_id`. `kind` is None for a native service.

    `retry` says that the last update failed with rollback off, and `old_applied` is False if `old`
    may be that update's. `pack` is the one that serves it, once that has been found.
    """

    def __init__(
        self, update: StackUpdate, declared: Declared, logical_id: str, verdict: Verdict
    ) -> None:
        self.update, self.declared, self.logical_id = update, declared, logical_id
        self.deploy, self.reader, self.stack = update.deploy, update.deploy.reader, update.stack
        self.name = update.name_of(logical_id)
        self.stack_id = self.stack.id if self.stack else ""
        self.pack: Pack | None = None

        comparison, record = declared.comparison, update.held.get(logical_id)
        self.definition = comparison.new.resource(logical_id) or comparison.old.resource(logical_id)
        self.kind = kind = pack.kind_of(self.definition)
        made = record and record.created and (kind is None or kind.target_of(record.physical_id))
        self.physical_id = record.physical_id if record and made else ""
        self.before = written(comparison.before, logical_id)
        self.after = written(comparison.after, logical_id)
        self.retry = bool(record and record.status == "UPDATE_FAILED" and self.after)
        self.old_applied = self._restore_before() if self.retry else True

        self.verdict = verdict
        never_made = not made and (record or verdict.effect is not Action.REFUSED)
        if never_made and comparison.after.exists(logical_id) is True:
            self.verdict = Verdict(Action.ADDED)
        self.old, self.new = self._parsed(self.before if made else {}), self._parsed(self.after)
        if kind and self.after and self.is_sent:
            for problem in pack.schema_of(kind).inspect(self.after)[1][:1]:
                self.verdict = Verdict(Action.REFUSED, ("Properties",), str(problem))

    @property
    def is_sent(self) -> bool:
        changed = self.verdict.effect is not Action.NO_CHANGE or self.before != self.after
        return changed or self.retry

    @property
    def expected(self) -> Outcome:
        """What the templates alone say."""
        removal = self.verdict.removal if self.verdict.effect is Action.REMOVED else None
        return Outcome(removal or self.verdict.effect, self.verdict.why)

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

    def _restore_before(self) -> bool:
        """After a failure with rollback off, the deployed template is the one that failed."""
        assert self.stack
        failed, history = self.before, self.stack.history(self.logical_id)
        applied, shown = previous.old_properties(failed, self.after, history)
        self.before = applied | {name: value for name, value in failed.items() if is_open(value)}
        return shown

    def _parsed(self, properties: Json) -> Json:
        return (
            pack.schema_of(self.kind).parse_lenient(properties) if self.kind and properties else {}
        )
