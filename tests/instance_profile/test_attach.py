"""Lag, typos and instance states."""

import math

import pytest
from botocore.exceptions import ConnectionClosedError

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Refused
from tests.support import changes, once, profile, sent


@pytest.fixture
def instance(aws):
    return aws.ec2.add_instance()


def test_the_attributes_and_the_id(aws, app, instance):
    answer = app.given(profile(instance))
    assert answer.physical_id == instance.id
    assert answer.data == {
        "AssociationId": instance.association["AssociationId"],
        "InstanceProfileArn": "arn:aws:iam::111122223333:instance-profile/app",
        "State": "associated",
    }
    assert changes(aws) == ["CreateTags", "AssociateIamInstanceProfile"]


@pytest.mark.parametrize("lag", ["ec2_lag", "identity_lag"])
@pytest.mark.parametrize("by", ["name", "arn"])
@pytest.mark.parametrize("replacing", [False, True])
def test_both_forms_of_lag_are_outlasted(aws, app, instance, lag, by, replacing):
    if replacing:
        app.given(profile(instance))
    fresh = aws.iam.add_profile("fresh", path="/teams/web/", **{lag: minutes(4)})
    answer = app.given(profile(instance, fresh.arn if by == "arn" else "fresh"))
    assert answer.data["InstanceProfileArn"] == fresh.arn
    assert [row["IamInstanceProfile"]["Arn"] for row in instance.rows] == [fresh.arn]


def test_lag_that_never_ends_fails_after_five_minutes(aws, app, instance):
    aws.iam.add_profile("fresh", ec2_lag=math.inf)
    answer = app.deploy(profile(instance, "fresh"))
    assert answer.reason.startswith("EC2 does not know the instance profile fresh.")
    assert minutes(5) < answer.took < minutes(5) + 3
    assert instance.tags == {}


def test_an_incorrect_state_of_no_known_meaning_fails_at_once(aws, app, instance):
    aws.fail("ec2:Associate*", Refused("IncorrectState", "Something new."))
    answer = app.deploy(profile(instance))
    assert "IncorrectState: Something new." in answer.reason
    assert answer.took < 2


def test_a_lost_response_makes_boto3_meet_our_own_association(cloud, aws, app, instance):
    def lose_it():
        raise ConnectionClosedError(endpoint_url="ec2")

    once(cloud.after_call, "AssociateIamInstanceProfile", lose_it)
    app.given(profile(instance))
    assert "IncorrectState" in [call.error for call in aws.calls]
    app.delete()
    assert (instance.profile, instance.tags) == (None, {})


def test_iam_itself_may_lag_a_little(aws, app, instance):
    aws.iam.add_profile("fresh", iam_lag=15)
    app.given(profile(instance, "fresh"))
    assert instance.profile == "fresh"


def test_where_iam_denies_the_read_the_timed_retry_still_works(aws, app, instance):
    aws.deny("iam:GetInstanceProfile")
    aws.iam.add_profile("fresh", ec2_lag=minutes(3))
    assert "its role was not checked" in app.given(profile(instance, "fresh")).reason
    assert instance.profile == "fresh"


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("app-role", "a role's name will not do"),
        ("arn:aws:iam::111122223333:role/app", "a role's ARN will not do"),
        (
            "arn:aws:iam::111122223333:instance-profile/wrong/app",
            "IAM has arn:aws:iam::111122223333:instance-profile/app,",
        ),
    ],
)
def test_a_likely_mistake_is_named(aws, app, instance, given, reason):
    answer = app.deploy(profile(instance, given))
    assert reason in answer.reason
    assert (answer.took < 30, changes(aws)) == (True, [])


@pytest.mark.parametrize("instance_id", ["i-0123456789abcdef0", "i-00000000000000000", "web"])
def test_an_instance_that_does_not_exist_fails_quickly_and_rolls_back(app, instance_id):
    answer = app.deploy(profile(instance_id))
    assert "InstanceId" in answer.reason
    assert (answer.succeeded, answer.took < 30, app.status) == (False, True, "ROLLBACK_COMPLETE")


def test_a_new_instance_may_lag_a_little(aws, app):
    instance = aws.ec2.add_instance(after=15)
    app.given(profile(instance))
    assert instance.profile == "app"


@pytest.mark.parametrize(("state", "then"), [("pending", "running"), ("stopping", "stopped")])
def test_an_instance_in_transition_is_waited_for(aws, app, state, then):
    instance = aws.ec2.add_instance(state)
    aws.ec2.set_state(instance, then, after=minutes(7))
    answer = app.given(profile(instance))
    assert (instance.profile, answer.data["State"]) == ("app", instance.association["State"])


def test_an_instance_that_starts_stopping_under_our_call_is_waited_for(cloud, aws, app, instance):
    def stop():
        aws.ec2.set_state(instance, "stopping")
        aws.ec2.set_state(instance, "stopped", after=40)

    once(cloud.before_call, "AssociateIamInstanceProfile", stop)
    assert app.given(profile(instance)).data["State"] == "associating"
    assert instance.profile == "app"


@pytest.mark.parametrize("state", ["shutting-down", "terminated"])
def test_a_terminated_instance_fails_at_once(aws, app, state):
    answer = app.deploy(profile(aws.ec2.add_instance(state)))
    assert f"is {state}" in answer.reason
    assert (answer.took < 2, app.status) == (True, "ROLLBACK_COMPLETE")


def test_delete_of_a_terminated_instance_succeeds(aws, app, instance):
    app.given(profile(instance))
    aws.ec2.set_state(instance, "terminated")
    assert app.delete().succeeded
    assert instance.tags == {}


def test_on_a_stopped_instance_a_change_is_detach_then_attach(aws, app):
    instance = aws.ec2.add_instance("stopped")
    app.given(profile(instance))
    mark = len(aws.calls)
    app.given(profile(instance, "next"))
    assert instance.profile == "next"
    assert changes(aws, mark)[1:3] == [
        "DisassociateIamInstanceProfile",
        "AssociateIamInstanceProfile",
    ]


@pytest.mark.parametrize("name", ["nxet", "unknown-to-ec2"])
def test_on_a_stopped_instance_the_new_profile_is_checked_before_the_detach(aws, app, name):
    instance = aws.ec2.add_instance("stopped")
    aws.iam.add_profile("unknown-to-ec2", ec2_lag=math.inf)
    app.given(profile(instance))
    assert not app.deploy(profile(instance, name)).succeeded
    assert sent(aws, "DisassociateIamInstanceProfile") == []


@pytest.mark.parametrize("limit", [{}, {"ServiceTimeout": 120}])
def test_on_a_stopped_instance_a_failure_puts_the_old_profile_back(aws, app, limit):
    instance = aws.ec2.add_instance("stopped")
    app.given(profile(instance))
    aws.iam.add_profile("fresh", ec2_lag=math.inf)
    aws.ec2.checks_profile_first = False
    answer = app.deploy(profile(instance, "fresh", **limit), rollback=False)
    assert "app was put back." in answer.reason
    assert instance.profile == "app"


def test_the_old_row_of_a_replace_is_not_taken_for_the_result(aws, app, instance):
    first = app.given(profile(instance))
    aws.ec2.associate_time = 90
    answer = app.given(profile(instance, "next"))
    assert answer.took > 90
    assert first.data["AssociationId"] != answer.data["AssociationId"]
    assert [row["AssociationId"] for row in instance.rows] == [answer.data["AssociationId"]]


def test_a_stuck_association_points_at_the_trust_policy_and_is_cleared_by_the_rollback(
    aws, app, instance
):
    app.given(profile(instance))
    aws.iam.add_profile("lambda", trusts="lambda.amazonaws.com")
    answer = app.deploy(profile(instance, "lambda"))
    assert "stuck in associating. Check that the trust policy" in answer.reason
    assert answer.took < 80
    assert (instance.profile, instance.association["State"]) == ("app", "associated")


def test_a_stuck_association_points_there_too_when_iam_cannot_be_asked(aws, app, instance):
    aws.deny("iam:GetInstanceProfile")
    aws.iam.add_profile("lambda", trusts="lambda.amazonaws.com")
    assert "trust policy" in app.deploy(profile(instance, "lambda", ServiceTimeout=300)).reason
    assert instance.profile is None


@pytest.mark.parametrize(("role_after", "attached"), [(60, "empty"), (math.inf, None)])
def test_a_profile_is_attached_only_once_it_has_a_role(aws, app, instance, role_after, attached):
    aws.iam.add_profile("empty", role_after=role_after)
    answer = app.deploy(profile(instance, "empty"), rollback=False)
    assert (answer.succeeded, instance.profile) == (attached is not None, attached)
    assert answer.succeeded or answer.reason.startswith("Instance profile empty has no role.")


def test_a_profile_that_was_made_again_under_its_name_is_attached_again(aws, app, instance):
    app.given(profile(instance))
    remade = aws.iam.add_profile("app")
    app.given(profile(instance, remade.arn))
    assert instance.association["IamInstanceProfile"]["Id"] == remade.id


def test_a_profile_that_is_detached_before_it_settles_is_attached_again(cloud, aws, app, instance):
    once(cloud.after_call, "AssociateIamInstanceProfile", lambda: aws.ec2.swap(instance, None))
    assert app.given(profile(instance)).took < minutes(1)
    assert instance.profile == "app"


def test_an_arn_for_the_name_is_no_change(aws, app, instance):
    first = app.given(profile(instance))
    mark = len(aws.calls)
    assert app.given(profile(instance, first.data["InstanceProfileArn"])).data == first.data
    assert changes(aws, mark) == []


@pytest.mark.parametrize("late", ["instance", "profile", "role"])
def test_in_express_mode_what_is_not_ready_yet_is_no_typo(aws, app, late):
    after = {late: minutes(3)}.get
    instance = aws.ec2.add_instance(after=after("instance", 0))
    aws.iam.add_profile("fresh", iam_lag=after("profile", 0), role_after=after("role", 0))
    assert app.deploy(profile(instance, "fresh"), express=True).succeeded
    assert instance.profile == "fresh"
