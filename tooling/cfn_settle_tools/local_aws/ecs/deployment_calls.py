"""ECS's calls about service deployments and service revisions."""

import math
from copy import deepcopy

from cfn_settle_tools.local_aws.base import Call, Json, Refused, last, without
from cfn_settle_tools.local_aws.ecs.scheduler import Scheduler
from cfn_settle_tools.local_aws.ecs.service import Service
from cfn_settle_tools.local_aws.ecs.store import Store, batch

_ONLY_IN_FULL = (
    "lifecycleStage",
    "lifecycleHookDetails",
    "rollback",
    "sourceServiceRevisions",
    "targetServiceRevision",
)
_RECORDS_KEPT = 90 * 86400  # The developer guide.


class DeploymentCalls(Store):
    scheduler: Scheduler

    def list_service_deployments(self, call: Call) -> Json:
        params, created = call.params, call.params.get("createdAt", {})
        after = created.get("after", self.account.now - _RECORDS_KEPT)
        rows = [
            without(record, *_ONLY_IN_FULL)
            for record in self.service(params).records
            if record["status"] in params.get("status", [record["status"]])
            and after < record["createdAt"] < created.get("before", math.inf)
        ]
        return {"serviceDeployments": rows[: params.get("maxResults", 20)]}

    def describe_service_deployments(self, call: Call) -> Json:
        found = [deepcopy(self._record(arn)) for arn in call.params["serviceDeploymentArns"]]
        for full in found:
            full.setdefault("targetServiceRevision", {"arn": full.pop("targetServiceRevisionArn")})
        return {"serviceDeployments": found, "failures": []}

    def describe_service_revisions(self, call: Call) -> Json:
        lookups = []
        for arn in call.params["serviceRevisionArns"]:
            revision = self._owner(arn).revisions.get(last(arn))
            lookups.append((arn, revision and {"serviceRevisionArn": arn} | revision))
        return batch("serviceRevisions", lookups)

    def stop_service_deployment(self, call: Call) -> Json:
        arn = call.params["serviceDeploymentArn"]
        if self._record(arn)["status"] != "IN_PROGRESS":
            raise Refused("ConflictException", "The service deployment is not in progress.")
        service = self._owner(arn)
        if call.params.get("stopType") == "ROLLBACK":
            self.scheduler.give_up(service, "Service deployment rolled back by user.", True)
        else:
            self.scheduler.stop(service, "Service deployment stopped by user.")
        service.publish()
        return {"serviceDeploymentArn": arn}

    def continue_service_deployment(self, call: Call) -> Json:
        params, arn = call.params, call.params["serviceDeploymentArn"]
        for hook in self._record(arn).get("lifecycleHookDetails", []):
            if hook["hookId"] == params["hookId"]:
                hook["status"] = "FAILED" if params.get("action") == "ROLLBACK" else "SUCCEEDED"
        return {"serviceDeploymentArn": arn}

    def _owner(self, arn: str) -> Service:
        _, cluster, name, _ = arn.split("/")
        return self.service({"cluster": cluster, "service": name})

    def _record(self, arn: str) -> Json:
        for record in self._owner(arn).records:
            if record["serviceDeploymentArn"] == arn:
                return record
        raise Refused("ServiceDeploymentNotFoundException", "Service deployment not found.")
