"""Create, Update and Delete, the same for every type."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import (
    Failure,
    Interruption,
    NotYet,
    OutOfTime,
    RequestAbandoned,
    WatchdogFired,
)
from cfn_settle.core.protocol.deleting import Remover
from cfn_settle.core.protocol.response import Response
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Removal, Resource, Result
from cfn_settle.core.run import STALE_READS
from cfn_settle.core.stack import previous
from cfn_settle.core.stack.barrier import STACK_BEHIND
from cfn_settle.core.stack.records import Record

# Keys of the callback context, which a hand-off carries from one release to the next.
_REPLACEMENT = "replacement"
_UNDOING = "undoing"
# Time for CloudFormation to record a response, so that one read is usually enough.
_RESPONSE_SHOWS_IN = 3


class Lifecycle:
    def __init__(self, resource: Resource) -> None:
        self._resource = resource
        self._run = resource.run
        self._request = resource.run.request
        self._context = self._request.callback_context
        self._raw = self._request.event.get("ResourceProperties")
        self._target_to_confirm = ""

    def create(self) -> Response:
        properties = self._accept()
        target = self._resource.target_for(properties)
        if target is None:
            raise Failure("The properties do not say what to create.")
        return self._make(target, lambda: self._resource.create(target, properties))

    def update(self) -> Response:
        resource, physical_id = self._resource, self._request.named_id
        new = self._accept()
        if resource.target_of(physical_id) is None:
            # With rollback disabled, a resource whose Create failed can be sent an Update. No
            # Delete names the target of a failed Update, so this is undone like a replacement.
            self._run.once(_REPLACEMENT, lambda: resource.target_for(new))
            return self.create()
        old = self._old_properties()
        # A request that is no longer current still needs its target, to undo an earlier delivery.
        with self._unless_abandoned(), self._run.guard.checking(None):
            target = self._run.once(_REPLACEMENT, lambda: self._replacement(physical_id, old, new))
        if target is not None:
            return self._make(target, lambda: self._replace(physical_id, old, target, new))
        result = self._while_current(lambda: resource.update(physical_id, old, new))
        return self._succeed(Result(physical_id, result.attributes))

    def delete(self) -> Response:
        resource, request = self._resource, self._request
        done = Result(request.physical_id, {})
        if request.follows_failed_create and not self._from_our_account():
            return self._succeed(done)
        self._refuse_other_accounts()
        properties = resource.schema().parse_lenient(self._raw)
        self._run.retrier.retry_timeout = properties.get("RetryTimeout")
        if target := resource.target_of(request.named_id):
            settled = not request.follows_failed_create
            removal = Removal(target, request.named_id, properties, settled=settled)
            Remover(resource, removal).remove()
        elif target := resource.target_for(properties):
            # A cancelled Create gets an id that CloudFormation made up, and may have made a target.
            Remover(resource, Removal(target, "", properties)).remove()
        return self._succeed(done)

    def after_response(self, response: Response) -> None:
        """If a request was cancelled as it responded, no Delete may ever name its target."""
        target, run = self._target_to_confirm, self._run
        if not target:
            return

        def was_taken() -> bool:
            history = run.barrier.history()
            if not (history.ended or history.denied):
                raise NotYet(STACK_BEHIND, "The stack does not show the response yet.")
            ids = {attempt.physical_id for attempt in history.from_request}
            return response.physical_id in ids or not history.ended

        clock.sleep(_RESPONSE_SHOWS_IN)
        with suppress(OutOfTime, WatchdogFired), run.cleaning_up(), run.guard.checking(None):
            if run.retrier.until(was_taken, within=2 * run.barrier.allowance):
                return
            self._context[_UNDOING] = {"reason": "It was cancelled.", "answered": True}
            run.notes.clear()
            self._undo(target)
            message = f"CloudFormation did not take the response, so {target} is undone."
            run.telemetry.log("undo", " ".join([message, *run.notes]), "warning")

    def abort(self) -> None:
        """The wait cannot go on in another invocation. Undo a replacement in the time left."""
        if target := self._run.recall(_REPLACEMENT):
            self._run.timetable.hand_off_at = self._run.timetable.leave_by
            try:
                self._undo(target)
            except Interruption:
                self._run.note(f"Removing {target} did not finish, so check on it.")

    def explain(self, error: Exception) -> str:
        """The reason for a failure. Call it while the exception is being handled."""
        if isinstance(error, Failure | RequestAbandoned):
            return str(error)
        self._run.telemetry.log("fault", "Unexpected error.", "exception")
        return (
            f"cfn-settle met an error that it did not expect ({type(error).__name__}). "
            "Deploy again, and report it with the log."
        )

    def _accept(self) -> Json:
        self._refuse_other_accounts()
        schema = self._resource.schema()
        # A request that was handed off has been accepted, perhaps by an earlier release.
        refused = schema.inspect(self._raw)[1]
        deployed = bool(refused) and (self._request.hop > 0 or self._run.rolling_back())
        properties = schema.parse(self._raw, deployed=deployed)
        self._run.retrier.retry_timeout = properties.get("RetryTimeout")
        return properties

    def _from_our_account(self) -> bool:
        stack, home = Arn.parse(self._request.stack_id), self._run.home
        return (stack.partition, stack.account) == (home.partition, home.account)

    def _refuse_other_accounts(self) -> None:
        if not self._from_our_account():
            raise Failure(
                f"This function serves stacks of account {self._run.home.account} only. "
                "Deploy cfn-settle in the stack's own account, and use that ServiceToken."
            )

    def _old_properties(self) -> Json:
        old = self._request.event.get("OldResourceProperties")
        if self._run.history.retrying and isinstance(old, dict) and isinstance(self._raw, dict):
            history = self._run.barrier.history(self._is_success)
            old, known = previous.old_properties(old, self._raw, history)
            self._run.old_properties_unknown = not known
        return self._resource.schema().parse_lenient(old)

    def _is_success(self, event: Record) -> bool:
        ours = event.logical_id == self._request.logical_id
        return ours and event.status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"}

    def _replacement(self, physical_id: str, old: Json, new: Json) -> str | None:
        """A rollback returns to the former target, which the properties may no longer name."""
        resource = self._resource
        former_id = previous.id_before_operation(self._run.barrier.history())
        if (former := resource.target_of(former_id)) not in {None, resource.target_of(physical_id)}:
            return former
        return resource.replacement(physical_id, old, new)

    def _while_current(self, work: Callable[[], Result]) -> Result:
        self._run.guard.before_change()
        if self._run.history.retrying:
            # Reads of the target may not show the failed attempt's last change yet.
            failed_at = self._run.barrier.history().earlier[-1].ended
            self._run.pause(failed_at + STALE_READS - self._request.issued_at)
        with self._unless_abandoned():
            return work()

    @contextmanager
    def _unless_abandoned(self) -> Iterator[None]:
        try:
            yield
        except Failure:
            # A later request may be the cause, as when a rollback replaces our deployment.
            self._run.guard.poll()
            raise

    def _make(self, target: str, work: Callable[[], Result]) -> Response:
        """CloudFormation sends Delete after a failed Create. It never learns the id of a failed
        replacement or of a cancelled request, so those targets are undone here."""
        if _UNDOING not in self._context:
            try:
                result = self._while_current(work)
                self._target_to_confirm = target
                return self._succeed(result)
            except RequestAbandoned as abandoned:
                if not abandoned.undo:
                    raise
                undoing = {"reason": str(abandoned), "answered": abandoned.answered}
            except Interruption:
                raise
            except Exception as error:
                if not self._run.recall(_REPLACEMENT):
                    self._target_to_confirm = target
                    raise
                undoing = {"reason": self.explain(error), "answered": False}
            self._context[_UNDOING] = undoing

        self._undo(target)
        if self._context[_UNDOING]["answered"]:
            raise RequestAbandoned("it has been answered", answered=True)
        raise Failure(self._context[_UNDOING]["reason"])

    def _replace(self, physical_id: str, old: Json, target: str, new: Json) -> Result:
        result = self._resource.replace(physical_id, old, target, new)
        if result.physical_id == target:
            return result
        # A rollback to an earlier target reuses that target's id, which says who created it.
        known = self._resource.in_history(target, self._run.barrier.history())
        return Result(known.id_awaiting_cleanup or result.physical_id, result.attributes)

    def _undo(self, target: str) -> None:
        properties = self._resource.schema().parse_lenient(self._raw)
        removal = Removal(target, self._context.get("physical_id", ""), properties, undo=True)
        try:
            with self._run.cleaning_up():
                Remover(self._resource, removal).remove()
        except Failure as failure:
            self._run.note(f"Removing {target} did not finish, so check on it: {failure}")

    def _succeed(self, result: Result) -> Response:
        reason = " ".join(self._run.notes)
        bulky = self._resource.bulky_attribute
        return Response("SUCCESS", result.physical_id, reason, result.attributes, bulky)
