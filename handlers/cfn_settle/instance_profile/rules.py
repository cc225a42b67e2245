"""What EC2 and IAM say while they catch up, and what this resource waits for."""

from cfn_settle.core.rules import FAST_POLL, LIKELY_TYPO, PROPAGATION, Denial, Lag, Rule, Wait

_ATTACH = ("AssociateIamInstanceProfile", "ReplaceIamInstanceProfileAssociation")
_DETACH = ("ReplaceIamInstanceProfileAssociation", "DisassociateIamInstanceProfile")
KEEPS_CHANGING = "Something else keeps changing the instance's profile. Stop it, and deploy again."
_MUST_BE_AT_REST = "The instance must be running or stopped."
_CONFLICT = f"EC2 kept refusing to change {{InstanceId || AssociationId}}. {KEEPS_CHANGING}"

OTHER_PROFILE = "Stop whatever attaches it, or set ReplaceExisting: true to displace it."
NO_ROLE = "Add a role to it: without one the instance gets no credentials."
TRUST = "Check that the trust policy of the profile's role allows ec2.amazonaws.com."

PROFILE_UNKNOWN_TO_EC2 = Lag(
    name="profile-unknown-to-ec2",
    operations=_ATTACH,
    code="InvalidParameterValue",
    message="Invalid IAM Instance Profile",
    budget=PROPAGATION,
    advice="EC2 does not know the instance profile {IamInstanceProfile.*}. "
    "Check InstanceProfile, and deploy again.",
)
PROFILE_IDENTITY_MISSING = Lag(
    name="profile-identity-missing",
    operations=_ATTACH,
    code="IncorrectState",
    message="InstanceIdentityProfileNotFound",
    budget=PROPAGATION,
    advice=PROFILE_UNKNOWN_TO_EC2.advice,
)
ROLE_UNKNOWN_TO_EC2 = Lag(
    name="role-unknown-to-ec2",
    operations=_ATTACH,
    code="InvalidParameterValue",
    message="has no associated IAM Roles",
    budget=PROPAGATION,
    advice=f"EC2 sees no role in the instance profile {{IamInstanceProfile.*}}. {NO_ROLE}",
)
SLOT_TAKEN = Lag(
    name="existing-association",
    operations=_ATTACH,
    code="IncorrectState",
    message="There is an existing association",
    budget=PROPAGATION,
    pace=FAST_POLL,
    reread=True,
    advice=_CONFLICT,
)
ASSOCIATION_NOT_ACTIVE = Lag(
    name="association-not-active",
    operations=_DETACH,
    code="IncorrectState",
    message="is not the active association",
    budget=PROPAGATION,
    pace=FAST_POLL,
    reread=True,
    advice=_CONFLICT,
)
ASSOCIATION_RETIRED = Lag(
    name="association-retired",
    operations=_DETACH,
    code="InvalidAssociationID.NotFound",
    budget=PROPAGATION,
    pace=FAST_POLL,
    reread=True,
    advice=_CONFLICT,
)
INSTANCE_CHANGED_STATE = Lag(
    name="instance-changed-state",
    code="IncorrectInstanceState",
    pace=FAST_POLL,
    reread=True,
    advice=f"EC2 cannot change {{InstanceId || AssociationId}} now. {_MUST_BE_AT_REST}",
)
INSTANCE_UNKNOWN = Lag(
    name="instance-unknown",
    operations=(*_ATTACH, "CreateTags"),
    code="InvalidInstanceID.NotFound",
    budget=LIKELY_TYPO,
    advice="Instance {InstanceId || Resources} does not exist in {account}, {region}. "
    "Check InstanceId.",
)

INSTANCE_EXISTS = Wait(name="instance-not-found", budget=LIKELY_TYPO, advice="Check InstanceId.")
PROFILE_EXISTS = Wait(
    name="profile-not-found",
    budget=LIKELY_TYPO,
    advice="Check InstanceProfile. It takes the name or ARN of an AWS::IAM::InstanceProfile; "
    "a role's name will not do.",
)
PROFILE_HAS_ROLE = Wait(name="profile-has-no-role", budget=PROPAGATION, advice=NO_ROLE)
SLOT_CONTESTED = Wait(name="slot-contested", budget=LIKELY_TYPO, advice=KEEPS_CHANGING)
SLOT_AT_REST = Wait(name="slot-changing", advice=KEEPS_CHANGING)
INSTANCE_AT_REST = Wait(name="instance-in-transition", advice=_MUST_BE_AT_REST)
ASSOCIATION = Wait(name="association", advice=TRUST)
DISASSOCIATION = Wait(name="disassociation", advice="Deploy again.")

RULES: tuple[Rule, ...] = (
    PROFILE_UNKNOWN_TO_EC2,
    PROFILE_IDENTITY_MISSING,
    ROLE_UNKNOWN_TO_EC2,
    SLOT_TAKEN,
    ASSOCIATION_NOT_ACTIVE,
    ASSOCIATION_RETIRED,
    INSTANCE_CHANGED_STATE,
    INSTANCE_UNKNOWN,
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
