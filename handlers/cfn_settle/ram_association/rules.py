"""What RAM says while it catches up, and what this resource waits for."""

from cfn_settle.core.rules import LIKELY_TYPO, Denial, Lag, Rule, Wait

_CHANGES = ("AssociateResourceShare", "DisassociateResourceShare")

ASSOCIATION = Wait(name="association", advice="Check the share in the RAM console.")
DISASSOCIATION = Wait(name="disassociation", advice="Delete again.")
RESOLVER = Wait(
    name="resolver-still-shared",
    advice="Check for a resource policy on it that RAM did not put there, then delete again.",
)

RULES: tuple[Rule, ...] = (
    Lag(
        name="share-not-found",
        operations=("AssociateResourceShare",),
        code="UnknownResourceException",
        budget=LIKELY_TYPO,
        advice="Share {resourceShareArn} or resource {resourceArns} does not exist in {account}, "
        "{region}. Check ResourceShareArn and ResourceArn.",
    ),
    Lag(
        name="share-in-transition",
        operations=_CHANGES,
        code="InvalidStateTransitionException",
        advice="RAM is still changing the associations of {resourceShareArn}, or is deleting it.",
    ),
    ASSOCIATION,
    DISASSOCIATION,
    RESOLVER,
    *(Denial(action=each, parameter="RamShareArns or RamSharingPolicyArns") for each in _CHANGES),
)
