"""The calls on one ECS service. A missing cluster or service reads as None."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle.core.aws import Api
from cfn_settle.core.errors import AwsError, ignoring
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Lag
from cfn_settle.core.run import STALE_READS, Run
from cfn_settle.ecs_service import listener, log_options, rules, tags


class Service:
    def __init__(self, run: Run, arn: str) -> None:
        self.run, self.arn = run, arn
        _, self.cluster, self.name = arn.split("/")
        # The log driver option values that have been read or sent, and that AWS might quote.
        self._option_values = log_options.values_in(run.request.event)

    def describe(self) -> Json | None:
        which = {"cluster": self.cluster, "services": [self.name]}
        with ignoring("ClusterNotFoundException", "ServiceNotFoundException"):
            found = self.read("ecs", "DescribeServices", **which, include=["TAGS"])
            return next(iter(found.get("services", [])), None)
        return None

    def active(self, *or_else: str) -> Json | None:
        shown = self.describe()
        return shown if shown and shown["status"] in {"ACTIVE", *or_else} else None

    def ours(self, *or_else: str) -> Json | None:
        shown = self.active(*or_else)
        return shown if shown and self.owner(shown) else None

    def foreign(self) -> bool:
        shown = self.active()
        return shown is not None and self.owner(shown) is None

    def owner(self, shown: Json) -> Owner | None:
        """The recorded owner, if it is the resource that this request is for."""
        owner = Owner.read(tags.read(shown))
        return owner if owner and owner.sent(self.run.request) else None

    def read(self, service: str, operation: str, /, **params: Any) -> Json:
        return self._screened(self._api(service).read(operation, **params))

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        """For an answer that can be done without."""
        return self._screened(self._api(service).without_retries().read(operation, **params))

    @contextmanager
    def optional(self) -> Iterator[None]:
        """For calls whose failure is only logged."""
        try:
            yield
        except AwsError as error:
            self.log_failed_read(error)

    def log_failed_read(self, error: Exception) -> None:
        level = "warning" if isinstance(error, AwsError) and error.transient else "exception"
        self.run.telemetry.log("diagnosis", f"A diagnosis step failed: {error}", level)

    def create(self, params: Json) -> Json:
        token = self.run.request.token("CreateService", self.arn)
        return self._write("CreateService", params, serviceName=self.name, clientToken=token)

    def update(self, params: Json) -> Json:
        return self._write("UpdateService", params, service=self.name)

    def confirmed(self, shown: Json) -> Json:
        """A read may be stale. The answer to an update that changes nothing cannot be."""
        try:
            return self.update({}) | {"tags": shown.get("tags", [])}
        except AwsError as error:
            # If IAM denied the failed update too, its rollback has nothing to undo.
            if not error.denied:
                raise
        self.run.pause(STALE_READS)
        return self.active() or shown

    def delete(self) -> None:
        # `force` saves scaling to zero first, which DAEMON refuses and a stale read can undo.
        self._write("DeleteService", {"force": True}, service=self.name)

    def roll_back(self, deployment_arn: str) -> None:
        self._api("ecs").change(
            "StopServiceDeployment", serviceDeploymentArn=deployment_arn, stopType="ROLLBACK"
        )

    def retag(self, put: dict[str, str], remove: list[str]) -> None:
        # Removal goes first: what is put includes the record of which keys are ours to remove.
        ecs = self.run.api("ecs")
        if remove:
            ecs.change("UntagResource", resourceArn=self.arn, tagKeys=remove)
        if put:
            ecs.change("TagResource", resourceArn=self.arn, tags=tags.listed(put))

    def _write(self, operation: str, params: Json, **ids: str) -> Json:
        self._option_values |= log_options.values_in(params)
        ecs = self._api("ecs").checking(partial(self._rule_out_typos, params))
        write = partial(ecs.change, operation, **params | ids | {"cluster": self.cluster})
        return dict(self._screened(listener.once_attached(self.run, write))["service"])

    def _api(self, service: str) -> Api:
        conceal = partial(log_options.concealed, values=self._option_values)
        return self.run.api(service).concealing(conceal)

    def _screened(self, answer: Json) -> Json:
        self._option_values |= log_options.values_in(answer.get("services"))
        return dict(log_options.concealed_in(answer, self._option_values))

    def _rule_out_typos(self, params: Json, lag: Lag) -> None:
        """ECS blames the role for a role or a target group that does not exist, too."""

        def probe(service: str, operation: str, **asked: object) -> None:
            with self.optional():
                self.read(service, operation, **asked)

        if lag is not rules.ROLE_NOT_ASSUMABLE:
            return
        balancers = params.get("loadBalancers", [])
        if arns := [each["targetGroupArn"] for each in balancers if "targetGroupArn" in each]:
            operation = "DescribeTargetGroups"
            self.run.once(operation, lambda: probe("elbv2", operation, TargetGroupArns=arns))
        if role := params.get("role"):
            self.run.once("GetRole", lambda: probe("iam", "GetRole", RoleName=name_in(role)))
