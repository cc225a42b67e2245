"""Fits a user's template to the local AWS.

The pack's resources stay as written, and so do the native ones that they commonly refer to. Every
other resource is left out, so none of the user's code runs. Placeholders stand for references
to the resources left out, for imports and for parameters without a value.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cfnlint.helpers import ensure_list

from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.demo import parameters
from cfn_settle_tools.demo.placeholders import Placeholders
from cfn_settle_tools.local_aws.base import Account, Json
from cfn_settle_tools.template.evaluation import SUB_VARIABLE, section
from cfn_settle_tools.template.pack import STACK_NAME
from cfn_settle_tools.template.references import references_in
from cfn_settle_tools.template.versions import Before, Version

_EMULATED = re.compile(
    "AWS::("
    "EC2::(SecurityGroup|Subnet|VPC)"
    "|ECS::(Cluster|Service|TaskDefinition)"
    "|ElasticLoadBalancingV2::(Listener|LoadBalancer|TargetGroup)"
    "|IAM::(InstanceProfile|Role)"
    "|Logs::LogGroup"
    r"|ServiceDiscovery::(\w+Namespace|Service)"
    ")"
)
# ministack refuses these types without their parent. Where the property names one from elsewhere,
# this one is added to the stack.
_PARENTS: dict[str, Json] = {
    "AWS::ElasticLoadBalancingV2::Listener LoadBalancerArn": {
        "Type": "AWS::ElasticLoadBalancingV2::LoadBalancer"
    },
    "AWS::ServiceDiscovery::Service NamespaceId": {
        "Type": "AWS::ServiceDiscovery::PrivateDnsNamespace",
        "Properties": {"Name": "placeholder.internal", "Vpc": "vpc-00000001"},
    },
}
_LANGUAGE_EXTENSIONS = "AWS::LanguageExtensions"
_DYNAMIC_REFERENCE = re.compile(r"\{\{resolve:((?:\$\{[^}]*\}|[^{}])*)\}\}")
# An accepter that expects a resource whose ARN cannot be read off the template would wait an hour.
_ACCEPTER_TIMEOUT = 150


class Adaptation:
    """`original` evaluates the user's own template, with the values that the demo gives it.

    A `place` is a resource's type and a property's name, with a space between them.
    """

    def __init__(
        self, original: Json, given: Mapping[str, str], account: Account, sender: str, stack: str
    ) -> None:
        source = parameters.plain(original)
        declared = section(source, "Parameters")
        self.left_out: dict[str, str] = {}
        self.placeholders = Placeholders(account, sender)
        self._kept = self._keep(source["Resources"])
        self._defined = {*self._kept, *declared}
        self._parents: Json = {}
        self._first_use: dict[str, str] = {}

        self.template: Json = {"Resources": self._fit(self._kept, "") | self._parents}
        for name in ("Conditions", "Mappings", "Outputs"):
            self.template[name] = self._fit(section(source, name), "")
        if _LANGUAGE_EXTENSIONS in str(source.get("Transform")):
            self.template["Transform"] = _LANGUAGE_EXTENSIONS

        real = parameters.defaults(source) | dict(given)
        self.parameters = real | {
            name: self.placeholders.parameter(name, spec, self._first_use.get(name, ""))
            for name, spec in declared.items()
            if name not in real
        }
        self.template["Parameters"] = {
            name: parameters.declaration(spec, is_placeholder=name not in real)
            for name, spec in declared.items()
        }
        if rules := parameters.rules_on(source, real):
            self.template["Rules"] = rules

        self._known = self.parameters | {
            "AWS::AccountId": account.number,
            "AWS::Partition": account.partition,
            "AWS::Region": account.region,
            "AWS::StackName": stack,
            "AWS::URLSuffix": "amazonaws.com",
        }
        self.original = Before(Version(original, self.parameters, account.region, self._known))
        self.template["Conditions"] |= parameters.decided_conditions(self.original)

    def changes(self) -> Iterator[str]:
        yield from (f"left out: {name} ({kind})" for name, kind in self.left_out.items())
        yield from (f"placeholder: {k} = {value}" for k, value in self.placeholders.values.items())

    def arns(self) -> set[str]:
        """The ARNs that can be read off the template and its parameters."""
        text = json.dumps([self.template["Resources"], self.parameters])
        text = SUB_VARIABLE.sub(lambda variable: self._known.get(variable[1], variable[0]), text)
        return set(re.findall(r'arn:[^\s",]+', text))

    def _keep(self, resources: Json) -> Json:
        kept = {}
        for name, resource in resources.items():
            match resource:
                case [variable, collection, dict(body)]:  # Fn::ForEach
                    if inner := self._keep(body):
                        kept[name] = [variable, collection, inner]
                case {"Type": str(kind)} if kind not in TYPES and not _EMULATED.fullmatch(kind):
                    self.left_out[name] = kind
                case _:
                    kept[name] = resource
                    if "ExpectedResources" in section(resource, "Properties"):
                        resource["Properties"]["ServiceTimeout"] = _ACCEPTER_TIMEOUT
        return kept

    def _fit(self, node: Any, place: str, separator: str = "") -> Any:
        if source := self._missing_source(node):
            return self.placeholders.value(source, place, separator)
        match node:
            case {"Ref": str(name)}:
                self._first_use.setdefault(name, place)
            case {"Fn::Split": [str(delimiter), text]}:
                return {"Fn::Split": [delimiter, self._fit(text, place, delimiter)]}
            case {"Fn::Sub": str(text)}:
                return {"Fn::Sub": self._substitute(text, {}, place)}
            case {"Fn::Sub": [str(text), dict(own)]}:
                variables = {name: self._fit(value, place) for name, value in own.items()}
                return {"Fn::Sub": [self._substitute(text, own, place), variables]}
            case dict():
                inside = node["Type"] if "::" in str(node.get("Type")) else place
                return {key: self._member(key, value, inside) for key, value in node.items()}
            case list():
                return [self._fit(item, place) for item in node]
            case str():
                return _DYNAMIC_REFERENCE.sub(
                    lambda found: self.placeholders.value(found[1], place, separator), node
                )
        return node

    def _member(self, key: str, node: Any, outer: str) -> Any:
        if key.startswith("Fn::"):
            return self._fit(node, outer)
        kind = outer.partition(" ")[0]
        place = f"{kind} {key}"
        if key == "DependsOn":
            return [name for name in ensure_list(node) if not self._is_left_out(str(name))]
        if key == "ServiceToken" and kind in TYPES:
            return {"Fn::ImportValue": f"{STACK_NAME}-{short_name(kind)}"}
        if place in _PARENTS and not self._is_kept(node):
            logical_id = f"Placeholder{_PARENTS[place]['Type'].rpartition(':')[2]}"
            self._parents[logical_id] = _PARENTS[place]
            return {"Ref": logical_id}
        return self._fit(node, place)

    def _substitute(self, text: str, own: Json, place: str) -> str:
        def replace(variable: re.Match[str]) -> str:
            """Only a variable that is the whole text needs the form of its place."""
            name, is_whole = variable[1], variable[0] == text
            if is_whole:
                self._first_use.setdefault(name, place)
            if name in own or not self._is_left_out(name):
                return variable[0]
            return self.placeholders.value(name, place if is_whole else "")

        return SUB_VARIABLE.sub(replace, self._fit(text, place))

    def _missing_source(self, node: Any) -> str:
        """The name of the import, or of the resource left out, that the node's value comes from."""
        match node:
            case {"Fn::ImportValue": str(name) | {"Fn::Sub": str(name)}}:
                return name
            case {"Fn::ImportValue": expression}:
                return json.dumps(expression)
            case {"Ref": str(name)} | {"Fn::GetAtt": str(name)} if self._is_left_out(name):
                return name
            case {"Fn::GetAtt": [str(name), attribute]} if self._is_left_out(name):
                return f"{name}.{attribute}"
        return ""

    def _is_kept(self, node: Any) -> bool:
        """Whether the node itself is a reference to a resource that is kept."""
        return any(not ref.call and ref.logical_id in self._kept for ref in references_in(node))

    def _is_left_out(self, reference: str) -> bool:
        """A resource that SAM generates, such as HookRole, starts with its source's name."""
        name = reference.partition(".")[0]
        sources = tuple(key for key, kind in self.left_out.items() if "::Serverless::" in kind)
        return name in self.left_out or (name not in self._defined and name.startswith(sources))
