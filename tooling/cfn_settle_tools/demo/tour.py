"""The demo's stack of every type: create, update, replace, two failed updates, and delete."""

import time
from pathlib import Path

from cfn_settle.core.arn import name_in
from cfn_settle_tools.demo.deployer import Deployer, working_copy
from cfn_settle_tools.local_aws.base import Call, Json
from cfn_settle_tools.local_aws.ram import Share

_TEMPLATE = "shop.yaml"


class Tour:
    def __init__(self, deployer: Deployer) -> None:
        self._deployer = deployer
        self._stack = deployer.stack("shop")
        self._aws = aws = deployer.sandbox.aws
        self._instance = aws.ec2.add_instance()
        self._own_share = aws.ram.add_share(owner=aws.account.number)
        self._query_log = aws.resolver.add()
        self._received_arn = (
            f"arn:aws:ram:{aws.account.region}:{deployer.sender}:resource-share/dns"
        )

    def run(self) -> None:
        account = self._aws.account
        self._deployer.deploy_pack(
            EcsLogGroupArns=account.arn("logs", "log-group:shop"),
            EcsTaskDefinitionArns=account.arn("ecs", "task-definition/shop:*"),
            InstanceRoleArns=account.arn("iam", "role/shop-*"),
            RamSenderAccountIds=self._deployer.sender,
            RamShareArns=self._own_share.arn,
        )
        with working_copy(_TEMPLATE):
            self._create()
            self._drift()
            self._update()
            self._replace()
        self._fail_a_migration()
        self._make_a_mistake()
        self._delete()

    def _create(self) -> None:
        deployer = self._deployer
        deployer.console.heading("Create a stack that uses every type")
        parameters = {
            "InstanceId": self._instance.id,
            "TargetGroupArn": self._aws.account.arn("elasticloadbalancing", "targetgroup/web/1"),
            "ReceivedShareArn": self._received_arn,
            "OwnShareArn": self._own_share.arn,
            "QueryLogArn": self._query_log,
        }
        template = Path(_TEMPLATE).read_text()
        outputs = deployer.require(self._stack.create(template, parameters)).outputs
        [migration] = self._aws.ecs.runs.ran
        in_order = migration["stoppedAt"] < self._service["createdAt"]
        deployer.verify(in_order, "the migration ran once, before the service was created")
        deployer.verify(self._runs("web", "shop:1"), "one service, web, runs shop:1")
        profile = name_in(outputs["ProfileArn"])
        deployer.verify(self._instance.profile == profile, "the instance has the new profile")
        deployer.verify(self._received.member, "this account is a member of the offered share")
        deployer.verify(self._own_share.holds(self._query_log), "our own share holds the query log")

    def _drift(self) -> None:
        deployer = self._deployer
        deployer.console.heading("Someone changes the service by hand. `status` finds the drift")
        _, cluster, name = self._service["serviceArn"].split("/")
        change = {"cluster": cluster, "service": name, "healthCheckGracePeriodSeconds": 300}
        with deployer.sandbox.server.lock:
            self._aws.perform(Call("ecs", "UpdateService", change, self._aws.account.region))
        time.sleep(deployer.sandbox.races.lag)  # Until reads show it.
        deployer.command("status", "--stack-name", "shop", expect=2)

    def _plan(self, *overrides: str, expect: int = 0) -> None:
        arguments = (_TEMPLATE, "--stack-name", "shop", "--parameter-overrides", *overrides)
        self._deployer.command("plan", *arguments, expect=expect)

    def _update(self) -> None:
        deployer = self._deployer
        deployer.console.heading("Update in place: a new image, and another service registry")
        self._plan("Image=shop:2", "Registry=green")
        outputs = deployer.require(self._stack.update(Image="shop:2", Registry="green")).outputs
        deployer.verify(self._runs("web", "shop:2"), "the same service runs shop:2")
        grace = self._service["healthCheckGracePeriodSeconds"]
        deployer.verify(grace == 30, "the drift is repaired, as the plan said")
        [registry] = self._service["serviceRegistries"]
        deployer.verify(
            registry["registryArn"] == outputs["GreenRegistryArn"],
            "the changed ServiceRegistries took effect",
        )

    def _replace(self) -> None:
        deployer = self._deployer
        deployer.console.heading(
            "Replace: a new ServiceName. The old service goes once the new is up"
        )
        self._plan("ServiceName=storefront", expect=4)
        deployer.require(self._stack.update(ServiceName="storefront"))
        deployer.verify(self._runs("storefront", "shop:2"), "storefront runs, and web is gone")

    def _fail_a_migration(self) -> None:
        deployer, earlier = self._deployer, len(self._aws.ecs.runs.ran)
        deployer.console.heading("A release whose migration fails. It must stop there")
        script = "echo column email already exists; exit 1"
        outcome = self._stack.update(Image="shop:3", Migration=script)
        deployer.require_rollback(outcome, "exit code 1")
        deployer.verify(self._runs("storefront", "shop:2"), "storefront still runs shop:2")
        ran = [name_in(task["taskDefinitionArn"]) for task in self._aws.ecs.runs.ran[earlier:]]
        deployer.verify(ran == ["shop:3"], "the migration ran once, and the rollback ran none")

    def _make_a_mistake(self) -> None:
        deployer = self._deployer
        deployer.console.heading(
            "A real mistake: a namespace's ARN as RegistryArn. It must fail fast"
        )
        before = self._service["serviceRegistries"]
        deployer.require_rollback(self._stack.update(Registry="namespace"), "Cloud Map service")
        deployer.verify(self._service["serviceRegistries"] == before, "the service is as it was")

    def _delete(self) -> None:
        deployer = self._deployer
        deployer.console.heading("Delete the stack")
        deployer.require(self._stack.delete())
        deployer.verify(not self._aws.ecs.active(), "no service is left")
        deployer.verify(
            not self._instance.rows and not self._instance.tags,
            "the instance has no profile and none of our tags",
        )
        deployer.verify(not self._own_share.holds(self._query_log), "the query log is not shared")
        deployer.verify(self._received.member, "this account is still a member, as the reason says")

    @property
    def _received(self) -> Share:
        return self._aws.ram.shares.get(self._received_arn) or Share(self._received_arn)

    @property
    def _service(self) -> Json:
        return self._aws.ecs.find(self._aws.ecs.active()[0]).state

    def _runs(self, name: str, revision: str) -> bool:
        if [name_in(arn) for arn in self._aws.ecs.active()] != [name]:
            return False
        deployments = self._service["deployments"]
        shown = [(name_in(each["taskDefinition"]), each["rolloutState"]) for each in deployments]
        return shown == [(revision, "COMPLETED")]
