"""Fits a user's template to the local AWS.

The pack's resources stay as written, and so do the native ones that they commonly refer to. Every
other resource is left out, so none of the user's code runs. Placeholders stand for references
to the resources left out, for imports and for parameters without a value.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.demo import parameters
from cfn_settle_tools.demo.placeholders import Placeholders
from cfn_settle_tools.local_aws.base import Account, Json
from cfn_settle_tools.template.evaluation import SUB_VARIABLE, call_in, section
from cfn_settle_tools.template.pack import STACK_NAME
from cfn_settle_tools.template.references import maps_in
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
# ministack refuses these without their parent. By type: the property that names the parent, and
# a parent to add when that comes from elsewhere.
_PARENTS: dict[str, tuple[str, Json]] = {
    "AWS::ElasticLoadBalancingV2::Listener": (
        "LoadBalancerArn",
        {"Type": "AWS::ElasticLoadBalancingV2::LoadBalancer", "Properties": {}},
    ),
    "AWS::ServiceDiscovery::Service": (
        "NamespaceId",
        {
            "Type": "AWS::ServiceDiscovery::PrivateDnsNamespace",
            "Properties": {"Name": "placeholder.internal", "Vpc": "vpc-00000001"},
        },
    ),
}
_LANGUAGE_EXTENSIONS = "AWS::LanguageExtensions"
_DYNAMIC_REFERENCE = re.compile(r"\{\{resolve:((?:\$\{[^}]*\}|[^{}])*)\}\}")
# An accepter that expects a resource whose ARN cannot be read off the template would wait an hour.
_ACCEPTER_TIMEOUT = 150


class Adaptation:
    """`original` evaluates the user's own template, with the values that the demo gives it."""

    def __init__(
        self, original: Json, given: Mapping[str, str], account: Account, sender: str, stack: str
    ) -> None:
        self.left_out: dict[str, str] = {}
        self.placeholders = Placeholders(account, sender)
        self._pseudo = parameters.pseudo_parameters(account, stack)
        self._places: dict[str, str] = {}

        source = json.loads(json.dumps(original, default=str))
        declared = source.get("Parameters") or {}
        self._parents: Json = {}
        resources = self._kept(source["Resources"], source) | self._parents
        self._defined = {*resources, *declared}
        self.template: Json = {"Resources": self._resolved(resources, "")}
        for name in ("Conditions", "Mappings", "Outputs"):
            if source.get(name):
                self.template[name] = self._resolved(source[name], "")
        if _LANGUAGE_EXTENSIONS in str(source.get("Transform")):
            self.template["Transform"] = _LANGUAGE_EXTENSIONS

        real = parameters.defaults(source) | dict(given)
        self.parameters = real | {
            name: parameters.placeholder(name, spec, self._places.get(name, ""), self.placeholders)
            for name, spec in declared.items()
            if name not in real
        }
        self.template["Parameters"] = {
            name: parameters.declaration(spec, is_placeholder=name not in real)
            for name, spec in declared.items()
        }
        refs = self.parameters | self._pseudo
        self.original = Before(Version(original, self.parameters, account.region, refs))
        if "Conditions" in self.template:
            self.template["Conditions"] |= parameters.decided_conditions(self.original)
        if rules := parameters.rules_on(source, real):
            self.template["Rules"] = rules

    def arns(self) -> set[str]:
        """The ARNs that can be read off the template and its parameters."""
        known = self.parameters | self._pseudo
        text = json.dumps([self.template["Resources"], self.parameters])
        text = SUB_VARIABLE.sub(lambda variable: known.get(variable[1], variable[0]), text)
        return set(re.findall(r'arn:[^\s",]+', text))

    def _kept(self, resources: Json, source: Json) -> Json:
        kept = {}
        for name, resource in resources.items():
            match resource:
                case [variable, collection, dict(body)]:  # Fn::ForEach
                    if inner := self._kept(body, source):
                        kept[name] = [variable, collection, inner]
                case {"Type": str(kind)} if kind in TYPES:
                    kept[name] = resource | {"Properties": self._with_local_token(resource)}
                case {"Type": str(kind)} if not _EMULATED.fullmatch(kind):
                    self.left_out[name] = kind
                case {"Type": str(kind), "Properties": dict(properties)} if kind in _PARENTS:
                    self._supply_parent(properties, *_PARENTS[kind], source)
                    kept[name] = resource
                case _:
                    kept[name] = resource
        return kept

    def _supply_parent(self, properties: Json, key: str, parent: Json, source: Json) -> None:
        for _, holder in list(maps_in(properties)):
            if key in holder and not _is_emulated(holder[key], source):
                logical_id = f"Placeholder{parent['Type'].rpartition(':')[2]}"
                self._parents[logical_id] = parent
                holder[key] = {"Ref": logical_id}

    def _with_local_token(self, resource: Json) -> Any:
        properties, name = resource.get("Properties"), short_name(resource["Type"])
        if isinstance(properties, dict) and "ServiceToken" in properties:
            properties["ServiceToken"] = {"Fn::ImportValue": f"{STACK_NAME}-{name}"}
            if "ExpectedResources" in properties:
                properties["ServiceTimeout"] = _ACCEPTER_TIMEOUT
        return properties or {}

    def _resolved(self, node: Any, place: str, separator: str = "") -> Any:
        """`place` is the resource's type and the property that `node` is in."""
        if source := self._missing_source(node):
            return self.placeholders.value(source, place, separator)
        match node:
            case {"Ref": str(name)}:
                self._places.setdefault(name, place)
                return node
            case {"Fn::Split": [str(delimiter), text]}:
                return {"Fn::Split": [delimiter, self._resolved(text, place, delimiter)]}
            case {"Fn::Sub": str(text)}:
                return {"Fn::Sub": self._substituted(text, {}, place)}
            case {"Fn::Sub": [str(text), dict(own)]}:
                variables = {name: self._resolved(value, place) for name, value in own.items()}
                return {"Fn::Sub": [self._substituted(text, own, place), variables]}
            case dict():
                return dict(self._members(node, place))
            case list():
                return [self._resolved(item, place) for item in node]
            case str():
                return _DYNAMIC_REFERENCE.sub(
                    lambda found: self.placeholders.value(found[1], place, separator), node
                )
        return node

    def _members(self, node: Json, place: str) -> Iterator[tuple[str, Any]]:
        kind = node["Type"] if "::" in str(node.get("Type")) else place.partition(" ")[0]
        for key, value in node.items():
            if key == "DependsOn":
                named = value if isinstance(value, list) else [value]
                yield key, [name for name in named if not self._is_left_out(str(name))]
            elif key == "ServiceToken":
                yield key, value
            else:
                inside = place if key.startswith("Fn::") else f"{kind} {key}"
                yield key, self._resolved(value, inside)

    def _missing_source(self, node: Any) -> str:
        match node:
            case {"Fn::ImportValue": str(name) | {"Fn::Sub": str(name)}}:
                return name
            case {"Fn::ImportValue": expression}:
                return json.dumps(expression)
            case {"Ref": str(name)} | {"Fn::GetAtt": str(name)}:
                return name if self._is_left_out(name) else ""
            case {"Fn::GetAtt": [str(name), attribute]} if self._is_left_out(name):
                return f"{name}.{attribute}"
        return ""

    def _substituted(self, text: str, own: Json, place: str) -> str:
        def replace(variable: re.Match[str]) -> str:
            missing = variable[1] not in own and self._is_left_out(variable[1])
            whole = variable[0] == text
            if whole:
                self._places.setdefault(variable[1], place)
            return (
                self.placeholders.value(variable[1], place if whole else "")
                if missing
                else variable[0]
            )

        return SUB_VARIABLE.sub(replace, self._resolved(text, place))

    def _is_left_out(self, reference: str) -> bool:
        """A resource that SAM generates, such as HookRole, starts with its source's name."""
        name = reference.partition(".")[0]
        sources = tuple(key for key, kind in self.left_out.items() if "::Serverless::" in kind)
        return name in self.left_out or (name not in self._defined and name.startswith(sources))


def _is_emulated(node: Any, template: Json) -> bool:
    """Whether this is a Ref or an attribute of a resource that ministack creates."""
    match call_in(node):
        case "Ref" | "Fn::GetAtt", str(name) | [str(name), *_]:
            resource = section(template["Resources"], name.partition(".")[0])
            return bool(_EMULATED.fullmatch(str(resource.get("Type"))))
    return False
