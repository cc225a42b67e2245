"""`demo --template`: the user's stack is created, updated to each later template, and deleted."""

from dataclasses import dataclass

from botocore.exceptions import ClientError

from cfn_settle.core.arn import name_in
from cfn_settle_tools.demo import preflight
from cfn_settle_tools.demo.adaptation import Adaptation
from cfn_settle_tools.demo.deployer import Deployer, StepFailed
from cfn_settle_tools.demo.user_template import UserTemplate
from cfn_settle_tools.sandbox.driver import Outcome

# The demo shows that the properties work. What the pack may touch is for `plan` to say.
_UNBOUNDED = {
    "EcsLogGroupArns": "arn:*:logs:*:*:log-group:*",
    "EcsRoleArns": "*",
    "EcsTaskDefinitionArns": "*",
    "InstanceRoleArns": "*",
    "RamSenderAccountIds": "*",
    "RamShareArns": "*",
}


@dataclass(frozen=True)
class Service:
    """An ACTIVE service. `holders` are the logical ids whose physical id is its ARN."""

    holders: tuple[str, ...]
    tasks: frozenset[str]


class Rehearsal:
    def __init__(self, deployer: Deployer, stack_name: str) -> None:
        self._deployer = deployer
        self._console = deployer.console
        self._sandbox = deployer.sandbox
        self._stack = deployer.stack(stack_name)

    def run(self, templates: list[UserTemplate]) -> None:
        first, *later = adapted = [self._adapt(template) for template in templates]
        # The clusters of other stacks are placeholders.
        self._sandbox.aws.ecs.clusters.on_miss = lambda _: True
        self._deployer.deploy_pack(**_UNBOUNDED)
        self._list_changes(adapted)

        self._console.heading(f"Create your stack from {templates[0].file}")
        self._require(self._stack.create(self._publish(first), first.parameters))
        for template, adaptation in zip(templates[1:], later, strict=True):
            self._console.heading(f"Update it to {template.file}")
            self._update(adaptation)

        self._console.heading("Delete it")
        self._deployer.require(self._stack.delete())
        for arn in self._services():
            self._console.detail(f"service {name_in(arn)} is still running", "yellow")

    def _adapt(self, template: UserTemplate) -> Adaptation:
        place = (self._sandbox.aws.account, self._deployer.sender, self._stack.name)
        adapted = Adaptation(template.body, template.given, *place)
        if unattached := list(preflight.unattached_target_groups(adapted.original)):
            raise StepFailed(*unattached)
        self._sandbox.races.seed(adapted.arns())
        return adapted

    def _list_changes(self, adapted: list[Adaptation]) -> None:
        lines = []
        for each in adapted:
            lines += [f"left out: {name} ({kind})" for name, kind in each.left_out.items()]
            lines += [f"placeholder: {k} = {v}" for k, v in each.placeholders.values.items()]
        if lines:
            self._console.heading(
                "Fit the template to the local AWS (--parameter NAME=VALUE sets a value)"
            )
        for line in dict.fromkeys(lines):
            self._console.detail(line, "dim")

    def _update(self, adapted: Adaptation) -> None:
        before = self._services()
        try:
            self._stack.begin_update(self._publish(adapted), adapted.parameters)
        except ClientError as error:
            if "No updates are to be performed" not in str(error):
                raise
            self._console.detail("Nothing that the demo deploys has changed.")
            return
        outcome = self._stack.follow()
        after = self._services()
        for arn in before | after:
            self._console.detail(*verdict(arn, before.get(arn), after.get(arn)))
        self._require(outcome)

    def _require(self, outcome: Outcome) -> None:
        for name, value in self._deployer.require(outcome).outputs.items():
            self._console.detail(f"output: {name} = {value}")

    def _publish(self, adapted: Adaptation) -> str:
        return self._sandbox.publish("app", adapted.template)

    def _services(self) -> dict[str, Service]:
        held, aws = self._stack.view().resources(), self._sandbox.aws
        with self._sandbox.server.lock:
            aws.account.catch_up()
            return {
                arn: Service(
                    tuple(name for name in held if held[name].physical_id == arn),
                    frozenset(
                        name
                        for name, task in aws.ecs.find(arn).tasks.items()
                        if task["desiredStatus"] == "RUNNING"
                    ),
                )
                for arn in aws.ecs.active()
            }


def verdict(arn: str, before: Service | None, after: Service | None) -> tuple[str, str]:
    """What an update did to a service, and the colour to say it in."""
    holders = (after.holders if after else ()) or (before.holders if before else ())
    service = f"service {name_in(arn)} ({', '.join(holders) or 'no resource'})"
    had, has = (each.tasks if each else frozenset() for each in (before, after))
    if after is None:
        return f"{service} was deleted (tasks stopped: {len(had)})", "red"
    if not after.holders:
        return f"{service} is in no stack now (tasks running: {len(has)})", "red"
    if before is None:
        return f"{service} is new (tasks started: {len(has)})", "yellow"
    if had == has:
        return f"{service} kept its ARN and its tasks ({len(has)})", "green"
    counts = f"kept: {len(had & has)}, stopped: {len(had - has)}, started: {len(has - had)}"
    return f"{service} kept its ARN, and its tasks changed ({counts})", "yellow"
