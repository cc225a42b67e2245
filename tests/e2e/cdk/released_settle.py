"""examples/cdk/settle.py as release 0.2.0 had it. Apps that copied it keep their logical ids."""

from collections.abc import Mapping
from typing import Any

import aws_cdk as cdk
from aws_cdk import aws_ecs as ecs

TYPE = "Custom::EcsService"
TOKEN_EXPORT = "cfn-settle-EcsService"


def settle(service: ecs.BaseService, **extras: object) -> None:
    """Call this before the service's first deploy: CloudFormation refuses a change of type."""
    resource = _resource_of(service)
    resource.add_override("Type", TYPE)
    for name, value in {"ServiceToken": cdk.Fn.import_value(TOKEN_EXPORT), **extras}.items():
        resource.add_property_override(name, value)


def adopt(service: ecs.BaseService, **extras: object) -> cdk.CfnResource:
    """The first deploy of a move. Returns the retained native resource.

    CDK hides a resource's raw overrides, so repeat any `add_override` on what this returns.
    `cfn-settle check` fails if the two resources differ.
    """
    resource, stack = _resource_of(service), cdk.Stack.of(service)
    native = _NativeCopy(service, resource)
    native.override_logical_id(stack.resolve(resource.logical_id))
    native.node.add_dependency(*resource.node.dependencies, *resource.obtain_dependencies())
    native.cfn_options.condition = resource.cfn_options.condition
    native.cfn_options.deletion_policy = cdk.CfnDeletionPolicy.RETAIN
    native.cfn_options.update_replace_policy = (
        resource.cfn_options.update_replace_policy or cdk.CfnDeletionPolicy.DELETE
    )
    # CDK names an export after the logical id. Other stacks import the old names until they
    # have been deployed again.
    if not stack.nested and not resource.cfn_options.condition:
        stack.export_value(native.ref)
        stack.export_value(native.get_att("Name"))
    finish(service, AdoptFrom=native.ref, **extras)
    return native


def finish(service: ecs.BaseService, **extras: object) -> None:
    """The second deploy of a move, and every later one."""
    resource = _resource_of(service)
    resource.override_logical_id(f"{cdk.Stack.of(service).resolve(resource.logical_id)}Settled")
    settle(service, **extras)


class _NativeCopy(cdk.CfnResource):
    """Takes the original's properties at synthesis, when aspects such as tags have run."""

    def __init__(self, service: ecs.BaseService, original: ecs.CfnService) -> None:
        super().__init__(service, "Native", type=original.cfn_resource_type)
        self._original = original

    def _render_properties(self, props: Mapping[str, Any]) -> Mapping[str, Any]:
        resolved = self.stack.resolve(self._original._cfn_properties)
        return self._original._render_properties(resolved)


def _resource_of(service: ecs.BaseService) -> ecs.CfnService:
    resource = service.node.default_child
    assert isinstance(resource, ecs.CfnService)
    return resource
