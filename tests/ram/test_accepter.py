import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.local_aws.resolver import KINDS
from tests.simulation import Cloud
from tests.support import QUERY_LOG, TGW, App, accepter, changes, sent

DAY = 86400


@pytest.fixture
def share(aws):
    return aws.ram.add_share([TGW])


@pytest.fixture
def invited(aws, share):
    aws.ram.invite(share)
    return share


def test_an_invitation_that_comes_late_is_accepted(aws, app, share):
    invitation = aws.ram.invite(share, after=minutes(4))
    answer = app.given(accepter(share))
    assert share.member
    assert answer.physical_id == f"{share.arn}|accepted"
    assert answer.data == {
        "ResourceShareArn": share.arn,
        "ShareId": "rs-" + share.arn.split("/")[1],
        "ShareName": "shared",
        "Status": "ACTIVE",
        "SenderAccountId": "444455556666",
        "ReceiverAccountId": "111122223333",
        "InvitationArn": invitation,
        "ResourceCount": "1",
        "Resources": TGW,
    }


@pytest.mark.parametrize("old", ["EXPIRED", "REJECTED", "ACCEPTED"])
@pytest.mark.parametrize("new_after", [0, 100])
def test_an_old_invitation_does_not_hide_a_new_one(aws, app, share, old, new_after):
    aws.ram.invite(share, old, age=3 * DAY)
    invitation = aws.ram.invite(share, after=new_after)
    assert app.given(accepter(share)).data["InvitationArn"] == invitation
    assert share.member


@pytest.mark.parametrize("status", ["EXPIRED", "REJECTED", "ACCEPTED"])
def test_a_spent_invitation_says_that_the_owner_must_share_again(aws, app, share, status):
    aws.ram.invite(share, status, age=DAY)
    answer = app.deploy(accepter(share))
    assert f"is {status.lower()}. The owner must share again" in answer.reason


def test_no_invitation_fails_after_five_minutes(app, share):
    answer = app.deploy(accepter(share.arn + "0"))
    assert answer.reason.startswith("No invitation to")
    assert minutes(5) < answer.took < minutes(5) + 3


def test_update_and_delete_need_no_invitation_once_ram_has_purged_it(aws, app, invited):
    first = app.given(accepter(invited))
    aws.ram.change(invited, invited.invitations.clear)
    answer = app.given(accepter(invited, ExpectedResources=[TGW]))
    assert (answer.physical_id, answer.data["InvitationArn"]) == (first.physical_id, "")
    app.delete()
    assert not invited.member


def test_a_share_from_inside_the_organization_has_no_invitation(aws, app):
    share = aws.ram.add_share([TGW], in_organization=True)
    answer = app.given(accepter(share, LeaveOnDelete="Always"))
    assert (answer.data["InvitationArn"], changes(aws)) == ("", [])
    assert "still a member" in app.delete().reason


def test_a_share_in_another_region(aws, app):
    share = aws.ram.add_share([TGW], region="eu-west-1")
    aws.ram.invite(share)
    app.given(accepter(share))
    assert share.member


@pytest.mark.parametrize(
    ("partition", "region"), [("aws-us-gov", "us-gov-west-1"), ("aws-cn", "cn-north-1")]
)
def test_a_share_in_another_partition(partition, region):
    with Cloud(partition=partition, region=region).running() as cloud:
        share, app = cloud.aws.ram.add_share(), App(cloud.stack())
        cloud.aws.ram.invite(share)
        app.given(accepter(share))
        assert share.member
        assert {call.region for call in cloud.aws.calls} == {region}


def test_a_partition_that_this_account_is_not_in_is_explained(aws, app, share):
    aws.fail("ram:*", Refused("UnrecognizedClientException", "The security token is invalid.", 403))
    answer = app.deploy(accepter(share.arn.replace("aws:ram:us-east-1", "aws-cn:ram:cn-north-1")))
    assert answer.reason.startswith("This account cannot call RAM in cn-north-1.")
    assert {call.region for call in aws.calls if call.service == "ram"} == {"cn-north-1"}


def test_a_share_of_our_own_fails_at_once(aws, app):
    answer = app.deploy(accepter(aws.ram.add_share(owner=aws.account.number)))
    assert answer.reason.startswith("This account owns arn:aws:ram:")


def test_hundreds_of_resources_behind_empty_pages_are_counted_and_never_cut_short(aws, app):
    arns = [f"{TGW}{number}" for number in range(700)]
    share = aws.ram.add_share(arns)
    aws.ram.invite(share)
    aws.ram.empty_pages = True
    answer = app.given(accepter(share, ExpectedResources=[arns[-1]]))
    assert answer.data["ResourceCount"] == "700"
    assert "Resources" not in answer.data
    assert answer.reason.startswith("Resources is left out")


def test_success_waits_for_active_and_for_the_expected_resources(aws, app, invited):
    aws.ram.change(invited, lambda: setattr(invited, "status", "PENDING"))
    aws.ram.change(invited, lambda: setattr(invited, "status", "ACTIVE"), after=60)
    assert app.given(accepter(invited)).took > 55
    aws.ram.change(invited, lambda: invited.resources.append(f"{TGW}0"), after=minutes(20))
    answer = app.given(accepter(invited, ExpectedResources=[f"{TGW}0", ""]))
    assert answer.data["Resources"] == f"{TGW},{TGW}0"


def test_a_resource_that_never_comes_is_named(app, invited):
    answer = app.deploy(accepter(invited, ExpectedResources=[TGW, f"{TGW}0"], ServiceTimeout=120))
    assert answer.reason.startswith(f"The share lacks {TGW}0. Check ExpectedResources")


@pytest.mark.parametrize(
    "read", ["GetResourceShareInvitations", "GetResourceShares", "ListResources"]
)
def test_a_denied_read_is_reported_as_denied(aws, app, invited, read):
    aws.deny(f"ram:{read}")
    answer = app.deploy(accepter(invited))
    assert answer.reason.startswith(f"cfn-settle was denied ram:{read}.")
    assert answer.took < 10


@pytest.mark.parametrize(
    ("policy", "was_member", "stays"),
    [
        (None, False, False),
        ("IfAccepted", True, True),
        ("Always", False, False),
        ("Always", True, False),
        ("Never", False, True),
        ("Never", True, True),
    ],
)
def test_leave_on_delete(aws, app, policy, was_member, stays):
    share = aws.ram.add_share([TGW], member=was_member)
    aws.ram.invite(share, "ACCEPTED" if was_member else "PENDING")
    app.given(accepter(share, LeaveOnDelete=policy))
    assert app.delete().succeeded
    assert share.member == stays


def test_delete_after_the_owner_has_removed_us(aws, app, invited):
    app.given(accepter(invited))
    aws.ram.remove_member(invited)
    assert app.delete().succeeded
    assert sent(aws, "DisassociateResourceShare") == []


def test_a_leave_outlasts_an_invalid_state_transition(aws, app, invited):
    app.given(accepter(invited))
    refusal = Refused("InvalidStateTransitionException", "An association is ASSOCIATING.")
    aws.fail("ram:DisassociateResourceShare", refusal, seconds=minutes(2))
    assert app.delete().succeeded
    assert not invited.member


@pytest.mark.parametrize("new_stack", [True, False])
def test_a_rollback_never_leaves_so_the_next_deploy_works(app, invited, new_stack):
    if not new_stack:
        app.stack.deploy({})
    app.deploy(accepter(invited, LeaveOnDelete="Always"), then_fail=True)
    assert "this is a rollback" in app.last.sent("Delete")[0].outcome.reason
    assert invited.member
    assert app.deploy(accepter(invited)).succeeded


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_success_waits_until_resolver_knows_what_was_shared(aws, app, kind, expected):
    arn = f"arn:aws:route53resolver:eu-west-1:444455556666:{kind}/rslvr-1"
    share = aws.ram.add_share([TGW, arn], region="eu-west-1")
    aws.ram.invite(share)
    aws.resolver.lag = minutes(7)
    answer = app.given(accepter(share, ExpectedResources=[arn] * expected))
    assert minutes(7) < answer.took < minutes(8)


def test_a_resolver_resource_that_is_not_among_the_expected_is_not_waited_for(aws, app):
    share = aws.ram.add_share([TGW, QUERY_LOG])
    aws.ram.invite(share)
    aws.resolver.lag = minutes(7)
    assert app.given(accepter(share, ExpectedResources=[TGW])).took < 10


def test_a_resource_that_resolver_never_lists_is_named(aws, app):
    share = aws.ram.add_share([QUERY_LOG])
    aws.ram.invite(share)
    aws.resolver.lag = DAY
    answer = app.deploy(accepter(share, ServiceTimeout=120))
    assert answer.reason.startswith(f"RAM lists {QUERY_LOG}, and Route 53 Resolver does not.")


def test_a_success_says_so_when_resolver_could_not_be_asked(aws, app):
    share = aws.ram.add_share([QUERY_LOG], member=True)
    aws.deny("route53resolver:ListResolverQueryLogConfigs")
    assert f"Resolver may not know {QUERY_LOG} yet" in app.given(accepter(share)).reason


def test_a_stale_read_of_the_membership_does_not_hide_a_new_invitation(cloud, aws, app, invited):
    app.given(accepter(invited))
    cloud.sleep(30)
    aws.ram.remove_member(invited)
    aws.ram.invite(invited)
    aws.ram.replica.next_lags.extend([8, 8])
    assert app.given(accepter(invited, ExpectedResources=[TGW])).took < minutes(1)
    assert invited.member


def test_an_update_that_joins_again_does_not_go_by_the_former_membership(cloud, aws, app, invited):
    app.given(accepter(invited))
    cloud.sleep(minutes(1))
    aws.ram.remove_member(invited)
    aws.ram.invite(invited)
    aws.ram.settle_time = 30
    aws.ram.replica.next_lags.extend([0, 0, 8, 8])
    app.given(accepter(invited, ExpectedResources=[TGW]))
    assert invited.member
