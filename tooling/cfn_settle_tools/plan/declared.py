"""What the new template declares, found by the values that stand for it before it exists."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.templates import evaluated
from cfn_settle_tools.plan.values import is_open, known
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.replacement import Change


class Native(NamedTuple):
    """A type, the property that names a resource of it, and the service and prefix in its ARN."""

    type_name: str
    named_by: str
    service: str = ""
    prefix: str = ""


CLUSTER = Native("AWS::ECS::Cluster", "ClusterName", "ecs", "cluster")
PROFILE = Native("AWS::IAM::InstanceProfile", "InstanceProfileName")
REPOSITORY = Native("AWS::ECR::Repository", "RepositoryName")
ROLE = Native("AWS::IAM::Role", "RoleName", "iam", "role")
SECRET = Native("AWS::SecretsManager::Secret", "Name")
SHARE = Native("AWS::RAM::ResourceShare", "", "ram", "resource-share")
SSM_PARAMETER = Native("AWS::SSM::Parameter", "Name")
TASK_DEFINITION = Native("AWS::ECS::TaskDefinition", "Family", "ecs", "task-definition")

# A generated name is <stack>-<logical id>-<random>. For a role, long parts are cut to fit.
_ROOM_IN_A_ROLE_NAME = 49
_NEVER_CUT = 24


@dataclass(frozen=True)
class Declared:
    """`packs` holds the packs that the template itself deploys, by logical id."""

    reader: Reader
    root_name: str
    comparison: Comparison
    packs: dict[str, Pack] = field(default_factory=dict)

    def properties(self, logical_id: str) -> Json:
        return evaluated(self.comparison.after, logical_id)

    def find(self, kind: Native, value: object) -> str | None:
        """The logical id of the resource whose Ref or ARN this is."""
        after = self.comparison.after
        for logical_id in self._all(kind):
            if value in (after.resource(logical_id, ""), after.resource(logical_id, "Arn")):
                return logical_id
        return None

    def named(self, kind: Native, *names: str) -> str | None:
        """The logical id of a resource that this deploy may create under one of these names."""
        for logical_id in self._all(kind):
            kept = self.comparison.change_of(logical_id) in {Change.NONE, Change.MODIFIED}
            if not kept and self.properties(logical_id).get(kind.named_by) in names:
                return logical_id
        return None

    def arn(self, kind: Native, value: Any) -> str:
        """The ARN of a name, an ARN or a reference. A part that AWS makes up is a star."""
        if logical_id := self.find(kind, value):
            value = self.comparison.after.resource(logical_id, "Arn")
            if is_open(value):
                properties = self.properties(logical_id)
                name = properties.get(kind.named_by) or self._generated_name(kind, logical_id)
                value = f"{properties.get('Path', '/')}{name}".removeprefix("/")
        text = known(value, "Its ARN")
        if kind is TASK_DEFINITION and ":" not in name_in(text) and not text.endswith("*"):
            text += ":*"  # A family stands for its latest revision.
        if Arn.parse(text).service:
            return text
        return self.reader.arn(kind.service, f"{kind.prefix}/{text}")

    def _generated_name(self, kind: Native, logical_id: str) -> str:
        if not kind.named_by:
            return "*"
        stack = self.comparison.after.pseudo_parameter("AWS::StackName")
        if is_open(stack):  # A nested stack's name starts with its root's.
            return f"{self.root_name[:_NEVER_CUT]}*"
        if kind is ROLE and len(stack + logical_id) > _ROOM_IN_A_ROLE_NAME:
            return f"{stack[:_NEVER_CUT]}*"
        return f"{stack}-{logical_id}-*"

    def _all(self, kind: Native) -> list[str]:
        after = self.comparison.after
        names = pack.of_type(after.template, kind.type_name)
        return [name for name in names if after.exists(name) is not False]
