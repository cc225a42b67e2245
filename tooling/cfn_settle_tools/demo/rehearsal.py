"""`demo --template`: the user's stack is created, updated to each later template, and deleted."""

from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle_tools.demo import preflight
from cfn_settle_tools.demo.adaptation import Adaptation
from cfn_settle_tools.demo.console import detail, heading
from cfn_settle_tools.demo.deployer import Deployer, StepFailed
from cfn_settle_tools.sandbox import Sandbox

# The demo shows that the properties work. What the pack may touch is for `plan` to say.
_UNBOUNDED = {
    "EcsLogGroupArns": "arn:*:logs:*:*:log-group:*",
    "EcsRoleArns": "*",
    "EcsTaskDefinitionArns": "*",
    "InstanceRoleArns": "*",
    "RamSenderAccountIds": "*",
    "RamShareArns": "*",
}


class Service(NamedTuple):
    """An ACTIVE service. `holders` are the logical ids whose physical id is its ARN."""

    holders: tuple[str, ...] = ()
    tasks: frozenset[str] = frozenset()


class Rehearsal(Deployer):
    def __init__(
        self, sandbox: Sandbox, name: str, templates: list[preflight.UserTemplate]
    ) -> None:
        super().__init__(sandbox)
        self._stack = self.stack(name)
        self._deploys = [(each.file, self._adapt(each)) for each in templates]

    def run(self) -> None:
        # The clusters of other stacks are placeholders.
        self.aws.ecs.clusters.on_miss = lambda _: True
        self.deploy_pack(**_UNBOUNDED)
        if changes := [line for _, each in self._deploys for line in each.changes()]:
            heading("Fit the template to the local AWS (--parameter NAME=VALUE sets a value)")
        for line in dict.fromkeys(changes):
            detail(line, "dim")

        (file, adapted), *later = self._deploys
        heading(f"Create your stack from {file}")
        self._stack.create(self.sandbox.publish(adapted.template), adapted.parameters)
        self._show_outputs()
        for file, adapted in later:
            heading(f"Update it to {file}")
            self._update(adapted)

        heading("Delete it")
        self.require(self._stack.delete())
        for arn in self._services():
            detail(f"service {name_in(arn)} is still running", "yellow")

    def _adapt(self, template: preflight.UserTemplate) -> Adaptation:
        place = (self.aws.account, self.sender, self._stack.name)
        adapted = Adaptation(template.body, template.given, *place)
        if unattached := list(preflight.unattached_target_groups(adapted.original)):
            raise StepFailed(*unattached)
        self.sandbox.races.seed(adapted.arns())
        return adapted

    def _update(self, adapted: Adaptation) -> None:
        before = self._services()
        try:
            self._stack.update(self.sandbox.publish(adapted.template), adapted.parameters).wait()
        except AwsError as error:
            if "No updates are to be performed" not in error.message:
                raise
            detail("Nothing that the demo deploys has changed.")
            return
        after = self._services()
        for arn in before | after:
            detail(*verdict(arn, before.get(arn), after.get(arn)))
        self._show_outputs()

    def _show_outputs(self) -> None:
        for name, value in self.require(self._stack).items():
            detail(f"output: {name} = {value}")

    def _services(self) -> dict[str, Service]:
        rows = self._stack.call("DescribeStackResources")["StackResources"]
        found = {}
        with self.sandbox.server.lock:
            self.aws.account.catch_up()
            for arn in self.aws.ecs.active():
                holders = (r["LogicalResourceId"] for r in rows if r["PhysicalResourceId"] == arn)
                tasks = self.aws.ecs.find(arn).tasks
                running = (name for name in tasks if tasks[name]["desiredStatus"] == "RUNNING")
                found[arn] = Service(tuple(holders), frozenset(running))
        return found


def verdict(arn: str, before: Service | None, after: Service | None) -> tuple[str, str]:
    """What an update did to a service, and the colour to say it in."""
    (held_by, had), (holders, has) = before or Service(), after or Service()
    service = f"service {name_in(arn)} ({', '.join(holders or held_by) or 'no resource'})"
    if after is None:
        return f"{service} was deleted (tasks stopped: {len(had)})", "red"
    if not holders:
        return f"{service} is in no stack now (tasks running: {len(has)})", "red"
    if before is None:
        return f"{service} is new (tasks started: {len(has)})", "yellow"
    if had == has:
        return f"{service} kept its ARN and its tasks ({len(has)})", "green"
    counts = f"kept: {len(had & has)}, stopped: {len(had - has)}, started: {len(has - had)}"
    return f"{service} kept its ARN, and its tasks changed ({counts})", "yellow"
