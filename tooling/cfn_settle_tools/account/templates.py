"""A stack's deployed template, with the values that the account gives for its references."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.template import loading
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.loops import OpenLoop, unroll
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


def undeployed(stacks: Stacks, stack_name: str) -> Version:
    """What is known of a stack before it has a template."""
    reader = stacks.reader
    pseudo = {
        "AWS::AccountId": reader.account,
        "AWS::Partition": reader.partition,
        "AWS::Region": reader.region,
        "AWS::StackName": stack_name,
        "AWS::URLSuffix": _URL_SUFFIXES.get(reader.partition),
    }
    known = {name: value for name, value in pseudo.items() if value}
    return Version({}, {}, reader.region, known, _exports(stacks))


def deployed(stacks: Stacks, stack: Stack) -> Version:
    """With each Fn::ForEach unrolled. Raises OpenLoop if that cannot be done."""
    template = template_of(stack)
    known = undeployed(stacks, stack.name)
    masked = section(template, "Parameters").keys() - stack.parameters.keys()
    parameters = {name: no_echo(name, "deployed") for name in masked} | stack.parameters
    refs = {**known.refs, "AWS::StackId": stack.id, **stack.ssm_values}
    written = replace(known, template=template, parameters=parameters, refs=refs)
    unrolled = replace(written, template=unroll(template, Before(written), {}))
    return replace(unrolled, refs=refs | dict(_references(stacks, stack, Before(unrolled))))


def deployed_properties(stacks: Stacks, stack: Stack) -> dict[str, Json]:
    """Each resource's evaluated properties. Empty if the template cannot be had."""
    with suppress(AwsError, OpenLoop, Unreadable):
        side = Before(deployed(stacks, stack))
        return {name: evaluated(side, name) for name in stack.resources()}
    return {}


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


def _exports(stacks: Stacks) -> dict[str, str]:
    with suppress(AwsError):  # No export is known to a caller that may not list the stacks.
        outputs = (row for stack in stacks.all() for row in stack.outputs.values())
        return {row["ExportName"]: row["OutputValue"] for row in outputs if "ExportName" in row}
    return {}


def _references(stacks: Stacks, stack: Stack, side: Before) -> Iterator[tuple[str, str]]:
    """What Ref and Fn::GetAtt give, by the names that Fn::Sub uses."""
    for name, record in stack.resources().items():
        if record.physical_id and record.created:
            yield name, record.physical_id
            attributes = _attributes(stacks, record, side.setting(name, "Path") or "/")
            yield from ((f"{name}.{key}", value) for key, value in attributes.items())


def _attributes(stacks: Stacks, record: Record, iam_path: Any) -> dict[str, str]:
    ref = record.physical_id
    match record.resource_type:
        case "AWS::CloudFormation::Stack" if nested := stacks.find(ref):
            return {f"Outputs.{key}": row["OutputValue"] for key, row in nested.outputs.items()}
        case "AWS::ECS::Service" | "Custom::EcsService":
            return {"ServiceArn": ref, "Name": name_in(ref)}
        case "AWS::EC2::SecurityGroup" if ref.startswith("sg-"):
            return {"GroupId": ref}
        case kind if kind.startswith("AWS::") and Arn.parse(ref).service:
            return {"Arn": ref, f"{kind.rpartition('::')[2]}Arn": ref}
        case kind if kind in _ARNS and not sources_of(iam_path):
            service, pattern = _ARNS[kind]
            return {"Arn": stacks.reader.arn(service, pattern.format(ref=ref, path=iam_path))}
    return {}
