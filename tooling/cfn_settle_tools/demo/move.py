"""The demo's second stack: an AWS::ECS::Service is supervised, then moved onto the pack."""

from pathlib import Path

from cfn_settle_tools.demo.deployer import Deployer, working_copy

_TEMPLATE = "legacy.yaml"
_TAGGING = {"TagResource", "UntagResource"}


class Move:
    def __init__(self, deployer: Deployer) -> None:
        self._deployer = deployer
        self._aws = deployer.sandbox.aws
        self._stack = deployer.stack("legacy")

    def run(self) -> None:
        deployer = self._deployer
        with working_copy(_TEMPLATE):
            deployer.console.heading("Create a stack with a native AWS::ECS::Service")
            outputs = deployer.require(self._stack.create(Path(_TEMPLATE).read_text())).outputs
            self._supervise()
            self._deploy("adopt", "Move it. First deploy: Custom::EcsService adopts it", outputs)
            self._deploy("finish", "Second deploy: the native resource goes", outputs)
        deployer.console.heading("Delete the moved stack")
        deployer.require(self._stack.delete())
        deployer.verify(not self._aws.ecs.active(), "the service was the pack's, and is deleted")

    def _supervise(self) -> None:
        deployer, serving = self._deployer, self._task_definition()
        deployer.console.heading("A missing image would hang it for hours. Supervise the deploy")
        self._stack.begin_update(None, {"Image": "app:missing"})
        deployer.command("supervise", "--stack-name", self._stack.name, "--cancel", expect=2)
        deployer.require_rollback(self._stack.follow(quietly=True), "cancelled")
        deployer.verify(self._task_definition() == serving, "the service runs its old revision")

    def _task_definition(self) -> str:
        [arn] = self._aws.ecs.active()
        return str(self._aws.ecs.find(arn).state["taskDefinition"])

    def _deploy(self, step: str, heading: str, outputs: dict[str, str]) -> None:
        deployer, earlier = self._deployer, len(self._aws.calls)
        deployer.console.heading(heading)
        deployer.command("migrate", step, "--write", _TEMPLATE)
        outcome = deployer.require(self._stack.update(Path(_TEMPLATE).read_text()))
        changes = {call.operation for call in self._aws.calls[earlier:] if call.changes}
        deployer.verify(changes <= _TAGGING, "nothing but tags changed in ECS")
        deployer.verify(outcome.outputs == outputs, "the export has the same value")
