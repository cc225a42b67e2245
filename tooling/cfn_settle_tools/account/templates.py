"""A stack's deployed template, with the values that the account gives for its references."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.stacks import STACK, Stack, Stacks
from cfn_settle_tools.template import loading
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.values import Deferred, sources_of, unknown
from cfn_settle_tools.template.versions import Before, Version

# CloudFormation has no call that returns a resource's attributes. These follow from its Ref.
_ARNS = {
    "AWS::ECS::Cluster": ("ecs", "cluster/{ref}"),
    "AWS::IAM::InstanceProfile": ("iam", "instance-profile{path}{ref}"),
    "AWS::IAM::Role": ("iam", "role{path}{ref}"),
    "AWS::Route53Resolver::FirewallRuleGroup": ("route53resolver", "firewall-rule-group/{ref}"),
    "AWS::Route53Resolver::ResolverQueryLoggingConfig": (
        "route53resolver",
        "resolver-query-log-config/{ref}",
    ),
    "AWS::Route53Resolver::ResolverRule": ("route53resolver", "resolver-rule/{ref}"),
    "AWS::ServiceDiscovery::HttpNamespace": ("servicediscovery", "namespace/{ref}"),
    "AWS::ServiceDiscovery::PrivateDnsNamespace": ("servicediscovery", "namespace/{ref}"),
    "AWS::ServiceDiscovery::Service": ("servicediscovery", "service/{ref}"),
}
_URL_SUFFIXES = {
    "aws": "amazonaws.com",
    "aws-us-gov": "amazonaws.com",
    "aws-cn": "amazonaws.com.cn",
}
_NO_ECHO = "NoEcho parameter"
_SERVICES = {"AWS::ECS::Service", "Custom::EcsService"}


def undeployed(stacks: Stacks, stack_name: str) -> Version:
    """What is known of a stack before it has a template."""
    reader, exports = stacks.reader, {}
    pseudo = {
        "AWS::AccountId": reader.account,
        "AWS::Partition": reader.partition,
        "AWS::Region": reader.region,
        "AWS::StackName": stack_name,
        "AWS::URLSuffix": _URL_SUFFIXES.get(reader.partition),
    }
    with suppress(AwsError):  # No export is known to a caller that may not list the stacks.
        outputs = (row for stack in stacks.all() for row in stack.outputs.values())
        exports = {row["ExportName"]: row["OutputValue"] for row in outputs if "ExportName" in row}
    known = {name: value for name, value in pseudo.items() if value}
    return Version({}, {}, reader.region, known, exports)


def deployed(stacks: Stacks, stack: Stack) -> Before:
    template, known = template_of(stack), undeployed(stacks, stack.name)
    refs = {**known.refs, "AWS::StackId": stack.id, **stack.ssm_values}
    masked = section(template, "Parameters").keys() - stack.parameters.keys()
    parameters = {name: no_echo(name, "deployed") for name in masked} | stack.parameters
    side = Before(replace(known, template=template, parameters=parameters, refs=refs))
    for name, record in stack.resources().items():
        if record.physical_id and record.created:
            attributes = _attributes(stacks, record, side.setting(name, "Path") or "/")
            refs |= {name: record.physical_id} | {f"{name}.{k}": v for k, v in attributes.items()}
    return side


def evaluated(side: Before, logical_id: str) -> Json:
    """A resource's evaluated properties. Empty where there are none to be had."""
    return section(side.properties(logical_id)) if side.exists(logical_id) is not False else {}


def template_of(stack: Stack) -> Json:
    try:
        return loading.parse(stack.template_body())
    except Unreadable as error:
        raise Unreadable(f"The template of stack {stack.name} cannot be read. {error}") from None


def no_echo(parameter: str, which: str) -> Deferred:
    """Stands in for the deployed or the new value, so that neither reaches a report."""
    source = f"{_NO_ECHO} {parameter}"
    return unknown(f"{which} value of {source}", source)


def has_no_echo(value: Any) -> bool:
    return any(source.startswith(_NO_ECHO) for source in sources_of(value))


def _attributes(stacks: Stacks, record: Record, path: Any) -> dict[str, str]:
    kind, ref = record.resource_type, record.physical_id
    if kind == STACK and (nested := stacks.find(ref)):
        return {f"Outputs.{key}": row["OutputValue"] for key, row in nested.outputs.items()}
    if kind in _SERVICES:
        return {"ServiceArn": ref, "Name": name_in(ref)}
    if kind.startswith("AWS::") and Arn.parse(ref).service:
        return {"Arn": ref, f"{kind.rpartition('::')[2]}Arn": ref}
    if kind in _ARNS and not sources_of(path):
        service, pattern = _ARNS[kind]
        return {"Arn": stacks.reader.arn(service, pattern.format(ref=ref, path=path))}
    return {"GroupId": ref} if kind == "AWS::EC2::SecurityGroup" and ref.startswith("sg-") else {}
