"""What EC2 and IAM say while they catch up, and what this resource waits for."""

from functools import partial

from cfn_settle.core.rules import FAST_POLL, LIKELY_TYPO, PROPAGATION, Denial, Lag, Rule, Wait

_ATTACH = ("AssociateIamInstanceProfile", "ReplaceIamInstanceProfileAssociation")
_DETACH = ("ReplaceIamInstanceProfileAssociation", "DisassociateIamInstanceProfile")
_MUST_BE_AT_REST = "The instance must be running or stopped."
_NO_ROLE = "Add a role to it: without one the instance gets no credentials."
KEEPS_CHANGING = "Something else keeps changing the instance's profile. Stop it, and deploy again."
OTHER_PROFILE = "Stop whatever attaches it, or set ReplaceExisting: true to displace it."
TRUST = "Check that the trust policy of the profile's role allows ec2.amazonaws.com."

# EC2 learns of a profile later than IAM does.
_new_profile = partial(
    Lag,
    operations=_ATTACH,
    code="InvalidParameterValue",
    budget=PROPAGATION,
    advice="EC2 does not know the instance profile {IamInstanceProfile.*}. "
    "Check InstanceProfile, and deploy again.",
)
# The instance is no longer as it was read.
_conflict = partial(
    Lag,
    operations=_DETACH,
    code="IncorrectState",
    budget=PROPAGATION,
    pace=FAST_POLL,
    reread=True,
    advice=f"EC2 kept refusing to change {{InstanceId || AssociationId}}. {KEEPS_CHANGING}",
)

SLOT_TAKEN = _conflict(
    name="existing-association", operations=_ATTACH, message="There is an existing association"
)
INSTANCE_EXISTS = Wait(name="instance-not-found", budget=LIKELY_TYPO, advice="Check InstanceId.")
PROFILE_EXISTS = Wait(
    name="profile-not-found",
    budget=LIKELY_TYPO,
    advice="Check InstanceProfile. It takes the name or ARN of an AWS::IAM::InstanceProfile; "
    "a role's name will not do.",
)
PROFILE_HAS_ROLE = Wait(name="profile-has-no-role", budget=PROPAGATION, advice=_NO_ROLE)
SLOT_CONTESTED = Wait(name="slot-contested", budget=LIKELY_TYPO, advice=KEEPS_CHANGING)
SLOT_AT_REST = Wait(name="slot-changing", advice=KEEPS_CHANGING)
INSTANCE_AT_REST = Wait(name="instance-in-transition", advice=_MUST_BE_AT_REST)
ASSOCIATION = Wait(name="association", advice=TRUST)
DISASSOCIATION = Wait(name="disassociation", advice="Deploy again.")

RULES: tuple[Rule, ...] = (
    _new_profile(name="profile-unknown-to-ec2", message="Invalid IAM Instance Profile"),
    _new_profile(
        name="profile-identity-missing",
        code="IncorrectState",
        message="InstanceIdentityProfileNotFound",
    ),
    _new_profile(
        name="role-unknown-to-ec2",
        message="has no associated IAM Roles",
        advice=f"EC2 sees no role in the instance profile {{IamInstanceProfile.*}}. {_NO_ROLE}",
    ),
    SLOT_TAKEN,
    _conflict(name="association-not-active", message="is not the active association"),
    _conflict(name="association-retired", code="InvalidAssociationID.NotFound"),
    Lag(
        name="instance-changed-state",
        code="IncorrectInstanceState",
        pace=FAST_POLL,
        reread=True,
        advice=f"EC2 cannot change {{InstanceId || AssociationId}} now. {_MUST_BE_AT_REST}",
    ),
    Lag(
        name="instance-unknown",
        operations=(*_ATTACH, "CreateTags"),
        code="InvalidInstanceID.NotFound",
        budget=LIKELY_TYPO,
        advice="Instance {InstanceId || Resources} does not exist in {account}, {region}. "
        "Check InstanceId.",
    ),
    INSTANCE_EXISTS,
    PROFILE_EXISTS,
    PROFILE_HAS_ROLE,
    SLOT_CONTESTED,
    SLOT_AT_REST,
    INSTANCE_AT_REST,
    ASSOCIATION,
    DISASSOCIATION,
    *(
        Denial(action=action, parameter="InstanceRoleArns")
        for action in ("iam:PassRole", *_ATTACH, *_DETACH, "CreateTags", "DeleteTags")
    ),
)
