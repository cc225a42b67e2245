"""One consumer stack's life, judged by what the model's ECS, EC2 and RAM say over HTTP."""

import time
from functools import cache
from pathlib import Path

import boto3

from cfn_settle_tools.sandbox import LAG
from tests.e2e.commands import succeeded
from tests.e2e.conftest import ACCOUNT, REGION, SENDER


class Lifecycle:
    def __init__(self, local, *, with_ram):
        self._local = local
        self._with_ram = with_ram
        self._client = cache(boto3.Session().client)
        self._share = local.aws.ram.add_share(owner=ACCOUNT).arn
        self._names = set()
        self.pack_parameters = {
            "EcsTaskDefinitionArns": f"arn:aws:ecs:*:{ACCOUNT}:task-definition/consumer-*",
            "InstanceRoleArns": f"arn:aws:iam::{ACCOUNT}:role/consumer-*",
            "RamSenderAccountIds": SENDER,
            "RamShareArns": self._share,
        }

    def run(self, pack):
        stack = self._local.stack("consumer")
        template = Path(__file__).with_name("consumer.yaml").read_text()
        fixed = {"Pack": pack, "Subnet": "subnet-00000001", "Share": self._share}
        first, second = self._targets(1), self._targets(2)

        created = self._outputs(stack.create(template, fixed | first))
        assert self._held(first) == self._wanted(created, "FirstProfile", tasks=1)

        fixed["Edition"] = "second"
        updated = self._outputs(stack.update(None, fixed | first))
        assert self._held(first) == self._wanted(updated, "SecondProfile", tasks=2)
        assert updated["Task"] != created["Task"]
        assert _ids(updated) == _ids(created)

        replaced = self._outputs(stack.update(None, fixed | second))
        assert self._held(second) == self._wanted(replaced, "SecondProfile", tasks=2)
        assert self._held(first) == {}
        assert not _ids(replaced) & _ids(created)

        succeeded(stack.delete())
        assert self._held(first) == self._held(second) == {}
        ran = [task["taskDefinitionArn"] for task in self._local.aws.ecs.runs.ran]
        assert ran == [created["Task"], updated["Task"], updated["Task"]]

    def _outputs(self, stack):
        outputs = succeeded(stack)
        self._names.add(outputs["ServiceName"])
        return outputs

    def _targets(self, which):
        aws = self._local.aws
        offer = f"arn:aws:ram:{REGION}:{SENDER}:resource-share/{which}"
        return {
            "Cluster": aws.ecs.add_cluster(f"cluster-{which}"),
            "Instance": aws.ec2.add_instance().id,
            "QueryLog": aws.resolver.add(),
            "Offer": offer if self._with_ram else "",
        }

    def _wanted(self, outputs, profile, tasks):
        assert outputs["AttachedProfile"] == outputs[profile]
        wanted = {
            "services": [(outputs["ServiceArn"], outputs["Task"], tasks, "COMPLETED")],
            "profiles": [(outputs[profile], "associated")],
        }
        ram = {"memberships": ["ACTIVE"], "shared through": [self._share]}
        return wanted | ram if self._with_ram else wanted

    def _held(self, targets):
        time.sleep(LAG)
        held = {
            "services": self._services(targets["Cluster"]),
            "profiles": self._profiles(targets["Instance"]),
        }
        if self._with_ram:
            held["memberships"] = self._memberships(targets["Offer"])
            held["shared through"] = self._shares_of(targets["QueryLog"])
        return {what: found for what, found in held.items() if found}

    def _services(self, cluster):
        found = self._client("ecs").describe_services(cluster=cluster, services=sorted(self._names))
        return [
            (
                service["serviceArn"],
                service["taskDefinition"],
                service["runningCount"],
                service["deployments"][0]["rolloutState"],
            )
            for service in found["services"]
            if service["status"] != "INACTIVE"
        ]

    def _profiles(self, instance):
        found = self._client("ec2").describe_iam_instance_profile_associations(
            Filters=[{"Name": "instance-id", "Values": [instance]}]
        )
        return [
            (row["IamInstanceProfile"]["Arn"], row["State"])
            for row in found["IamInstanceProfileAssociations"]
            if row["State"] != "disassociated"
        ]

    def _memberships(self, share):
        pages = self._ram("get_resource_shares", resourceOwner="OTHER-ACCOUNTS")
        query = f"resourceShares[?resourceShareArn=='{share}' && status!='DELETED'].status"
        return list(pages.search(query))

    def _shares_of(self, resource):
        pages = self._ram(
            "get_resource_share_associations", associationType="RESOURCE", resourceArn=resource
        )
        query = "resourceShareAssociations[?status!='DISASSOCIATED'].resourceShareArn"
        return list(pages.search(query))

    def _ram(self, operation, **params):
        return self._client("ram").get_paginator(operation).paginate(**params)


def _ids(outputs):
    return {outputs[name] for name in ("ServiceArn", "Membership", "Sharing") if name in outputs}
