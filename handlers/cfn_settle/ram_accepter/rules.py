"""What RAM says while it catches up, and what this resource waits for."""

from cfn_settle.core.rules import PROPAGATION, SLOW_POLL, Denial, Lag, Refusal, Wait

SHARE_AGAIN = "The owner must share again: remove this account from the share, then add it."

INVITATION = Wait(
    name="invitation",
    budget=PROPAGATION,
    advice="Check ResourceShareArn, and that its owner has shared it with this account.",
)
MEMBERSHIP = Wait(name="membership", advice="Ask the owner to check the share.")
RESOURCES = Wait(
    name="expected-resources",
    pace=SLOW_POLL,
    advice="Check ExpectedResources, and that the owner has added them to the share.",
)
RESOLVER = Wait(
    name="resolver-not-listing",
    pace=SLOW_POLL,
    advice="Ask the owner to check the permission that the share grants on it.",
)
DEPARTURE = Wait(name="departure", advice="Delete again, or ask the owner to remove this account.")

RULES = (
    Lag(
        name="invitation-not-found",
        operations=("AcceptResourceShareInvitation",),
        code="ResourceShareInvitationArnNotFoundException",
        budget=PROPAGATION,
        reread=True,
        advice="RAM lists {resourceShareInvitationArn}, yet cannot find it. "
        "Ask the owner to share again.",
    ),
    Lag(
        name="share-in-transition",
        operations=("DisassociateResourceShare",),
        code="InvalidStateTransitionException",
        advice="RAM is still changing the associations of {resourceShareArn}. Delete again later.",
    ),
    Refusal(
        code="UnrecognizedClientException",
        advice="This account cannot call RAM in {region}. Check that the region in "
        "ResourceShareArn is in this partition, and is enabled for the account.",
    ),
    INVITATION,
    MEMBERSHIP,
    RESOURCES,
    RESOLVER,
    DEPARTURE,
    Denial(action="ram:AcceptResourceShareInvitation", parameter="RamSenderAccountIds"),
    Denial(action="ram:DisassociateResourceShare", parameter="RamSenderAccountIds"),
)
