"""What does this Create do? The handler and `plan` both ask these rows."""

from enum import Enum

from cfn_settle.core import decision
from cfn_settle.core.arn import stack_name
from cfn_settle.core.decision import Decision, Row, always
from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.tags import LIMIT, ROOM, is_reserved
from cfn_settle.ecs_service import deleting, drift, settings, tags
from cfn_settle.ecs_service.properties import SHORT_ARN


class Step(Enum):
    CREATE = "created"
    RESUME = "taken up again"
    ADOPT = "adopted"
    REFUSE = "refused"


class Creation:
    """`live` is the ACTIVE service at `arn`, and `ours` says that it has this resource's tags.

    `manager` is the id of a stack in which another resource manages it, be that `stack_id`.
    `holds_native` says whether the stack holds the native service that MovedFrom names, and is
    None if the stack could not be read.
    """

    def __init__(
        self,
        new: Json,
        arn: str = "",
        stack_id: str = "",
        live: Json | None = None,
        ours: bool = False,
        manager: str | None = None,
        holds_native: bool | None = False,
    ) -> None:
        self.arn, self.live, self.ours, self.holds_native = arn, live or {}, ours, holds_native
        self.cluster, _, self.service = arn.partition("/")[2].rpartition("/")
        self.adopts, self.beside_native = deleting.adopts(new), "AdoptFrom" in new
        self.native = new.get("MovedFrom")
        self.stack, self.managed_here = stack_name(manager or ""), manager == stack_id
        given = settings.of(new)
        keys = tags.read(self.live) | tags.read(given)
        self.tag_count = sum(not is_reserved(key) for key in keys)
        found = drift.describe(given, self.live, given.keys() - {settings.COUNT}) if live else ()
        self.differences = "; ".join(map(str, found))


_ADOPT_FIRST = "Deploy the template of `cfn-settle migrate adopt` (or CfnSettleMove=adopt) first"

# fmt: off
CREATE: tuple[Row[Creation, Step], ...] = (
    Row("not-adopted", lambda c: c.holds_native and not c.beside_native, Step.REFUSE,
        "This stack still holds the native service {native}, which this template would delete. "
        f"{_ADOPT_FIRST}, then this one."),
    Row("stack-unreadable", lambda c: c.holds_native is None and not c.beside_native, Step.REFUSE,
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
    Row("short-arn", lambda c: c.adopts and c.live["serviceArn"].count("/") < 2, Step.REFUSE,
        f"{{service}} {SHORT_ARN}"),
    Row("managed-here", lambda c: c.managed_here and not c.beside_native, Step.REFUSE,
        "Stack {stack} still manages {service} under another logical id, and its cleanup would "
        f"delete it. {_ADOPT_FIRST} if that is a native service. Otherwise give it DeletionPolicy: "
        "Retain and deploy, remove it and deploy, then adopt with AdoptExisting."),
    Row("managed-elsewhere", lambda c: c.adopts and c.stack and not c.managed_here, Step.REFUSE,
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
