"""The account under test, and every call that selftest may make in it."""

import re
from typing import Any
from urllib.parse import urlsplit

from cfn_settle.core import clock
from cfn_settle.core.request import Json
from cfn_settle_tools.account.reader import Reader

CALLS = {
    "cloudformation": {
        "CancelUpdateStack",
        "CreateChangeSet",
        "CreateStack",
        "DeleteStack",
        "DescribeChangeSet",
        "DescribeStackEvents",
        "DescribeStackResources",
        "DescribeStacks",
        "ExecuteChangeSet",
        "UpdateStack",
    },
    "ec2": {"DescribeIamInstanceProfileAssociations"},
    "ecs": {"DeleteService", "DescribeServices", "ListServices", "UpdateService"},
    "ram": {
        "AcceptResourceShareInvitation",
        "AssociateResourceShare",
        "GetResourceShareAssociations",
        "GetResourceShareInvitations",
        "GetResourceShares",
    },
    "sts": {"GetCallerIdentity"},
}
POLL = 5
_AWS_HOST = re.compile(r".+\.(amazonaws\.(com|com\.cn|eu)|api\.aws)")


class Stopped(Exception):
    """The user has interrupted the run."""


class Account(Reader):
    """While `stopping` is set, every wait ends with Stopped."""

    allowed = CALLS
    stopping = False

    @property
    def is_aws(self) -> bool:
        """False if any call goes to an emulator."""
        urls = (self._client(service, self.region).meta.endpoint_url for service in CALLS)
        return all(_AWS_HOST.fullmatch(urlsplit(url).hostname or "") for url in urls)

    def call(self, service: str, operation: str, /, **params: Any) -> Json:
        return self.read(service, operation, **params)

    def pause(self, seconds: float = POLL) -> None:
        clock.sleep(seconds)
        if self.stopping:
            raise Stopped

    def service(self, arn: str) -> Json:
        """Empty if ECS does not know it."""
        asked = {"cluster": arn.split("/")[1], "services": [arn], "include": ["TAGS"]}
        return next(iter(self.call("ecs", "DescribeServices", **asked)["services"]), {})

    def is_member(self, share: str) -> bool:
        asked = {"resourceOwner": "OTHER-ACCOUNTS"}
        rows = self.items("ram", "GetResourceShares", "resourceShares", **asked)
        return any(row["resourceShareArn"] == share and row["status"] != "DELETED" for row in rows)

    def invitation(self, share: str) -> str:
        """Empty until one has arrived."""
        asked: Json = {"resourceShareArns": [share], "absent": "UnknownResourceException"}
        found = self.find("ram", "GetResourceShareInvitations", **asked) or {}
        rows = found.get("resourceShareInvitations", [])
        return next((row["resourceShareInvitationArn"] for row in rows), "")

    def association(self, share: str, resource: str) -> Json:
        """Empty if the resource is not in the share."""
        asked = {"associationType": "RESOURCE", "resourceArn": resource}
        rows = self.items(
            "ram", "GetResourceShareAssociations", "resourceShareAssociations", **asked
        )
        live = (row for row in rows if row["status"] != "DISASSOCIATED")
        return next((row for row in live if row["resourceShareArn"] == share), {})
