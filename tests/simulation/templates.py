"""The rest of what CloudFormation says of a stack, which `plan` and `status` read and no handler
does: its name, template, parameters and outputs."""

from collections import defaultdict
from dataclasses import dataclass, field

from cfn_settle import __version__
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.local_aws.base import Account, Call, Json
from tests.simulation.cloud import Cloud
from tests.simulation.records import Records, StackRecord
from tests.simulation.stack import Stack

_PAGE = 100


@dataclass
class Submitted:
    """`parameters` and `outputs` are rows of DescribeStacks."""

    body: str = "{}"
    parameters: list[Json] = field(default_factory=list)
    outputs: list[Json] = field(default_factory=list)


class TemplateRecords(Records):
    """`submitted` is keyed by stack id. So is `updating_to`, which holds an update's template
    and parameters: AWS shows them during the update, and the old ones during its rollback."""

    def __init__(self, account: Account) -> None:
        super().__init__(account)
        self.submitted: dict[str, Submitted] = defaultdict(Submitted)
        self.updating_to: dict[str, Submitted] = {}

    def describe_stacks(self, call: Call) -> Json:
        if "StackName" in call.params:
            return {"Stacks": [self._described(self._stack(call), call)]}
        self._account.authorize(call, "cloudformation:ListStacks")
        start, listed = int(call.params.get("NextToken", 0)), self._not_deleted()
        more = {"NextToken": str(start + _PAGE)} if start + _PAGE < len(listed) else {}
        return {"Stacks": [self._described(s, call) for s in listed[start : start + _PAGE]]} | more

    def list_stacks(self, call: Call) -> Json:
        wanted = call.params["StackStatusFilter"]
        rows = [
            {"StackId": stack.id, "StackName": stack.id.split("/")[1], "StackStatus": stack.status}
            for stack in self.stacks.values()
            if stack.status in wanted
        ]
        return {"StackSummaries": rows}

    def list_stack_resources(self, call: Call) -> Json:
        page = super().list_stack_resources(call)
        events = self._stack(call).events
        latest = {event["LogicalResourceId"]: event for event in events}
        for row in page["StackResourceSummaries"]:
            if reason := latest[row["LogicalResourceId"]].get("ResourceStatusReason"):
                row["ResourceStatusReason"] = reason
        return page

    def get_template(self, call: Call) -> Json:
        body = self._shown(self._stack(call)).body
        # AWS returns a question mark for each character beyond ASCII.
        return {"TemplateBody": body.encode("ascii", "replace").decode()}

    def _described(self, stack: StackRecord, call: Call) -> Json:
        by_id = Call(call.service, call.operation, {"StackName": stack.id}, call.region)
        [row] = super().describe_stacks(by_id)["Stacks"]
        submitted = self._shown(stack)
        more = {"Parameters": submitted.parameters, "Outputs": submitted.outputs}
        return {"StackName": stack.id.split("/")[1], **row, **more}

    def _shown(self, stack: StackRecord) -> Submitted:
        updating = stack.status in {"UPDATE_IN_PROGRESS", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"}
        return (updating and self.updating_to.get(stack.id)) or self.submitted[stack.id]

    def _stack(self, call: Call) -> StackRecord:
        name = call.params["StackName"]
        named = () if name in self.stacks else self._not_deleted()
        return next((s for s in named if s.id.split("/")[1] == name), None) or super()._stack(call)

    def _not_deleted(self) -> list[StackRecord]:
        return [stack for stack in self.stacks.values() if stack.status != "DELETE_COMPLETE"]


def keep_templates(cloud: Cloud) -> TemplateRecords:
    """Call it before the cloud has a stack."""
    records = TemplateRecords(cloud.aws.account)
    cloud.records = cloud.aws.services["cloudformation"] = records
    return records


def add_pack(
    cloud: Cloud, records: TemplateRecords, name: str, version: str = __version__, **given: str
) -> Stack:
    """The stack that the cloud's functions belong to. It has the parameters given and no others."""
    stack = cloud.stack(name)
    outputs = [
        {
            "OutputKey": "Version",
            "OutputValue": version,
            "Description": "The version of cfn-settle.",
        }
    ]
    for kind in map(short_name, TYPES):
        if given.get(f"Enable{kind}") != "false":
            token = cloud.functions.arn(f"{kind}Function")
            outputs.append(
                {"OutputKey": kind, "OutputValue": token, "ExportName": f"{name}-{kind}"}
            )
            stack.note(
                f"{kind}LogGroup", "AWS::Logs::LogGroup", "CREATE_COMPLETE", f"{name}-{kind}"
            )
    parameters = [{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()]
    records.submitted[stack.id] = Submitted(parameters=parameters, outputs=outputs)
    stack.enter("CREATE_COMPLETE")
    return stack
