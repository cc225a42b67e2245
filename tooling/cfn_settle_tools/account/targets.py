"""Reads the things in AWS that the pack's resources stand on, in batches where the API allows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService, lookups, rolled_back, settings
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.ram_accepter import share as received
from cfn_settle.ram_association import association
from cfn_settle_tools.account.reader import Reader, in_parallel

_SERVICES_A_CALL = 10
_INSTANCES_A_CALL = 200
_NO_SHARE = {"MalformedArnException", "ResourceArnNotFoundException", "UnknownResourceException"}


class Targets:
    """A snapshot. Load many at once, and then ask for each."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._services: dict[str, Json | None] = {}
        self._slots: dict[str, Slot | None] = {}

    def load(self, physical_ids: Iterable[str | None]) -> None:
        """Those that name a service or an instance. RAM cannot be read in batches."""
        ids = list(filter(None, physical_ids))
        self.load_services(filter(EcsService.target_of, ids))
        self.load_slots(filter(InstanceProfileAssociation.target_of, ids))

    def load_services(self, arns: Iterable[str]) -> None:
        by_cluster = defaultdict(list)
        for arn in sorted({*arns} - self._services.keys()):
            by_cluster[cluster_of(arn)].append(arn)
        batches = [b for group in by_cluster.values() for b in _batches(group, _SERVICES_A_CALL)]
        for found in in_parallel(self._describe_services, batches):
            self._services |= found

    def service(self, arn: str) -> Json | None:
        """None unless it is ACTIVE."""
        if arn not in self._services:
            self._services |= self._describe_services([arn])
        return self._services[arn]

    def rolled_back(self, service: Json, declared: Json) -> tuple[str, ...]:
        """If ECS rolled the declared revision back: the cause, and how to deploy it again."""
        ignored = settings.named(declared, "IgnoreDrift")
        if "AdoptFrom" in declared or not rolled_back.drifted(
            settings.of(declared), service, ignored
        ):
            return ()
        with suppress(AwsError):  # The drift itself is reported either way.
            records = lookups.deployments(self.reader.read, service)
            if records and (cause := rolled_back.cause(declared, service, records)):
                return cause, rolled_back.HOW_TO_DEPLOY
        return ()

    def load_slots(self, instance_ids: Iterable[str]) -> None:
        for batch in _batches(sorted({*instance_ids} - self._slots.keys()), _INSTANCES_A_CALL):
            # With InstanceIds, one id that does not exist would fail the whole call.
            filters = [{"Name": "instance-id", "Values": batch}]
            reservations = self._ec2("DescribeInstances", "Reservations", filters)
            instances = [each for reservation in reservations for each in reservation["Instances"]]
            key = "IamInstanceProfileAssociations"
            rows = self._ec2(f"Describe{key}", key, filters)
            self._slots |= dict.fromkeys(batch)
            for instance in instances:
                own = [row for row in rows if row["InstanceId"] == instance["InstanceId"]]
                slot = Slot.of(instance, own)
                self._slots[instance["InstanceId"]] = None if slot.terminated else slot

    def slot(self, instance_id: str) -> Slot | None:
        """None if the instance is terminated or does not exist."""
        self.load_slots([instance_id])
        return self._slots[instance_id]

    def share(self, arn: str, owner: str) -> Json | None:
        """`owner` is SELF, or OTHER-ACCOUNTS for a share of which this account is a member."""
        asked = {"resourceShareArns": [arn], "resourceOwner": owner}
        return received.membership(self._ram(arn, "GetResourceShares", "resourceShares", asked))

    def is_invited(self, share: str) -> bool:
        asked = {"resourceShareArns": [share]}
        rows = self._ram(share, "GetResourceShareInvitations", "resourceShareInvitations", asked)
        return any(row["status"] == "PENDING" for row in rows)

    def received_resources(self, share: str) -> list[str]:
        asked = {"resourceShareArns": [share], "resourceOwner": "OTHER-ACCOUNTS", "maxResults": 500}
        return received.usable(self._ram(share, "ListResources", "resources", asked))

    def association(self, share: str, resource: str) -> Json | None:
        asked = {"associationType": "RESOURCE", "resourceArn": resource}
        rows = self._ram(share, "GetResourceShareAssociations", "resourceShareAssociations", asked)
        return association.current_row(rows, share)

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

    def _ec2(self, operation: str, key: str, filters: list[Json]) -> list[Any]:
        return list(self.reader.items("ec2", operation, key, Filters=filters))

    def _ram(self, share: str, operation: str, key: str, params: Json) -> list[Json]:
        """One share at a time: RAM refuses a whole call for one ARN that it does not know."""
        try:
            return list(self.reader.items("ram", operation, key, Arn.parse(share).region, **params))
        except AwsError as error:
            if error.code in _NO_SHARE:
                return []
            raise


def cluster_of(service_arn: str) -> str:
    return service_arn.split("/")[1]


def _batches(items: list[str], size: int) -> Iterator[list[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))
