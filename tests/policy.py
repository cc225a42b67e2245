"""template.yaml, and the IAM statements that it gives each function for a set of parameters."""

import re
from functools import cache

from cfnlint.decode import cfn_yaml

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
    "AWS::NoValue": None,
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
    found = enumerate(resolved(written, parameters))
    return [each | {"Sid": str(place)} for place, each in found if each]


def grants(function, parameters=BOUNDS):
    """The allowed actions, each with its statement."""
    allowed = (each for each in statements(function, parameters) if each["Effect"] == "Allow")
    return [(action, each) for each in allowed for action in listed(each["Action"])]


def granted(function, parameters=BOUNDS):
    return {action for action, _ in grants(function, parameters)}


def resolved(node, parameters):
    def value(node):
        match node:
            case {"Ref": name}:
                return reference(name)
            case {"Fn::GetAtt": [name, "Arn"]}:
                logs = name.endswith("LogGroup")
                service, kind = ("logs", "log-group") if logs else ("lambda", "function")
                return f"arn:aws:{service}:us-east-1:{ACCOUNT}:{kind}:cfn-settle-{name}"
            case {"Fn::Sub": arguments}:
                text, own = (arguments, {}) if isinstance(arguments, str) else arguments
                return re.sub(r"\${(.+?)}", lambda m: value(own.get(m[1], {"Ref": m[1]})), text)
            case {"Fn::If": [condition, if_so, if_not]}:
                return value(if_so if value(template()["Conditions"][condition]) else if_not)
            case {"Condition": str(condition)}:
                return value(template()["Conditions"][condition])
            case {"Fn::And": conditions}:
                return all(value(conditions))
            case {"Fn::Not": [condition]}:
                return not value(condition)
            case {"Fn::Equals": [one, other]}:
                return value(one) == value(other)
            case {"Fn::Join": [glue, items]}:
                return glue.join(value(items))
            case {"Fn::Split": [glue, text]}:
                return value(text).split(glue)
            case dict():
                return {str(key): value(item) for key, item in node.items()}
            case list():
                return [value(item) for item in node]
        return str(node)

    def reference(name):
        if name in _PSEUDO:
            return _PSEUDO[name]
        declared = template()["Parameters"][name]
        given = str(parameters.get(name, declared["Default"]))
        is_list = declared["Type"] == "CommaDelimitedList"
        return [item.strip() for item in given.split(",")] if is_list else given

    return value(node)
