"""A stack's deployed template, with the values that the account gives for its references."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import STACK, Stack, Stacks
from cfn_settle_tools.template import loading
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.values import Deferred, Unknown, sources_of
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
_NO_ECHO = "NoEcho parameter"
_SERVICES = {"AWS::ECS::Service", "Custom::EcsService"}


def deployed(reader: Reader, stacks: Stacks, stack: Stack) -> Version:
    template = _parse(stack)
    refs = pseudo_parameters(reader, stack.name) | {"AWS::StackId": stack.id} | stack.ssm_values
    masked = section(template, "Parameters").keys() - stack.parameters.keys()
    parameters = {name: no_echo(name, "deployed") for name in masked} | stack.parameters
    evaluator = Before(Version(template, parameters, reader.region, dict(refs)))
    for name, resource in stack.resources().items():
        if (ref := resource.physical_id) and resource.created:
            written = section(evaluator.version.resource(name), "Properties")
            path = evaluator.value(written.get("Path")) or "/"
            attributes = dict(_attributes(reader, resource.resource_type, ref, path))
            if resource.resource_type == STACK and (nested := stacks.find(ref)):
                attributes |= {f"Outputs.{k}": v["OutputValue"] for k, v in nested.outputs.items()}
            refs |= {name: ref} | {f"{name}.{key}": value for key, value in attributes.items()}
    return Version(template, parameters, reader.region, refs, exports(stacks))


def no_echo(parameter: str, which: str) -> Deferred:
    """Stands in for the deployed or the new value, so that neither reaches a report."""
    source = f"{_NO_ECHO} {parameter}"
    return Deferred(Unknown(f"{which} value of {source}", frozenset({source})))


def has_no_echo(value: Any) -> bool:
    return any(source.startswith(_NO_ECHO) for source in sources_of(value))


def pseudo_parameters(reader: Reader, stack_name: str) -> dict[str, Any]:
    suffixes = {"aws": "amazonaws.com", "aws-us-gov": "amazonaws.com", "aws-cn": "amazonaws.com.cn"}
    known = {
        "AWS::AccountId": reader.account,
        "AWS::Partition": reader.partition,
        "AWS::Region": reader.region,
        "AWS::StackName": stack_name,
        "AWS::URLSuffix": suffixes.get(reader.partition),
    }
    return {name: value for name, value in known.items() if value}


def exports(stacks: Stacks) -> dict[str, str]:
    """None are known to a caller that may not list the stacks."""
    with suppress(AwsError):
        return stacks.exports()
    return {}


def _parse(stack: Stack) -> Json:
    try:
        return loading.parse(stack.template_body())
    except Unreadable as error:
        raise Unreadable(f"The template of stack {stack.name} cannot be read. {error}") from None


def _attributes(reader: Reader, kind: str, ref: str, path: Any) -> Iterator[tuple[str, str]]:
    if kind in _SERVICES:
        yield from (("ServiceArn", ref), ("Name", name_in(ref)))
    elif kind.startswith("AWS::") and Arn.parse(ref).service:
        yield from (("Arn", ref), (f"{kind.rpartition('::')[2]}Arn", ref))
    elif kind == "AWS::EC2::SecurityGroup" and ref.startswith("sg-"):
        yield "GroupId", ref
    elif kind in _ARNS and not sources_of(path):
        service, pattern = _ARNS[kind]
        yield "Arn", reader.arn(service, pattern.format(ref=ref, path=path))
