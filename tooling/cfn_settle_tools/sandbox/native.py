"""Native resources on the model. The launcher calls the public methods of `Native`.

ministack and the model share no state. So the model is told what ministack makes, and
AWS::ECS::Service has a stand-in here: one call makes the change, and another is then polled.
"""

import json
import uuid

from cfn_settle.core.arn import name_in
from cfn_settle.ecs_service import EcsService, settings
from cfn_settle_tools.local_aws.base import Call, Json, Refused
from cfn_settle_tools.local_aws.elb import TargetGroup
from cfn_settle_tools.local_aws.server import Server
from cfn_settle_tools.local_aws.wire import Response
from cfn_settle_tools.sandbox import containers
from cfn_settle_tools.sandbox.races import Races
from cfn_settle_tools.template.pack import schema_of

CALLER = "cloudformation"
_CREATE_ONLY = {"cluster", "launchType", "role", "schedulingStrategy", "serviceName"}
_BREAKER = "Error occurred during operation 'ECS Deployment Circuit Breaker was triggered'."


class Native:
    def __init__(self, server: Server, races: Races) -> None:
        self._lock = server.lock
        self._aws = server.aws
        self._races = races
        self._role_arns: dict[str, str] = {}

    def route(self, method: str, path: str, headers: Json, body: bytes) -> Response | None:
        if path != "/native":
            return None
        name, *arguments = json.loads(body)
        try:
            with self._lock:
                answer = {"result": getattr(self, name)(*arguments)}
        except Refused as error:
            answer = {"error": error.message}
        return Response(200, {}, json.dumps(answer).encode())

    def made(self, kind: str, arn: str, properties: Json) -> None:
        match kind:
            case "AWS::ECS::Cluster":
                self._aws.ecs.add_cluster(name_in(arn))
            case "AWS::ECS::TaskDefinition":
                self._aws.ecs.task_definitions.add(name_in(arn), containers.definition(properties))
            case "AWS::IAM::Role":
                self._role_arns[name_in(arn)] = arn
            case "AWS::IAM::InstanceProfile":
                role = next(iter(properties.get("Roles", [])), "")
                self._races.expect_profile(arn, self._role_arns.get(role, ""))

    def deleted(self, kind: str, arn: str) -> None:
        definitions = self._aws.ecs.task_definitions
        if kind == "AWS::ECS::TaskDefinition" and (definition := definitions.get(name_in(arn))):
            definition.active = False

    def put(self, prefix: str, arn: str, properties: Json, earlier: Json | None) -> tuple[str, str]:
        """Creates, replaces or updates a service. Returns its ARN, and any deployment's id."""
        old, new = _settings(earlier or {}), _settings(properties)
        changed = {key: value for key, value in new.items() if old.get(key) != value}
        if not arn or any(old.get(key) != new.get(key) for key in _CREATE_ONLY):
            return self._create({"serviceName": f"{prefix}-{uuid.uuid4().hex[:12]}"} | new)
        if tags := changed.pop("tags", None):
            self._call("TagResource", resourceArn=arn, tags=tags)
        if not changed:
            return arn, ""
        return _rollout(self._call("UpdateService", **_cluster(arn) | changed, service=arn))

    def is_stable(self, arn: str, deployment: str) -> bool:
        if not deployment:
            return True
        shown = self._describe(arn)
        # A read that lags lacks a new deployment, just as it lacks one that ECS has rolled back.
        if _states(self._aws.ecs.find(arn).state).get(deployment, "FAILED") == "FAILED":
            raise Refused("NotStabilized", _BREAKER)
        return _states(shown) == {deployment: "COMPLETED"}

    def delete(self, arn: str) -> None:
        if arn in self._aws.ecs.active():
            self._call("DeleteService", **_cluster(arn), service=arn, force=True)

    def is_deleted(self, arn: str) -> bool:
        return self._describe(arn).get("status") in {None, "INACTIVE"}

    def find(self, arn: str) -> str:
        if self._describe(arn).get("status") != "ACTIVE":
            raise Refused("NotFound", f"{arn} is not an ACTIVE service.")
        return arn

    def _create(self, given: Json) -> tuple[str, str]:
        if given.get("schedulingStrategy") != "DAEMON":
            given.setdefault("desiredCount", 1)
        # The native type does not retry, so it is spared the listener's race.
        for balancer in given.get("loadBalancers", []):
            self._aws.elb.target_groups.add(balancer.get("targetGroupArn", ""), TargetGroup())
        return _rollout(self._call("CreateService", **given))

    def _describe(self, arn: str) -> Json:
        found = self._call("DescribeServices", **_cluster(arn), services=[arn])
        return next(iter(found["services"]), {})

    def _call(self, operation: str, **params: object) -> Json:
        return self._aws.perform(Call("ecs", operation, params, self._aws.account.region, CALLER))


def _settings(properties: Json) -> Json:
    given = settings.of(schema_of(EcsService).parse_lenient(properties))
    given.pop("forceNewDeployment", None)
    # Unlike most types, a service gets none of the aws:cloudformation tags.
    tags = [tag for tag in given.pop("tags", []) if not tag["key"].startswith("aws:")]
    return given | {"tags": tags} if tags else given


def _rollout(response: Json) -> tuple[str, str]:
    return response["service"]["serviceArn"], next(iter(_states(response["service"])), "")


def _states(service: Json) -> dict[str, str]:
    deployments = service.get("deployments", [])
    return {each["id"]: each.get("rolloutState", "COMPLETED") for each in deployments}


def _cluster(service_arn: str) -> Json:
    return {"cluster": service_arn.split("/")[1]}
