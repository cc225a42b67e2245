"""ECS's calls about clusters, task definitions, tasks, service deployments and revisions."""

from copy import deepcopy

from cfn_settle_tools.local_aws import ecs_tasks
from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused, last
from cfn_settle_tools.local_aws.ecs_checks import Surroundings, invalid
from cfn_settle_tools.local_aws.ecs_state import Service
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.iam import Iam

_ONLY_IN_FULL = {
    "lifecycleStage",
    "lifecycleHookDetails",
    "rollback",
    "sourceServiceRevisions",
    "targetServiceRevision",
}
_RECORDS_KEPT = 90 * 86400  # The developer guide.
_PAGE = 100


class EcsReads(Surroundings):
    def __init__(self, account: Account, iam: Iam, elb: Elb) -> None:
        super().__init__(account, iam, elb)
        self.services: dict[str, Service] = {}

    def describe_clusters(self, call: Call) -> Json:
        found: Json = {"clusters": [], "failures": []}
        for name in map(last, call.params.get("clusters") or ["default"]):
            arn = self._account.arn("ecs", f"cluster/{name}")
            if self.clusters.get(name):
                found["clusters"] += [{"clusterArn": arn, "clusterName": name, "status": "ACTIVE"}]
            else:
                found["failures"] += [{"arn": arn, "reason": "MISSING"}]
        return found

    def describe_task_definition(self, call: Call) -> Json:
        arn, definition = self.look_up(call.params["taskDefinition"])
        if definition is None:
            raise Refused("ClientException", "Unable to describe task definition.")
        return {"taskDefinition": ecs_tasks.describe(arn, definition, self._account.region)}

    def list_service_deployments(self, call: Call) -> Json:
        params, created = call.params, call.params.get("createdAt", {})
        oldest = self._account.now - _RECORDS_KEPT
        rows = [
            {key: value for key, value in record.items() if key not in _ONLY_IN_FULL}
            for record in self._named(params, "service").records
            if record["status"] in params.get("status", [record["status"]])
            and created.get("after", oldest)
            < record["createdAt"]
            < created.get("before", float("inf"))
        ]
        return {"serviceDeployments": rows[: params.get("maxResults", 20)]}

    def describe_service_deployments(self, call: Call) -> Json:
        found = []
        for arn in call.params["serviceDeploymentArns"]:
            full = deepcopy(self._record(arn)[1])
            full.setdefault("targetServiceRevision", {"arn": full["targetServiceRevisionArn"]})
            del full["targetServiceRevisionArn"]
            found.append(full)
        return {"serviceDeployments": found, "failures": []}

    def describe_service_revisions(self, call: Call) -> Json:
        found: Json = {"serviceRevisions": [], "failures": []}
        for arn in call.params["serviceRevisionArns"]:
            if revision := self._owner(arn).revisions.get(last(arn)):
                found["serviceRevisions"].append({"serviceRevisionArn": arn} | revision)
            else:
                found["failures"].append({"arn": arn, "reason": "MISSING"})
        return found

    def list_tasks(self, call: Call) -> Json:
        params = call.params
        if "startedBy" in params and params.keys() - {"cluster", "startedBy"}:
            raise invalid("startedBy must be the only filter that you use.")
        service = self._named(params, "serviceName")
        # A task is dropped once its deployment has drained (calls 104, 159), and the order is
        # that of the ids (call 125).
        listed = {deployment["id"] for deployment in service.deployments}
        arns = sorted(
            task["taskArn"]
            for task in service.tasks.values()
            if task["desiredStatus"] == params.get("desiredStatus", "RUNNING")
            and task["startedBy"] in listed
        )
        at = int(params.get("nextToken", 0))
        more = {"nextToken": str(at + _PAGE)} if len(arns) > at + _PAGE else {}
        return {"taskArns": arns[at : at + _PAGE]} | more

    def describe_tasks(self, call: Call) -> Json:
        names = [last(given) for given in call.params["tasks"]]
        if not 0 < len(names) <= _PAGE:
            raise invalid("Tasks cannot be empty, or longer than 100.")
        known = [each.tasks for each in self.services.values()]
        return {"tasks": [tasks[name] for name in names for tasks in known if name in tasks]}

    def _named(self, params: Json, key: str) -> Service:
        service = self.services.get(f"{self.cluster(params)}/{last(params[key])}")
        if service is None:
            raise Refused("ServiceNotFoundException", "Service not found.")
        return service

    def _owner(self, arn: str) -> Service:
        _, cluster, name, _ = arn.split("/")
        return self._named({"cluster": cluster, "service": name}, "service")

    def _record(self, arn: str) -> tuple[Service, Json]:
        service = self._owner(arn)
        for record in service.records:
            if record["serviceDeploymentArn"] == arn:
                return service, record
        raise Refused("ServiceDeploymentNotFoundException", "Service deployment not found.")
