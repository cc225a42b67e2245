"""`cfn-settle demo` with no template: the life of a stack of every type, and then a move."""

import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from cfn_settle.core.arn import name_in
from cfn_settle_tools.demo.console import detail, heading
from cfn_settle_tools.demo.deployer import Deployer, StepFailed
from cfn_settle_tools.local_aws.base import Call, Json
from cfn_settle_tools.sandbox import LAG, Sandbox
from cfn_settle_tools.watch.driver import StackDriver

_SHOP, _LEGACY = "shop.yaml", "legacy.yaml"
_TAGGING = {"TagResource", "UntagResource"}


class Tour(Deployer):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox)
        aws, account = self.aws, self.aws.account
        self._shop, self._legacy = self.stack("shop"), self.stack("legacy")
        self._instance = aws.ec2.add_instance()
        self._own_share = aws.ram.add_share(owner=account.number)
        self._query_log = aws.resolver.add()
        self._offer = f"arn:aws:ram:{account.region}:{self.sender}:resource-share/dns"
        self._parameters = {
            "InstanceId": self._instance.id,
            "TargetGroupArn": account.arn("elasticloadbalancing", "targetgroup/web/1"),
            "ReceivedShareArn": self._offer,
            "OwnShareArn": self._own_share.arn,
            "QueryLogArn": self._query_log,
        }

    def run(self) -> None:
        arn = self.aws.account.arn
        self.deploy_pack(
            EcsLogGroupArns=arn("logs", "log-group:shop"),
            EcsTaskDefinitionArns=arn("ecs", "task-definition/shop:*"),
            InstanceRoleArns=arn("iam", "role/shop-*"),
            RamSenderAccountIds=self.sender,
            RamShareArns=self._own_share.arn,
        )
        # `migrate` rewrites its template, and `plan` would read a samconfig.toml.
        with TemporaryDirectory(prefix="cfn-settle-") as folder, chdir(folder):
            for name in (_SHOP, _LEGACY):
                shutil.copyfile(Path(__file__).with_name(name), name)
            self._create()
            self._update()
            self._fail_twice()
            self._delete()
            self._supervise()
            self._move()

    def _create(self) -> None:
        heading("Create a stack that uses every type")
        outputs = self.require(self._shop.create(Path(_SHOP).read_text(), self._parameters))
        [migration] = self.aws.ecs.runs.ran
        in_order = migration["stoppedAt"] < self._service["createdAt"]
        _verify(in_order, "the migration ran once, before the service was created")
        _verify(self._runs("web", "shop:1"), "one service, web, runs shop:1")
        profile = name_in(outputs["ProfileArn"])
        _verify(self._instance.profile == profile, "the instance has the new profile")
        _verify(self._is_member, "this account is a member of the offered share")
        _verify(self._own_share.holds(self._query_log), "our own share holds the query log")

    def _update(self) -> None:
        heading("Someone changes the service by hand. `status` finds the drift")
        _, cluster, name = self._service["serviceArn"].split("/")
        change = {"cluster": cluster, "service": name, "healthCheckGracePeriodSeconds": 300}
        with self.sandbox.server.lock:
            self.aws.perform(Call("ecs", "UpdateService", change, self.aws.account.region))
        time.sleep(LAG)  # Until reads show it.
        self._command("status --stack-name shop", expect=2)

        heading("Update in place: a new image, and another service registry")
        outputs = self._release(Image="shop:2", Registry="green")
        _verify(self._runs("web", "shop:2"), "the same service runs shop:2")
        grace = self._service["healthCheckGracePeriodSeconds"]
        _verify(grace == 30, "the drift is repaired, as the plan said")
        [registry] = self._service["serviceRegistries"]
        is_green = registry["registryArn"] == outputs["GreenRegistryArn"]
        _verify(is_green, "the changed ServiceRegistries took effect")

        heading("Replace: a new ServiceName. The old service goes once the new is up")
        self._release(plan_exits=4, ServiceName="storefront")
        _verify(self._runs("storefront", "shop:2"), "storefront runs, and web is gone")

    def _fail_twice(self) -> None:
        heading("A release whose migration fails. It must stop there")
        earlier = len(self.aws.ecs.runs.ran)
        failing = self._begin(Image="shop:3", Migration="echo column email already exists; exit 1")
        self.require(failing, rollback_for="exit code 1")
        _verify(self._runs("storefront", "shop:2"), "storefront still runs shop:2")
        ran = [name_in(task["taskDefinitionArn"]) for task in self.aws.ecs.runs.ran[earlier:]]
        _verify(ran == ["shop:3"], "the migration ran once, and the rollback ran none")

        heading("A real mistake: a namespace's ARN as RegistryArn. It must fail fast")
        before = self._service["serviceRegistries"]
        self.require(self._begin(Registry="namespace"), rollback_for="Cloud Map service")
        _verify(self._service["serviceRegistries"] == before, "the service is as it was")

    def _delete(self) -> None:
        heading("Delete the stack")
        self.require(self._shop.delete())
        _verify(not self.aws.ecs.active(), "no service is left")
        is_bare = not (self._instance.rows or self._instance.tags)
        _verify(is_bare, "the instance has no profile and none of our tags")
        _verify(not self._own_share.holds(self._query_log), "the query log is not shared")
        _verify(self._is_member, "this account is still a member, as the reason says")

    def _supervise(self) -> None:
        heading("Create a stack with a native AWS::ECS::Service")
        self.require(self._legacy.create(Path(_LEGACY).read_text()))
        serving = self._service["taskDefinition"]

        heading("A missing image would hang it for hours. Supervise the deploy")
        self._legacy.update(None, {"Image": "app:missing"})
        self._command("supervise --stack-name legacy --cancel", expect=2)
        self.reporter.shown_until = time.time()
        self.require(self._legacy, rollback_for="cancelled")
        _verify(self._service["taskDefinition"] == serving, "the service runs its old revision")

    def _move(self) -> None:
        exported = self._legacy.outputs()
        for step, title in {
            "adopt": "Move it. First deploy: Custom::EcsService adopts it",
            "finish": "Second deploy: the native resource goes",
        }.items():
            heading(title)
            earlier = len(self.aws.calls)
            self._command(f"migrate {step} --write {_LEGACY}")
            outputs = self.require(self._legacy.update(Path(_LEGACY).read_text()))
            changes = {call.operation for call in self.aws.calls[earlier:] if call.changes}
            _verify(changes <= _TAGGING, "nothing but tags changed in ECS")
            _verify(outputs == exported, "the export has the same value")

        heading("Delete the moved stack")
        self.require(self._legacy.delete())
        _verify(not self.aws.ecs.active(), "the service was the pack's, and is deleted")

    def _release(self, plan_exits: int = 0, **changes: str) -> dict[str, str]:
        overrides = " ".join(map("=".join, changes.items()))
        self._command(
            f"plan {_SHOP} --stack-name shop --parameter-overrides {overrides}", plan_exits
        )
        self._parameters |= changes
        return self.require(self._begin())

    def _begin(self, **changes: str) -> StackDriver:
        return self._shop.update(None, self._parameters | changes)

    def _command(self, arguments: str, expect: int = 0) -> None:
        """Runs cfn-settle against the sandbox, and shows what it prints."""
        self.reporter.line(f"$ cfn-settle {arguments}")
        with subprocess.Popen(
            [sys.executable, "-u", "-X", "utf8", "-m", "cfn_settle_tools", *arguments.split()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as process:
            try:
                for line in filter(str.strip, process.stdout or ()):
                    detail(line.rstrip(), "cyan")
                status = process.wait()
            finally:
                process.kill()
        if status != expect:
            raise StepFailed(f"`cfn-settle {arguments}` exited with {status}, not {expect}.")

    @property
    def _is_member(self) -> bool:
        share = self.aws.ram.shares.get(self._offer)
        return bool(share and share.member)

    @property
    def _service(self) -> Json:
        return self.aws.ecs.find(self.aws.ecs.active()[0]).state

    def _runs(self, name: str, revision: str) -> bool:
        if [name_in(arn) for arn in self.aws.ecs.active()] != [name]:
            return False
        deployments = self._service["deployments"]
        shown = [(name_in(each["taskDefinition"]), each["rolloutState"]) for each in deployments]
        return shown == [(revision, "COMPLETED")]


def _verify(holds: bool, fact: str) -> None:
    """`holds` comes from the state of the local AWS, not from a handler's answer."""
    if not holds:
        raise StepFailed(f"The local AWS does not confirm that {fact}.")
    detail(f"checked: {fact}")
