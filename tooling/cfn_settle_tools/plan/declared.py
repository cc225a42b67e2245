"""Finds the resource of the new template that a value stands for, before it has a physical id."""

from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.plan.result import CannotTell
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.replacement import Change

CLUSTER, ROLE = "AWS::ECS::Cluster", "AWS::IAM::Role"
PROFILE, SHARE = "AWS::IAM::InstanceProfile", "AWS::RAM::ResourceShare"
TASK_DEFINITION = "AWS::ECS::TaskDefinition"
REPOSITORY, SECRET = "AWS::ECR::Repository", "AWS::SecretsManager::Secret"
SSM_PARAMETER = "AWS::SSM::Parameter"

_NAMED_BY = {
    CLUSTER: "ClusterName",
    PROFILE: "InstanceProfileName",
    REPOSITORY: "RepositoryName",
    ROLE: "RoleName",
    SECRET: "Name",
    SSM_PARAMETER: "Name",
    TASK_DEFINITION: "Family",
}
_ARNS = {
    CLUSTER: ("ecs", "cluster"),
    ROLE: ("iam", "role"),
    SHARE: ("ram", "resource-share"),
    TASK_DEFINITION: ("ecs", "task-definition"),
}
# A generated name is <stack>-<logical id>-<random>. For a role, long parts are cut to fit.
_ROOM_IN_A_ROLE_NAME = 49
_NEVER_CUT = 24


class Declared:
    def __init__(self, reader: Reader, comparison: Comparison, root_name: str) -> None:
        self._reader = reader
        self._comparison = comparison
        self._after = comparison.after
        self._root_name = root_name

    def find(self, kind: str, value: object) -> str | None:
        """The logical id of the resource whose Ref or ARN this is."""
        for logical_id in self._of_type(kind):
            if value in (self._after.resource(logical_id, each) for each in ("", "Arn")):
                return logical_id
        return None

    def properties(self, logical_id: str) -> Json:
        properties = self._after.properties(logical_id)
        return properties if isinstance(properties, dict) else {}

    def named(self, kind: str, *names: str) -> str | None:
        """The resource that this deploy may create under one of these names."""
        for logical_id in self._of_type(kind):
            name = self.properties(logical_id).get(_NAMED_BY[kind])
            fresh = self._comparison.change_of(logical_id) not in {Change.NONE, Change.MODIFIED}
            if fresh and name in names:
                return logical_id
        return None

    def arn(self, kind: str, value: Any) -> str:
        """The ARN of a name, an ARN or a reference. A part that AWS makes up is a star."""
        service, stem = _ARNS[kind]
        if logical_id := self.find(kind, value):
            value = self._after.resource(logical_id, "Arn")
            if is_open(value):
                path = self.properties(logical_id).get("Path", "/")
                value = f"{path}{self._name(kind, logical_id)}".removeprefix("/")
        if is_open(value):
            raise CannotTell("Its ARN is not known until the deploy.")
        if kind == TASK_DEFINITION and ":" not in name_in(value) and not value.endswith("*"):
            value += ":*"  # A family stands for its latest revision.
        arn = Arn.parse(value)
        return str(value) if arn.service else self._reader.arn(service, f"{stem}/{value}")

    def _name(self, kind: str, logical_id: str) -> str:
        if kind not in _NAMED_BY:
            return "*"
        if name := self.properties(logical_id).get(_NAMED_BY[kind]):
            return str(name)
        stack = self._after.pseudo_parameter("AWS::StackName")
        if is_open(stack):
            return f"{self._root_name[:_NEVER_CUT]}*"
        if kind == ROLE and len(stack + logical_id) > _ROOM_IN_A_ROLE_NAME:
            return f"{stack[:_NEVER_CUT]}*"
        return f"{stack}-{logical_id}-*"

    def _of_type(self, kind: str) -> list[str]:
        found = pack.of_type(self._after.template, kind)
        return [name for name in found if self._after.exists(name) is not False]
