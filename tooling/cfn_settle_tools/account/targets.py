"""Reads the things in AWS that the pack's resources stand on, in batches where the API allows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import ignoring
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.ram_accepter import share
from cfn_settle.ram_accepter.share import Items
from cfn_settle.ram_association import association
from cfn_settle_tools.account.reader import Reader, in_parallel

_SERVICES_A_CALL = 10
_INSTANCES_A_CALL = 200


class Targets:
    """A snapshot. Load many at once, and then ask for each."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._services: dict[str, Json | None] = {}
        self._slots: dict[str, Slot | None] = {}

    def load(self, physical_ids: Iterable[str | None]) -> None:
        """Those that name a service or an instance. RAM cannot be read in batches."""
        ids = sorted({*filter(None, physical_ids)} - self._slots.keys())
        self.load_services(filter(EcsService.target_of, ids))
        instances = list(filter(InstanceProfileAssociation.target_of, ids))
        for batch in _batches(instances, _INSTANCES_A_CALL):
            self._slots |= self._describe_instances(batch)

    def load_services(self, arns: Iterable[str]) -> None:
        by_cluster = defaultdict(list)
        for arn in sorted({*arns} - self._services.keys()):
            by_cluster[cluster_of(arn)].append(arn)
        batches = chain(*(_batches(group, _SERVICES_A_CALL) for group in by_cluster.values()))
        for found in in_parallel(self._describe_services, batches):
            self._services |= found

    def service(self, arn: str) -> Json | None:
        """None unless it is ACTIVE."""
        self.load_services([arn] if arn else [])
        return self._services.get(arn)

    def slot(self, instance_id: str) -> Slot | None:
        """None if the instance is terminated or does not exist."""
        self.load([instance_id])
        return self._slots.get(instance_id)

    def share(self, arn: str, owner: str = "OTHER-ACCOUNTS") -> Json | None:
        """One of which this account is a member or, with SELF, the owner."""
        return share.find(self._ram(arn), arn, owner)

    def invitations(self, arn: str) -> list[Json]:
        return share.invitations(self._ram(arn), arn)

    def received_resources(self, arn: str) -> list[str]:
        return share.resources(self._ram(arn), arn)

    def association(self, arn: str, resource: str) -> Json | None:
        return association.by_share(self._ram(arn), resource).get(arn)

    def _describe_services(self, arns: list[str]) -> dict[str, Json | None]:
        found = self.reader.find(
            "ecs",
            "DescribeServices",
            absent="ClusterNotFoundException",
            cluster=cluster_of(arns[0]),
            services=list(map(name_in, arns)),
            include=["TAGS"],
        )
        listed = (found or {}).get("services", [])
        active = {each["serviceName"]: each for each in listed if each["status"] == "ACTIVE"}
        return {arn: active.get(name_in(arn)) for arn in arns}

    def _describe_instances(self, ids: list[str]) -> dict[str, Slot | None]:
        # With InstanceIds, one id that does not exist would fail the whole call.
        ec2 = partial(self.reader.items, "ec2", Filters=[{"Name": "instance-id", "Values": ids}])
        rows = list(ec2("DescribeIamInstanceProfileAssociations", "IamInstanceProfileAssociations"))
        slots: dict[str, Slot | None] = dict.fromkeys(ids)
        for reservation in ec2("DescribeInstances", "Reservations"):
            for instance in reservation["Instances"]:
                own = [row for row in rows if row["InstanceId"] == instance["InstanceId"]]
                slot = Slot.of(instance, own)
                slots[slot.id] = None if slot.terminated else slot
        return slots

    def _ram(self, share_arn: str) -> Items:
        """One share at a time: RAM refuses a whole call for one ARN that it does not know."""

        def items(operation: str, key: str, **params: object) -> Iterator[Json]:
            region = Arn.parse(share_arn).region
            with ignoring("MalformedArnException"):
                yield from self.reader.items("ram", operation, key, region, **params)

        return items


def cluster_of(service_arn: str) -> str:
    return service_arn.split("/")[1]


def _batches(items: list[str], size: int) -> Iterator[list[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))
