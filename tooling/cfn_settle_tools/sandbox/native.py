"""Native resources on the model. The launcher calls the public methods of `Native`.

ministack and the model share no state. So the model is told what ministack makes, and
AWS::ECS::Service has a stand-in here: one call makes the change, then `is_stable` is polled.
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
_DELETION = "deletion"

# A service's ARN, and what to wait for: a deployment's id, its deletion, or nothing.
Change = tuple[str, str]


class Native:
    def __init__(self, server: Server, races: Races) -> None:
        self._server = server
        self._aws = server.aws
        self._races = races
        self._role_arns: dict[str, str] = {}
        self._schema = schema_of(EcsService)

    def route(self, method: str, path: str, headers: Json, body: bytes) -> Response | None:
        if path != "/native":
            return None
        name, *arguments = json.loads(body)
        try:
            with self._server.lock:
                answer = {"result": getattr(self, name)(*arguments)}
        except Refused as error:
            answer = {"error": error.message}
        return Response(200, {}, json.dumps(answer).encode())

    def made(self, kind: str, arn: str, properties: Json) -> None:
        if kind == "AWS::ECS::Cluster":
            self._aws.ecs.clusters.add(name_in(arn), True)
        elif kind == "AWS::ECS::TaskDefinition":
            self._aws.ecs.task_definitions.add(name_in(arn), containers.definition(properties))
        elif kind == "AWS::IAM::InstanceProfile":
            role = next(iter(properties.get("Roles", [])), "")
            self._races.seed([arn])
            self._races.profile_roles[name_in(arn)] = self._role_arns.get(role, "")
        elif kind == "AWS::IAM::Role":
            self._role_arns[name_in(arn)] = arn

    def deleted(self, kind: str, arn: str) -> None:
        definitions = self._aws.ecs.task_definitions
        if kind == "AWS::ECS::TaskDefinition" and (definition := definitions.get(name_in(arn))):
            definition.active = False

    def create(self, prefix: str, properties: Json) -> Change:
        given: Json = {"serviceName": f"{prefix}-{uuid.uuid4().hex[:12]}"} | self._settings(
            properties
        )
        if given.get("schedulingStrategy") != "DAEMON":
            given.setdefault("desiredCount", 1)
        # The native type does not retry, so it is spared the listener's race.
        for balancer in given.get("loadBalancers", []):
            self._aws.elb.target_groups.add(balancer.get("targetGroupArn", ""), TargetGroup())
        return _rollout(self._call("CreateService", given)["service"])

    def update(self, prefix: str, properties: Json, arn: str, old_properties: Json) -> Change:
        old, new = self._settings(old_properties), self._settings(properties)
        if any(old.get(key) != new.get(key) for key in _CREATE_ONLY):
            return self.create(prefix, properties)
        changed = {key: value for key, value in new.items() if old.get(key) != value}
        if tags := changed.pop("tags", None):
            self._call("TagResource", {"resourceArn": arn, "tags": tags})
        if not changed:
            return arn, ""
        return _rollout(self._call("UpdateService", _address(arn) | changed)["service"])

    def delete(self, arn: str) -> Change:
        if arn in self._aws.ecs.active():
            self._call("DeleteService", _address(arn) | {"force": True})
        return arn, _DELETION

    def find(self, arn: str) -> str:
        if self._describe(arn).get("status") != "ACTIVE":
            raise Refused("NotFound", f"{arn} is not an ACTIVE service.")
        return arn

    def is_stable(self, arn: str, awaited: str) -> bool:
        shown = self._describe(arn)
        if awaited == _DELETION:
            return shown.get("status") in {None, "INACTIVE"}
        if not awaited:
            return True
        # A read that lags lacks a new deployment, just as it lacks one that ECS has rolled back.
        actual = _states(self._aws.ecs.find(arn).state)
        if actual.get(awaited, "FAILED") == "FAILED":
            raise Refused("NotStabilized", _BREAKER)
        return _states(shown) == {awaited: "COMPLETED"}

    def _settings(self, properties: Json) -> Json:
        given = settings.of(self._schema.parse_lenient(properties))
        given.pop("forceNewDeployment", None)
        # Unlike most types, it gets none of the aws:cloudformation tags.
        tags = [tag for tag in given.pop("tags", []) if not tag["key"].startswith("aws:")]
        return given | {"tags": tags} if tags else given

    def _describe(self, arn: str) -> Json:
        params = {"cluster": _address(arn)["cluster"], "services": [arn]}
        return next(iter(self._call("DescribeServices", params)["services"]), {})

    def _call(self, operation: str, params: Json) -> Json:
        call = Call("ecs", operation, params, self._aws.account.region, caller=CALLER)
        return self._aws.perform(call)


def _rollout(service: Json) -> Change:
    return service["serviceArn"], next(iter(_states(service)), "")


def _states(service: Json) -> dict[str, str]:
    deployments = service.get("deployments", [])
    return {each["id"]: each.get("rolloutState", "COMPLETED") for each in deployments}


def _address(arn: str) -> Json:
    _, cluster, name = arn.split("/")
    return {"cluster": cluster, "service": name}
