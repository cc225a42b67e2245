"""A stack as ministack stores it: its resources, its events and its template."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from ministack.core.responses import now_iso
from ministack.services.cloudformation import _exports, _stack_events, engine, stacks
from ministack.services.cloudformation.custom_resource import _normalise_resource_properties
from ministack.services.cloudformation.provisioners import _with_stack_tags

Json = dict[str, Any]

# Each field of a Resource, by its key in ministack's record.
_FIELDS = {
    "LogicalResourceId": "name",
    "ResourceType": "type",
    "ResourceStatus": "status",
    "PhysicalResourceId": "id",
    "Properties": "properties",
    "Attributes": "attributes",
    "_name_seed": "seed",
}


@dataclass
class Resource:
    """One physical resource. `seed` is part of any name that ministack generates for it."""

    name: str
    type: str
    status: str = ""
    id: str = ""
    properties: Json = field(default_factory=dict)
    attributes: Json = field(default_factory=dict)
    seed: str = ""


class Stack:
    def __init__(self, stored: Json) -> None:
        self.stored = stored
        self.name: str = stored["StackName"]
        self.id: str = stored["StackId"]
        self.records: Json = stored.setdefault("_resources", {})

    @property
    def status(self) -> str:
        return str(self.stored["StackStatus"])

    def is_cancelled(self) -> bool:
        return self.stored["_cancel_requested"] or self.status == "DELETE_IN_PROGRESS"

    def template(self) -> "Template":
        return Template(self, self.stored)

    def replaced(self, resource: Resource) -> bool:
        """Whether its logical id has passed to another physical resource."""
        return bool(self.records[resource.name]["PhysicalResourceId"] != resource.id)

    def resources(self) -> dict[str, Resource]:
        return {
            name: Resource(**{_FIELDS[key]: record[key] for key in record.keys() & _FIELDS})
            for name, record in self.records.items()
            if record["ResourceStatus"] not in {"DELETE_COMPLETE", "DELETE_SKIPPED"}
        }

    def enter(self, status: str, reason: str = "") -> None:
        self.stored.update(StackStatus=status, StackStatusReason=reason)
        kind = "AWS::CloudFormation::Stack"
        stacks._add_event(self.id, self.name, self.name, kind, status, reason, self.id)

    def record(self, resource: Resource, status: str, reason: str = "") -> None:
        """Logs an event and, unless a replaced resource is being deleted, updates the record."""
        name, resource.status = resource.name, status
        stacks._add_event(self.id, self.name, name, resource.type, status, reason, resource.id)
        if not status.startswith("DELETE"):
            properties = json.dumps(_normalise_resource_properties(resource.properties))
            _stack_events[self.id][-1]["ResourceProperties"] = properties
        elif self.replaced(resource):
            return
        fields = {key: getattr(resource, each) for key, each in _FIELDS.items()}
        self.records[name] = fields | {"ResourceStatusReason": reason, "Timestamp": now_iso()}

    def identify(self, resource: Resource, physical_id: str) -> None:
        """A provider calls this as soon as it knows the id."""
        if physical_id != resource.id:
            resource.id = physical_id
            self.record(resource, resource.status, "Resource creation Initiated")

    def publish(self, outputs: list[Json], exports: Json) -> None:
        for output in self.stored.get("Outputs", []):
            _exports.pop(output.get("ExportName"), None)
        _exports.update(exports)
        self.stored["Outputs"] = outputs


class Template:
    """A template with the parameters and tags of one deploy, from a stack as it was stored then.

    `needs` has each resource whose condition holds, with those that it depends on.
    """

    def __init__(self, stack: Stack, stored: Json) -> None:
        body, parameters = stored.get("_template", {}), stored.get("_resolved_params", {})
        conditions = engine._evaluate_conditions(body, parameters)
        self._stack = stack
        self._outputs = body.get("Outputs", {})
        self._tags = stored.get("Tags", [])
        self._scope = (parameters, conditions, body.get("Mappings", {}), stack.name, stack.id)
        self.resources: Json = {
            name: declared
            for name, declared in body.get("Resources", {}).items()
            if conditions.get(declared.get("Condition"), True)
        }
        self.needs: dict[str, set[str]] = {
            name: engine._extract_deps(declared, self.resources)
            for name, declared in self.resources.items()
        }
        engine._topological_sort(self.resources, conditions)  # Refuses a cycle.

    def properties(self, name: str) -> Json:
        written = deepcopy(self.resources[name].get("Properties") or {})
        resolved = engine._resolve_refs(written, self._stack.records, *self._scope)
        return dict(engine._resolve_dynamic_references(resolved)[0])

    def tagged(self, resource: Resource) -> Json:
        """The properties that its provider gets: with the stack's tags, if the type takes any."""
        where = (self._stack.name, self._stack.id, resource.name)
        return dict(_with_stack_tags(resource.type, resource.properties, self._tags, *where))

    def policy(self, name: str, attribute: str) -> str:
        return str(stacks._resource_policy(self.resources.get(name), attribute, {}, *self._scope))

    def publish_outputs(self) -> None:
        parameters, conditions, *rest = self._scope
        held = {name: self._stack.records[name] for name in self.resources}
        self._stack.publish(
            *stacks._resolve_stack_outputs(self._outputs, conditions, held, parameters, *rest)
        )
