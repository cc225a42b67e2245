"""The resource types of the pack."""

from cfn_settle.core.resource import Resource
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_task import EcsTask
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_association import RamResourceAssociation

TYPES: dict[str, type[Resource]] = {
    kind.type_name: kind
    for kind in (
        EcsService,
        EcsTask,
        InstanceProfileAssociation,
        RamShareAccepter,
        RamResourceAssociation,
    )
}


def short_name(type_name: str) -> str:
    return type_name.removeprefix("Custom::")
