"""A stack as ministack stores it: its template, its resources and its events."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from ministack.core.responses import now_iso
from ministack.services.cloudformation import _stack_events, engine, stacks
from ministack.services.cloudformation.custom_resource import _normalise_resource_properties
from ministack.services.cloudformation.provisioners import _with_stack_tags

Json = dict[str, Any]


@dataclass
class Resource:
    """One physical resource. `seed` is part of any name that ministack generates for it."""

    name: str
    type: str
    properties: Json
    id: str = ""
    attributes: Json = field(default_factory=dict)
    seed: str = ""


class StackState:
    def __init__(self, stored: Json) -> None:
        self.stored = stored
        self.name: str = stored["StackName"]
        self.id: str = stored["StackId"]
        self.records: Json = stored.setdefault("_resources", {})

    @property
    def status(self) -> str:
        return str(self.stored["StackStatus"])

    @property
    def is_cancelled(self) -> bool:
        return bool(self.stored["_cancel_requested"]) or self.status == "DELETE_IN_PROGRESS"

    def resources(self) -> dict[str, Resource]:
        return {
            name: Resource(
                name,
                record["ResourceType"],
                record["Properties"],
                record["PhysicalResourceId"],
                record["Attributes"],
                record.get("_name_seed", ""),
            )
            for name, record in self.records.items()
            if record["ResourceStatus"] not in {"DELETE_COMPLETE", "DELETE_SKIPPED"}
        }

    def enter(self, status: str, reason: str = "") -> None:
        self.stored.update(StackStatus=status, StackStatusReason=reason)
        kind = "AWS::CloudFormation::Stack"
        stacks._add_event(self.id, self.name, self.name, kind, status, reason, self.id)

    def record(self, resource: Resource, status: str, reason: str = "") -> None:
        """An event, and what the stack holds under that logical id from now on."""
        self.event(resource, status, reason)
        self.records[resource.name] = {
            "LogicalResourceId": resource.name,
            "PhysicalResourceId": resource.id,
            "ResourceType": resource.type,
            "ResourceStatus": status,
            "ResourceStatusReason": reason,
            "Properties": resource.properties,
            "Attributes": resource.attributes,
            "Timestamp": now_iso(),
            "_name_seed": resource.seed,
        }

    def event(self, resource: Resource, status: str, reason: str = "") -> None:
        name, kind = resource.name, resource.type
        stacks._add_event(self.id, self.name, name, kind, status, reason, resource.id)
        if not status.startswith("DELETE"):
            properties = json.dumps(_normalise_resource_properties(resource.properties))
            _stack_events[self.id][-1]["ResourceProperties"] = properties


class Template:
    """A template with the parameters and tags of one deploy."""

    def __init__(self, stack: StackState, body: Json, parameters: Json, tags: list[Json]) -> None:
        self._stack = stack
        self._body = body
        self._tags = tags
        self._conditions = engine._evaluate_conditions(body, parameters)
        self._scope = (parameters, self._conditions, body.get("Mappings", {}), stack.name, stack.id)
        self._declared = {
            name: declared
            for name, declared in body.get("Resources", {}).items()
            if self._conditions.get(declared.get("Condition"), True)
        }
        self.needs: dict[str, set[str]] = {
            name: engine._extract_deps(declared, set(self._declared))
            for name, declared in self._declared.items()
        }

    def declare(self, name: str) -> Resource:
        return Resource(name, self._declared[name]["Type"], {})

    def properties(self, name: str) -> Json:
        written = deepcopy(self._declared[name].get("Properties") or {})
        resolved = engine._resolve_refs(written, self._stack.records, *self._scope)
        given = {key: value for key, value in resolved.items() if value is not engine._NO_VALUE}
        return dict(engine._resolve_dynamic_references(given)[0])

    def tagged(self, resource: Resource) -> Json:
        """The properties that its provider gets: with the stack's tags, if the type takes any."""
        where = (self._stack.name, self._stack.id, resource.name)
        return dict(_with_stack_tags(resource.type, resource.properties, self._tags, *where))

    def policy(self, name: str, attribute: str) -> str:
        declared = self._declared.get(name)
        return str(stacks._resource_policy(declared, attribute, {}, *self._scope))

    def outputs(self) -> tuple[list[Json], Json]:
        """The outputs, and the exports by name."""
        parameters, conditions, *rest = self._scope
        held = {name: self._stack.records[name] for name in self._declared}
        declared = self._body.get("Outputs", {})
        outputs, exports = stacks._resolve_stack_outputs(
            declared, conditions, held, parameters, *rest
        )
        return outputs, exports
