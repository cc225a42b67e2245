"""CloudFormation's own provider of AWS::ECS::Service, on the virtual clock.

It calls the ECS API once, waits for the deployment for as long as it takes, and explains nothing.
"""

from itertools import count

from cfn_settle.core.arn import name_in
from cfn_settle.ecs_service import EcsService, settings
from cfn_settle_tools.local_aws.base import Call, Json, Refused
from tests.simulation import Cloud
from tests.simulation.ledger import Ledger
from tests.simulation.protocol import Answer, Exchange
from tests.simulation.stack import Declared

NATIVE = "AWS::ECS::Service"
CREATE_ONLY = ("cluster", "launchType", "role", "schedulingStrategy", "serviceName")
TIMEOUT = 36 * 3600
POLL = 10


def native_service(**properties: object) -> Declared:
    return Declared(NATIVE, {"Cluster": "main", "TaskDefinition": "web:1"} | properties)


class NativeProvider:
    """Once it is made, the cloud's stacks can hold native services."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._serial = count(1)
        self._replaced_ids: set[str | None] = set()
        cloud.providers[NATIVE] = self._send

    def _send(self, event: Json) -> Exchange:
        exchange = Exchange("cloudformation", event, self._cloud.timeline.time(), TIMEOUT)
        self._cloud.timeline.spawn(lambda: self._answer(exchange))
        return exchange

    def _answer(self, exchange: Exchange) -> None:
        event, reason = exchange.event, ""
        arn = event.get("PhysicalResourceId", "")
        try:
            arn = getattr(self, f"_{exchange.action.lower()}")(event)
            if exchange.action != "Delete":
                self._stabilize(exchange, arn)
        except Refused as error:
            reason = f'Resource handler returned message: "{error.message}"'
        took = self._cloud.timeline.time() - exchange.issued_at
        data = {"Name": name_in(arn), "ServiceArn": arn}
        exchange.answers.append(Answer(not reason, arn, reason, data, took))

    def _create(self, event: Json) -> str:
        stack_id, logical_id = event["StackId"], event["LogicalResourceId"]
        name = f"{stack_id.split('/')[1]}-{logical_id}-{next(self._serial):012X}"
        given = settings.for_create({"serviceName": name} | _settings(event["ResourceProperties"]))
        arn: str = self._call("CreateService", given)["service"]["serviceArn"]
        if event["RequestType"] == "Create":
            records = self._cloud.records
            ledger = Ledger(records.stacks[stack_id], records, self._cloud.timeline)
            said = "Resource creation Initiated"
            ledger.note(logical_id, NATIVE, "CREATE_IN_PROGRESS", arn, ResourceStatusReason=said)
        return arn

    def _update(self, event: Json) -> str:
        old, new = (_settings(event[k]) for k in ("OldResourceProperties", "ResourceProperties"))
        arn = self._arn(event)
        self._replaced_ids.add(event.get("PhysicalResourceId"))
        if not arn or any(old.get(key) != new.get(key) for key in CREATE_ONLY):
            return self._create(event)
        changed = {key: value for key, value in new.items() if old.get(key) != value}
        if tags := changed.pop("tags", None):
            self._call("TagResource", {"resourceArn": arn, "tags": tags})
        if changed:
            self._call("UpdateService", _address(arn) | changed)
        return arn

    def _delete(self, event: Json) -> str:
        if (arn := self._arn(event)) in self._cloud.aws.ecs.active():
            self._call("DeleteService", _address(arn) | {"force": True})
            while self._cloud.aws.ecs.find(arn).state["status"] == "DRAINING":
                self._cloud.sleep(POLL)
        return str(event.get("PhysicalResourceId", ""))

    def _arn(self, event: Json) -> str:
        """For a Create that it cancels, the simulated stack makes up an id from its event count."""
        given: str = event.get("PhysicalResourceId", "")
        if given.startswith("arn:") or not given:
            return given
        events = self._cloud.records.stacks[event["StackId"]].events[: int(given[-12:], 16)]
        own = [each for each in events if each["LogicalResourceId"] == event["LogicalResourceId"]]
        return "" if given in self._replaced_ids else str(own[-1].get("PhysicalResourceId", ""))

    def _stabilize(self, exchange: Exchange, arn: str) -> None:
        service = self._cloud.aws.ecs.find(arn)
        ours, deadline = service.primary, exchange.issued_at + TIMEOUT
        while ours and not exchange.cancelled and self._cloud.timeline.time() < deadline:
            state = ours.get("rolloutState", "COMPLETED")
            if state == "FAILED":
                raise Refused("NotStabilized", "ECS Deployment Circuit Breaker was triggered.")
            counted = service.state["runningCount"] == service.state["desiredCount"]
            if len(service.deployments) == 1 and state == "COMPLETED" and counted:
                return
            ours = ours if ours in service.deployments else service.primary
            self._cloud.sleep(POLL)

    def _call(self, operation: str, params: Json) -> Json:
        aws = self._cloud.aws
        return aws.perform(Call("ecs", operation, params, aws.account.region))


def _settings(properties: Json) -> Json:
    given = settings.of(EcsService.schema().parse_lenient(properties))
    return {key: value for key, value in given.items() if key != "forceNewDeployment"}


def _address(arn: str) -> Json:
    _, cluster, name = arn.split("/")
    return {"cluster": cluster, "service": name}
