"""The calls on one ECS service. A missing cluster or service reads as None."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle.core.aws import Api
from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Lag
from cfn_settle.core.run import Run
from cfn_settle.ecs_service import listener, log_options, tags
from cfn_settle.ecs_service.rules import ROLE_NOT_ASSUMABLE


@dataclass(frozen=True)
class Service:
    run: Run
    arn: str
    # The log driver option values that have been read or sent, and that AWS might quote.
    _option_values: set[str] = field(default_factory=set, compare=False, repr=False)

    def __post_init__(self) -> None:
        self._option_values.update(log_options.values_in(self.run.request.event))

    @property
    def cluster(self) -> str:
        return self.arn.split("/")[1]

    @property
    def name(self) -> str:
        return name_in(self.arn)

    def describe(self) -> Json | None:
        try:
            found = self.read(
                "ecs",
                "DescribeServices",
                cluster=self.cluster,
                services=[self.name],
                include=["TAGS"],
            )
        except AwsError as error:
            if error.code in {"ClusterNotFoundException", "ServiceNotFoundException"}:
                return None
            raise
        return next(iter(found.get("services", [])), None)

    def read(self, service: str, operation: str, /, **params: Any) -> Json:
        return self._screened(self._api(service).read(operation, **params))

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        """For an answer that can be done without."""
        return self._screened(self._api(service).without_retries().read(operation, **params))

    def log_failed_read(self, error: Exception) -> None:
        level = "warning" if isinstance(error, AwsError) and error.transient else "exception"
        self.run.telemetry.log("diagnosis", f"A diagnosis step failed: {error}", level)

    def having(self, *statuses: str) -> Json | None:
        service = self.describe()
        return service if service and service["status"] in statuses else None

    def active(self) -> Json | None:
        return self.having("ACTIVE")

    def owner(self, shown: Json) -> Owner | None:
        """The recorded owner, if it is the resource that this request is for."""
        owner = Owner.read(tags.read(shown))
        return owner if owner and owner.sent(self.run.request) else None

    def ours(self, *or_else: str) -> Json | None:
        shown = self.having("ACTIVE", *or_else)
        return shown if shown and self.owner(shown) else None

    def foreign(self) -> bool:
        shown = self.active()
        return shown is not None and self.owner(shown) is None

    def manager(self, shown: Json) -> str | None:
        """The id of a stack in which another resource manages the service."""
        run, owner = self.run, Owner.read(tags.read(shown))
        if owner and not owner.sent(run.request) and owner.still_holds(self.arn, run.stack):
            return owner.stack_id
        # A look-up by physical id gives one stack at most, and may lag.
        here = any(each.physical_id == self.arn for each in run.other_resources() or ())
        return run.stack.manager_of(self.arn) or (run.request.stack_id if here else None)

    def create(self, params: Json) -> Json:
        token = self.run.request.token("CreateService", self.arn)
        return self._write(
            "CreateService", params | {"serviceName": self.name, "clientToken": token}
        )

    def update(self, params: Json) -> Json:
        return self._write("UpdateService", params | {"service": self.name})

    def roll_back(self, deployment_arn: str) -> None:
        self._api("ecs").change(
            "StopServiceDeployment", serviceDeploymentArn=deployment_arn, stopType="ROLLBACK"
        )

    def delete(self) -> None:
        # `force` saves scaling to zero first, which DAEMON refuses and a stale read can undo.
        self._write("DeleteService", {"service": self.name, "force": True})

    def retag(self, put: list[Json], remove: list[str]) -> None:
        # Removal goes first: what is put includes the record of which keys are ours to remove.
        ecs = self.run.api("ecs")
        if remove:
            ecs.change("UntagResource", resourceArn=self.arn, tagKeys=remove)
        if put:
            ecs.change("TagResource", resourceArn=self.arn, tags=put)

    def _write(self, operation: str, params: Json) -> Json:
        self._option_values.update(log_options.values_in(params))
        ecs = self._api("ecs").checking(lambda lag: self._rule_out_typos(lag, params))
        write = partial(ecs.change, operation, **params | {"cluster": self.cluster})
        service: Json = self._screened(listener.once_attached(self.run, write))["service"]
        return service

    def _api(self, service: str) -> Api:
        conceal = partial(log_options.concealed, values=self._option_values)
        return self.run.api(service).concealing(conceal)

    def _screened(self, answer: Json) -> Json:
        self._option_values.update(log_options.values_in(answer.get("services")))
        screened: Json = log_options.concealed_in(answer, self._option_values)
        return screened

    def _rule_out_typos(self, lag: Lag, params: Json) -> None:
        """ECS blames the role for a role or a target group that does not exist, too."""
        if lag is not ROLE_NOT_ASSUMABLE:
            return
        groups = [
            b["targetGroupArn"] for b in params.get("loadBalancers", []) if "targetGroupArn" in b
        ]
        if groups:
            self._probe("elbv2", "DescribeTargetGroups", {"TargetGroupArns": groups})
        if "role" in params:
            self._probe("iam", "GetRole", {"RoleName": name_in(params["role"])})

    def _probe(self, service: str, operation: str, params: Json) -> None:
        def read() -> bool:
            try:
                return bool(self.read(service, operation, **params))
            except AwsError as error:
                self.log_failed_read(error)
                return False

        self.run.once(operation, read)
