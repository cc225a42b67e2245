"""Detaching a profile needs no iam:PassRole, and attaching one does."""

import pytest

from tests import policy
from tests.support import profile, sent

ROLE = "arn:aws:iam::111122223333:role/{}-role".format


@pytest.fixture
def allow(roles, monkeypatch):
    """Deploy the pack with the roles of these profiles in InstanceRoleArns."""
    function = policy.template()["Resources"]["InstanceProfileAssociationFunction"]["Properties"]

    def allow(*names):
        parameters = {"InstanceRoleArns": ", ".join(map(ROLE, names))}
        roles.bound(**parameters)
        for name, value in policy.resolved(function["Environment"], parameters)[
            "Variables"
        ].items():
            monkeypatch.setenv(name, value)

    return allow


@pytest.mark.parametrize("checks_profile_first", [True, False])
@pytest.mark.parametrize("state", ["stopped", "running"])
@pytest.mark.parametrize("allowed", [["app"], ["legacy"], ["next"]])
def test_a_profile_is_displaced_only_if_both_roles_may_be_passed(
    aws, app, allow, state, allowed, checks_profile_first
):
    instance = aws.ec2.add_instance(state, profile="legacy")
    association = instance.association["AssociationId"]
    aws.ec2.checks_profile_first = checks_profile_first
    allow(*allowed)
    answer = app.deploy(profile(instance, ReplaceExisting=True))
    assert "Widen the InstanceRoleArns" in answer.reason
    assert app.status == "ROLLBACK_COMPLETE"
    assert instance.association["AssociationId"] == association
    assert instance.tags == {}


@pytest.mark.parametrize("state", ["stopped", "running"])
def test_with_both_allowed_it_is_displaced_and_put_back(aws, app, allow, state):
    instance = aws.ec2.add_instance(state, profile="legacy")
    allow("app", "legacy")
    app.given(profile(instance, ReplaceExisting=True))
    assert instance.profile == "app"
    assert app.delete().succeeded
    assert instance.profile == "legacy"


def test_a_denial_from_beyond_the_parameter_detaches_nothing(aws, app):
    instance = aws.ec2.add_instance("stopped", profile="legacy")
    aws.deny("iam:PassRole")
    answer = app.deploy(profile(instance, ReplaceExisting=True))
    assert answer.reason.startswith("cfn-settle was denied iam:PassRole.")
    assert "because it could not be put back" in answer.reason
    assert sent(aws, "DisassociateIamInstanceProfile") == []


def test_a_delete_that_may_not_put_the_original_back_detaches_nothing(aws, app, allow):
    instance = aws.ec2.add_instance("stopped", profile="legacy")
    app.given(profile(instance, ReplaceExisting=True))
    allow("app")
    assert ROLE("legacy") in app.delete().reason
    assert instance.profile == "app"


def test_a_profile_that_iam_no_longer_has_can_be_displaced(aws, app, allow):
    instance = aws.ec2.add_instance("stopped", profile="legacy")
    aws.iam.profiles.remove("legacy")
    allow("app")
    app.given(profile(instance, ReplaceExisting=True))
    assert instance.profile == "app"
