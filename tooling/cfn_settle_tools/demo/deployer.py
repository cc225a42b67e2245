"""Deploys the pack and the demo's stacks on the local AWS, and reports their events."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.demo.console import Console
from cfn_settle_tools.demo.reporter import Reporter
from cfn_settle_tools.sandbox import SPEED, Sandbox
from cfn_settle_tools.sandbox.driver import Outcome, StackDriver


class StepFailed(Exception):
    """A step of the demo did not end as it should. Each argument is a line to print."""


class Deployer:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.console = Console()
        self.reporter = Reporter(sandbox, self.console)
        account, region = sandbox.aws.account.number, sandbox.aws.account.region
        self.sender = "777788889999" if account == "444455556666" else "444455556666"
        # RAM does not let an account leave a share that holds one of these.
        theirs = f"arn:aws:route53resolver:{region}:{self.sender}:resolver-query-log-config/rqlc-1"
        sandbox.races.seed([theirs])

    def deploy_pack(self, **parameters: str) -> None:
        self.console.heading(f"Deploy the pack. The local AWS's clock runs {SPEED} times as fast")
        outputs = self.sandbox.install_pack(**parameters)
        served = [name for name in outputs if f"Custom::{name}" in TYPES]
        self.console.line(f"template.yaml serves {', '.join(served)}", "green")

    def stack(self, name: str) -> StackDriver:
        return self.sandbox.stack(name, self.reporter.events)

    def require(self, outcome: Outcome) -> Outcome:
        self.reporter.notes()
        if not outcome.succeeded:
            raise StepFailed(f"The stack is {outcome.status}. {outcome.cause}")
        return outcome

    def verify(self, holds: bool, fact: str) -> None:
        """`holds` comes from the state of the local AWS, not from a handler's answer."""
        if not holds:
            raise StepFailed(f"The local AWS does not confirm that {fact}.")
        self.console.detail(f"checked: {fact}")

    def require_rollback(self, outcome: Outcome, cause: str) -> None:
        self.reporter.notes()
        if outcome.status != "UPDATE_ROLLBACK_COMPLETE" or cause not in outcome.cause:
            said = f"The stack is {outcome.status}. {outcome.cause}"
            raise StepFailed(f"A rollback for {cause!r} was expected.", said)

    def command(self, *arguments: str, expect: int = 0) -> None:
        """Runs cfn-settle against the sandbox, and shows what it prints."""
        self.console.line(f"$ cfn-settle {shlex.join(arguments)}")
        with subprocess.Popen(
            [sys.executable, "-u", "-X", "utf8", "-m", "cfn_settle_tools", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as process:
            try:
                for line in filter(str.strip, process.stdout or ()):
                    self.console.detail(line.rstrip(), "cyan")
                status = process.wait()
            finally:
                process.kill()
        if status != expect:
            raise StepFailed(f"`cfn-settle {arguments[0]}` exited with {status}, not {expect}.")


@contextmanager
def working_copy(name: str) -> Iterator[None]:
    """Work in an empty folder that holds one of the demo's templates, and no samconfig.toml."""
    with TemporaryDirectory(prefix="cfn-settle-") as folder, chdir(folder):
        shutil.copyfile(Path(__file__).with_name(name), name)
        yield
