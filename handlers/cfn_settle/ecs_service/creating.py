"""What does this Create do? The handler and `plan` both ask these rows."""

from dataclasses import dataclass
from enum import Enum

from cfn_settle.core import decision
from cfn_settle.core.arn import name_in, stack_name
from cfn_settle.core.decision import Decision, Row, always
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.tags import LIMIT
from cfn_settle.ecs_service import deleting, drift, settings, tags
from cfn_settle.ecs_service.properties import SHORT_ARN


class Step(Enum):
    CREATE = "created"
    RESUME = "taken up again"
    ADOPT = "adopted"
    REFUSE = "refused"


@dataclass(frozen=True)
class Creation:
    """`live` is the ACTIVE service at `arn`, and `ours` says that it has this resource's tags.

    `manager` is the id of a stack in which another resource manages it, be that `stack_id`.
    `holds_native` says whether the stack holds the native service that MovedFrom names, and is
    None if the stack could not be read.
    """

    new: Json
    arn: str
    stack_id: str = ""
    live: Json | None = None
    ours: bool = False
    manager: str | None = None
    holds_native: bool | None = False

    @property
    def service(self) -> str:
        return name_in(self.arn)

    @property
    def cluster(self) -> str:
        return self.arn.split("/")[-2]

    @property
    def native(self) -> str:
        return str(self.new.get("MovedFrom"))

    @property
    def stack(self) -> str:
        return stack_name(self.manager or "")

    @property
    def tag_count(self) -> int:
        """Of the tags that an adopted service would have, if they leave no room for ours."""
        return tags.leave_no_room({*tags.read(self.live or {}), *tags.read(settings.of(self.new))})

    @property
    def differences(self) -> str:
        given = {
            key: value for key, value in settings.of(self.new).items() if key != "desiredCount"
        }
        return "; ".join(map(str, drift.describe(given, self.live or {})))

    @property
    def beside_native(self) -> bool:
        return "AdoptFrom" in self.new

    @property
    def adopts(self) -> bool:
        return deleting.adopts(self.new)

    def skips_adoption(self) -> bool:
        return self.holds_native is True and not self.beside_native

    def may_skip_adoption(self) -> bool:
        return self.holds_native is None and not self.beside_native

    def has_short_arn(self) -> bool:
        return self.adopts and self.live is not None and self.live["serviceArn"].count("/") < 2

    def is_managed_here(self) -> bool:
        return self.manager is not None and self.manager == self.stack_id and not self.beside_native

    def is_managed_elsewhere(self) -> bool:
        return self.adopts and self.manager not in {None, self.stack_id}


_ADOPT_FIRST = "Deploy the template of `cfn-settle migrate adopt` (or CfnSettleMove=adopt) first"

# fmt: off
CREATE: tuple[Row[Creation, Step], ...] = (
    Row("not-adopted", Creation.skips_adoption, Step.REFUSE,
        "This stack still holds the native service {native}, which this template would delete. "
        f"{_ADOPT_FIRST}, then this one."),
    Row("stack-unreadable", Creation.may_skip_adoption, Step.REFUSE,
        "IAM denied reading the stack, which may still hold the native service {native}. Check "
        "the pack's PermissionsBoundary and the organization's policies."),
    Row("no-native-service", lambda c: c.beside_native and not c.live, Step.REFUSE,
        "AdoptFrom names {arn}, which is not an ACTIVE service. Use Ref of the native one."),
    Row("nothing-to-adopt", lambda c: c.adopts and not c.live, Step.REFUSE,
        "AdoptExisting is set, but cluster {cluster} has no ACTIVE service {service}. Check "
        "Cluster and ServiceName, or remove AdoptExisting."),
    Row("new", lambda c: not c.live, Step.CREATE, ""),
    Row("ours", lambda c: c.ours and not c.adopts, Step.RESUME,
        "It takes up {service}, which this resource made earlier."),
    Row("short-arn", Creation.has_short_arn, Step.REFUSE, f"{{service}} {SHORT_ARN}"),
    Row("managed-here", Creation.is_managed_here, Step.REFUSE,
        "Stack {stack} still manages {service} under another logical id, and its cleanup would "
        f"delete it. {_ADOPT_FIRST} if that is a native service. Otherwise give it DeletionPolicy: "
        "Retain and deploy, remove it and deploy, then adopt with AdoptExisting."),
    Row("managed-elsewhere", Creation.is_managed_elsewhere, Step.REFUSE,
        "Stack {stack} still manages {service}, and its cleanup would delete it. Give the resource "
        "there DeletionPolicy: Retain and deploy, remove it and deploy, then adopt with "
        "AdoptExisting."),
    Row("name-taken", lambda c: not c.adopts, Step.REFUSE,
        "Cluster {cluster} already has a service {service} that is not this resource's. Use "
        "another ServiceName, or set AdoptExisting: true."),
    Row("too-many-tags", lambda c: c.tag_count, Step.REFUSE,
        f"{{service}} would have {{tag_count}} tags besides cfn-settle's. {LIMIT}"),
    Row("differs", lambda c: not c.beside_native and c.differences, Step.REFUSE,
        "On {service}, {differences}. Adoption changes only tags, so correct the template to "
        "match the service as it runs."),
    Row("adopt", always, Step.ADOPT, "Only its tags change."),
)
# fmt: on


def decide(creation: Creation) -> Decision[Step]:
    return decision.decide(CREATE, creation)
