"""Runs a deploy under supervision, or attaches to one. No fault or signal loses its result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from cfn_settle.core.errors import AwsError
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.supervise.child import BY_SIGNAL, NOT_EXECUTABLE, NOT_FOUND, Child
from cfn_settle_tools.supervise.report import Report
from cfn_settle_tools.supervise.supervision import Supervision, not_followed

FAILED = 2


class Signalled(BaseException):
    """Ctrl-C, or a CI runner's SIGTERM."""

    def __init__(self, number: int) -> None:
        self.number = number


@dataclass
class Supervisor:
    """`begin` makes the first call to AWS, so it can fail or be interrupted."""

    begin: Callable[[], Supervision]
    report: Report
    _supervision: Supervision | None = None

    def attach(self) -> int:
        supervision = None
        try:
            supervision = self.begin()
            operation = supervision.attach()
        except Signalled as signalled:
            last_seen = supervision.result(supervision.own) if supervision else ""
            self.report.finish(f"Interrupted. {last_seen}".strip())
            return BY_SIGNAL + signalled.number
        self.report.finish(supervision.result([operation]), succeeded=operation.succeeded)
        return 0 if operation.succeeded else FAILED

    def run(self, command: Sequence[str]) -> int:
        """The exit status is the command's, whatever becomes of the supervision."""
        report = self.report
        try:
            with self._unsupervised_after_a_fault():
                self._supervision = self.begin()
                self._supervision.take_baseline()
            child = Child(command, to_stderr=report.as_markdown)
        except Signalled as signalled:
            report.finish("Interrupted. The command was not run.")
            return BY_SIGNAL + signalled.number
        except OSError as error:
            report.finish(f"Cannot run {command[0]}: {error.strerror}.")
            return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE
        status = self._wait_for(child)
        if supervision := self._supervision:
            deployed = not supervision.own or any(each.succeeded for each in supervision.own)
            report.finish(supervision.result_of_command(status), succeeded=deployed and not status)
        else:
            report.finish(not_followed(report.stack_name, status), succeeded=not status)
        return status

    def _wait_for(self, child: Child) -> int:
        """A signal ends the supervision, goes to the command, and cancels nothing."""
        number = 0
        while True:
            try:
                if number:
                    child.pass_on(number)
                elif self._supervision:
                    with self._unsupervised_after_a_fault():
                        self._supervision.follow(child)
                return child.wait()
            except Signalled as signalled:
                number = signalled.number

    @contextmanager
    def _unsupervised_after_a_fault(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._supervision = None
            said = str(error) if isinstance(error, CannotRun | AwsError) else repr(error)
            self.report.feed.warn(f"The deploy goes on unsupervised. {said}")
            self.report.feed.flush()
