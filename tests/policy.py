"""template.yaml, and the IAM statements that it gives each function for a set of parameters."""

from functools import cache

from cfnlint.decode import cfn_yaml

from cfn_settle_tools.template.versions import Before, Version
from tests.support import ROOT

ACCOUNT = "111122223333"
# What the tests deploy the pack with. Every bound is given, so every statement exists.
BOUNDS = {
    "EcsClusterArns": f"arn:aws:ecs:us-east-1:{ACCOUNT}:cluster/*",
    "EcsRoleArns": f"arn:aws:iam::{ACCOUNT}:role/*",
    "EcsLogGroupArns": f"arn:aws:logs:*:{ACCOUNT}:log-group:*",
    "EcsTaskDefinitionArns": f"arn:aws:ecs:us-east-1:{ACCOUNT}:task-definition/*",
    "InstanceRoleArns": f"arn:aws:iam::{ACCOUNT}:role/*",
    "RamSenderAccountIds": "444455556666,777788889999",
    "RamShareArns": f"arn:aws:ram:*:{ACCOUNT}:resource-share/*",
}
_PSEUDO = {
    "AWS::AccountId": ACCOUNT,
    "AWS::Partition": "aws",
    "AWS::Region": "us-east-1",
    "AWS::URLSuffix": "amazonaws.com",
}


@cache
def template():
    return cfn_yaml.load(str(ROOT / "template.yaml"))


def listed(value):
    return value if isinstance(value, list) else [value]


def functions():
    resources = template()["Resources"].items()
    return [str(name) for name, each in resources if each["Type"] == "AWS::Serverless::Function"]


def role_of(function):
    resources = template()["Resources"]
    return resources[function]["Properties"]["Role"]["Fn::GetAtt"][0]


def statements(function, parameters=BOUNDS):
    """Each one's `Sid` is its place in the template, whichever others the parameters leave out."""
    resources, role = template()["Resources"], role_of(function)
    policies = list(resources[role]["Properties"]["Policies"])
    policies += [
        resource["Properties"]
        for resource in resources.values()
        if resource["Type"] == "AWS::IAM::Policy"
        and {"Ref": role} in resource["Properties"]["Roles"]
    ]
    written = [each for policy in policies for each in policy["PolicyDocument"]["Statement"]]
    found = enumerate(resolved(each, parameters) for each in written)
    return [each | {"Sid": str(place)} for place, each in found if each]


def grants(function, parameters=BOUNDS):
    """The allowed actions, each with its statement."""
    allowed = (each for each in statements(function, parameters) if each["Effect"] == "Allow")
    return [(action, each) for each in allowed for action in listed(each["Action"])]


def granted(function, parameters=BOUNDS):
    return {action for action, _ in grants(function, parameters)}


def resolved(node, parameters):
    declared = template()["Parameters"].items()
    given = {name: str(each["Default"]) for name, each in declared} | parameters
    arns = {f"{name}.Arn": _arn(name) for name in template()["Resources"]}
    return Before(Version(template(), given, refs=_PSEUDO | arns)).value(node)


def _arn(logical_id):
    service, kind = ("logs", "log-group") if "LogGroup" in logical_id else ("lambda", "function")
    return f"arn:aws:{service}:us-east-1:{ACCOUNT}:{kind}:cfn-settle-{logical_id}"
