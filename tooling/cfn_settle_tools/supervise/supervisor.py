"""Runs a deploy under the watcher, or attaches to one, and gives its result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.supervise.cancel import CancellingReader
from cfn_settle_tools.supervise.child import BY_SIGNAL, NOT_EXECUTABLE, NOT_FOUND, Child
from cfn_settle_tools.supervise.report import Report
from cfn_settle_tools.supervise.supervision import Supervision
from cfn_settle_tools.watch import result
from cfn_settle_tools.watch.news import News
from cfn_settle_tools.watch.stack_events import Operation

FAILED = 2


class Signalled(BaseException):
    """Ctrl-C, or a CI runner's SIGTERM."""

    def __init__(self, number: int) -> None:
        self.number = number


class Supervisor:
    def __init__(
        self,
        stack_name: str,
        profile: str | None,
        region: str | None,
        report: Report,
        *,
        cancel: bool,
    ) -> None:
        self._name = stack_name
        self._account = profile, region
        self._report = report
        self._cancel = cancel
        self._supervision: Supervision | None = None

    def attach(self) -> int:
        try:
            supervision = self._begin()
            operation = supervision.attach()
        except Signalled as signalled:
            self._report.finish(f"Interrupted. {self._last_seen()}".strip(), succeeded=False)
            return BY_SIGNAL + signalled.number
        if operation is None:
            stack = supervision.watcher.stack
            status = f"is {stack.status}" if stack else f"does not exist in {supervision.place}"
            raise CannotRun(f"No operation is under way: stack {self._name} {status}.")
        self._report.finish(self._result(operation), succeeded=operation.succeeded)
        return 0 if operation.succeeded else FAILED

    def run(self, command: Sequence[str]) -> int:
        """The exit status is the command's, whatever becomes of the supervision."""
        try:
            with self._own_faults():
                self._begin().take_baseline()
            child = Child(command, to_stderr=self._report.as_markdown)
        except Signalled as signalled:
            self._report.finish("Interrupted. The command was not run.", succeeded=False)
            return BY_SIGNAL + signalled.number
        except OSError as error:
            self._report.finish(f"Cannot run {command[0]}: {error.strerror}.", succeeded=False)
            return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE
        status = self._see_through(child)
        own = self._supervision.own if self._supervision else []
        exited = f"The command exited with status {status}."
        if not own:
            said = f"{exited} {self._nothing_seen()}"
        elif own[-1].succeeded == (status == 0):
            said = self._result(*own)
        else:
            said = f"{self._result(*own)} {exited}"
        deployed = not own or any(each.succeeded for each in own)
        self._report.finish(said, succeeded=status == 0 and deployed)
        return status

    def _see_through(self, child: Child) -> int:
        """A signal ends the supervision, goes to the command, and cancels nothing."""
        number = 0
        while True:
            try:
                if number:
                    child.pass_on(number)
                elif self._supervision:
                    with self._own_faults():
                        self._supervision.follow(child)
                return child.wait()
            except Signalled as signalled:
                number = signalled.number

    def _begin(self) -> Supervision:
        reader = (CancellingReader if self._cancel else Reader)(*self._account)
        self._supervision = Supervision(reader, self._name, self._report, cancel=self._cancel)
        return self._supervision

    @contextmanager
    def _own_faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            said = str(error) if isinstance(error, CannotRun | AwsError) else repr(error)
            self._supervision = None
            text = f"The deploy goes on unsupervised. {said}"
            self._report.tell([News(clock.now(), "cfn-settle", text)])

    def _result(self, first: Operation, *later: Operation) -> str:
        """Only the first can have been cancelled."""
        culprit = self._supervision and self._supervision.canceller.cancelled_for
        why = f" It was cancelled, as the rollout of {culprit} failed." if culprit else ""
        rest = (result.of(self._name, each, later=True) for each in later)
        return " ".join([result.of(self._name, first) + why, *rest])

    def _last_seen(self) -> str:
        own = self._supervision.own if self._supervision else []
        return self._result(*own) if own else ""

    def _nothing_seen(self) -> str:
        supervision = self._supervision
        if not (supervision and supervision.has_baseline) or supervision.watcher.blind_since:
            return f"Stack {self._name} could not be followed."
        if supervision.watcher.stack is None:
            return f"There is no stack {self._name} in {supervision.place}."
        return f"It started no operation on stack {self._name}."
