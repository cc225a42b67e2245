"""What does this Create do? The handler and `plan` both ask these rows."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from cfn_settle.core import decision
from cfn_settle.core.arn import name_in, stack_name
from cfn_settle.core.decision import Decision, Row, always
from cfn_settle.core.errors import Failure
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.tags import LIMIT, ROOM, is_reserved
from cfn_settle.ecs_service import deleting, drift, settings, tags
from cfn_settle.ecs_service.properties import SHORT_ARN


class Step(Enum):
    CREATE = "created"
    RESUME = "taken up again"
    ADOPT = "adopted"
    REFUSE = "refused"


class Creation(NamedTuple):
    new: Json
    arn: str = ""
    stack_id: str = ""
    # The ACTIVE service at `arn`, and whether it has this resource's tags.
    live: Json | None = None
    ours: bool = False
    # The id of a stack in which another resource manages that service. It may be `stack_id`.
    manager: str | None = None
    # Whether the stack holds the native service that MovedFrom names, or IAM will not say.
    holds_native: bool = False
    stack_unreadable: bool = False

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
        keys = tags.read(self.live or {}) | tags.read(settings.of(self.new))
        return sum(not is_reserved(key) for key in keys)

    @property
    def differences(self) -> str:
        given = settings.of(self.new)
        found = drift.describe(given, self.live or {}, given.keys() - {settings.COUNT})
        return "; ".join(map(str, found))

    @property
    def adopts(self) -> bool:
        return deleting.adopts(self.new)

    @property
    def beside_native(self) -> bool:
        return "AdoptFrom" in self.new

    def adopts_short_arn(self) -> bool:
        return self.adopts and self.live is not None and self.live["serviceArn"].count("/") < 2

    def is_managed_here(self) -> bool:
        return self.manager == self.stack_id and not self.beside_native

    def is_managed_elsewhere(self) -> bool:
        return self.adopts and self.manager not in {None, self.stack_id}


_ADOPT_FIRST = "Deploy the template of `cfn-settle migrate adopt` (or CfnSettleMove=adopt) first"

# fmt: off
CREATE: tuple[Row[Creation, Step], ...] = (
    Row("not-adopted", lambda c: c.holds_native and not c.beside_native, Step.REFUSE,
        "This stack still holds the native service {native}, which this template would delete. "
        f"{_ADOPT_FIRST}, then this one."),
    Row("stack-unreadable", lambda c: c.stack_unreadable, Step.REFUSE,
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
    Row("short-arn", Creation.adopts_short_arn, Step.REFUSE, f"{{service}} {SHORT_ARN}"),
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
    Row("too-many-tags", lambda c: c.tag_count > ROOM, Step.REFUSE,
        f"{{service}} would have {{tag_count}} tags besides cfn-settle's. {LIMIT}"),
    Row("differs", lambda c: not c.beside_native and c.differences, Step.REFUSE,
        "On {service}, {differences}. Adoption changes only tags, so correct the template to "
        "match the service as it runs."),
    Row("adopt", always, Step.ADOPT, "Only its tags change."),
)
# fmt: on


def decide(creation: Creation) -> Decision[Step]:
    return decision.decide(CREATE, creation)


def require(creation: Creation) -> None:
    _, step, why = decide(creation)
    if step is Step.REFUSE:
        raise Failure(why)


def manager(
    arn: str,
    live: Json,
    us: tuple[str, str],
    stack: StackReader,
    siblings: Callable[[], list[Record] | None],
) -> str | None:
    """The id of a stack in which another resource manages the service.

    `us` is this resource's stack id and logical id, and `siblings` reads the rest of its stack.
    """
    owner = Owner.read(tags.read(live))
    if owner and owner.resource != us and owner.still_holds(arn, stack):
        return owner.stack_id
    # A look-up by physical id gives one stack at most, and may lag.
    here = any(each.physical_id == arn for each in siblings() or ())
    return stack.manager_of(arn, us) or (us[0] if here else None)
