"""Deploys the pack and the demo's stacks on the local AWS, and reports their events."""

from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.demo import console
from cfn_settle_tools.demo.reporter import Reporter
from cfn_settle_tools.sandbox import SPEED, Sandbox
from cfn_settle_tools.watch.driver import StackDriver


class StepFailed(Exception):
    """A step of the demo did not end as it should. Each argument is a line to print."""


class Deployer:
    """`sender` is the other account, which offers RAM shares."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.aws = sandbox.aws
        self.reporter = Reporter(sandbox)
        account = self.aws.account
        self.sender = "777788889999" if account.number == "444455556666" else "444455556666"
        # RAM does not let an account leave a share that holds one of these.
        theirs = f"{account.region}:{self.sender}"
        sandbox.races.seed([f"arn:aws:route53resolver:{theirs}:resolver-query-log-config/rqlc-1"])

    def deploy_pack(self, **parameters: str) -> None:
        console.heading(f"Deploy the pack. The local AWS's clock runs {SPEED} times as fast")
        outputs = self.sandbox.install_pack(**parameters)
        served = [name for name in outputs if f"Custom::{name}" in TYPES]
        self.reporter.line(f"template.yaml serves {', '.join(served)}", "green")

    def stack(self, name: str) -> StackDriver:
        return self.sandbox.stack(name, self.reporter.events)

    def require(self, stack: StackDriver, *, rollback_for: str = "") -> dict[str, str]:
        """Follows an operation that must succeed, or be rolled back. Returns the outputs."""
        operation = stack.wait()
        self.reporter.notes()
        said = f"The stack is {operation.status}. {operation.cause}"
        if rollback_for:
            if operation.status != "UPDATE_ROLLBACK_COMPLETE" or rollback_for not in said:
                raise StepFailed(f"A rollback for {rollback_for!r} was expected.", said)
        elif operation.failures or not operation.succeeded:
            raise StepFailed(said)
        return stack.outputs()
