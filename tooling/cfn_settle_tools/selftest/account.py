"""The account under test, and every call that selftest may make in it."""

import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from cfn_settle.core import clock
from cfn_settle.core.request import Json
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.watch.driver import STACK_CALLS

T = TypeVar("T")

CALLS = {
    "cloudformation": {
        *STACK_CALLS,
        "CancelUpdateStack",
        "CreateChangeSet",
        "DescribeChangeSet",
        "DescribeStackResources",
        "ExecuteChangeSet",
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
_POLL = 5
_AWS_HOST = re.compile(r".+\.(amazonaws\.(com|com\.cn|eu)|api\.aws)")


class Stopped(Exception):
    """The user has interrupted the run."""


class Account(Reader):
    """While `stopping` is set, every wait ends with Stopped."""

    allowed = CALLS
    call = Reader.read
    stopping = False

    @property
    def is_aws(self) -> bool:
        """False if any call goes to an emulator."""
        urls = (self._client(service, self.region).meta.endpoint_url for service in CALLS)
        return all(_AWS_HOST.fullmatch(urlsplit(url).hostname or "") for url in urls)

    def pause(self, seconds: float = _POLL) -> None:
        clock.sleep(seconds)
        if self.stopping:
            raise Stopped

    def poll(self, read: Callable[[], T], wanted: T, seconds: float) -> T:
        """What `read` gives, once that is `wanted` or the time is up."""
        give_up_at = clock.now() + seconds
        while (found := read()) != wanted and clock.now() < give_up_at:
            self.pause()
        return found

    def service(self, arn: str) -> Json:
        """Empty if ECS does not know it."""
        asked = {"cluster": arn.split("/")[1], "services": [arn], "include": ["TAGS"]}
        return next(iter(self.call("ecs", "DescribeServices", **asked)["services"]), {})

    def is_deleted(self, arn: str) -> bool:
        return self.service(arn).get("status") in {None, "INACTIVE"}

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
