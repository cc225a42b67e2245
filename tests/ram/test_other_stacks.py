"""Two stacks use one share or one association, and a stack that StackSets make fails."""

import pytest

from cfn_settle.core.clock import minutes
from tests.support import TGW, App, accepter, association, once


@pytest.fixture
def second(cloud):
    return App(cloud.stack("billing"))


@pytest.fixture
def share(aws):
    share = aws.ram.add_share([TGW])
    aws.ram.invite(share)
    return share


@pytest.fixture
def own_share(aws):
    return aws.ram.add_share(owner=aws.account.number)


def test_the_stack_that_accepted_does_not_leave_while_another_uses_the_share(app, second, share):
    app.given(accepter(share))
    second.given(accepter(share))
    assert "stack billing still uses it" in app.delete().reason
    assert share.member
    assert "stays a member" in second.delete().reason
    assert share.member


@pytest.mark.parametrize("policy", ["IfAccepted", "Always"])
def test_the_stack_that_accepted_leaves_once_the_other_has_gone(app, second, share, policy):
    app.given(accepter(share))
    second.given(accepter(share, LeaveOnDelete=policy))
    assert second.delete().succeeded
    assert share.member
    assert app.delete().succeeded
    assert not share.member


def test_with_always_the_last_stack_leaves(app, second, share):
    app.given(accepter(share, LeaveOnDelete="Always"))
    second.given(accepter(share, LeaveOnDelete="Always"))
    app.delete()
    assert share.member
    second.delete()
    assert not share.member


def test_the_stack_that_shared_does_not_unshare_while_another_does_too(aws, app, second, own_share):
    resource = aws.resolver.add()
    app.given(association(own_share, resource))
    second.given(association(own_share, resource))
    assert "stack billing still uses it" in app.delete().reason
    assert own_share.holds(resource)
    assert "stays shared" in second.delete().reason


def test_the_stack_that_shared_unshares_once_the_other_has_gone(aws, app, second, own_share):
    resource = aws.resolver.add()
    app.given(association(own_share, resource))
    second.given(association(own_share, resource))
    second.delete()
    assert own_share.holds(resource)
    app.delete()
    assert not own_share.holds(resource)


def test_a_stack_that_was_rolled_back_may_hide_one_that_uses_the_share(cloud, app, second, share):
    app.given(accepter(share))
    second.deploy(accepter(share), then_fail=True)
    App(cloud.stack("third")).given(accepter(share))
    reason = app.delete().reason
    assert share.member
    assert "names only stack billing" in reason


def test_a_rolled_back_stack_that_adopted_nothing_hides_nothing(aws, app, second, own_share):
    resource = aws.resolver.add()
    second.deploy(association(own_share, resource), then_fail=True)
    app.given(association(own_share, resource))
    app.delete()
    assert not own_share.holds(resource)


def test_a_failed_create_that_deletes_its_stack_stays_for_the_retry(app, second, share):
    app.stack.on_failure = "DELETE"
    app.deploy(accepter(share), then_fail=True)
    assert app.status == "DELETE_COMPLETE"
    assert share.member
    assert second.deploy(accepter(share)).succeeded


def test_in_express_mode_a_share_that_is_not_ready_is_no_typo(aws, app, own_share):
    aws.ram.shares.add(own_share.arn, own_share, after=minutes(3))
    resource = aws.resolver.add()
    assert app.deploy(association(own_share, resource), express=True).succeeded
    assert own_share.holds(resource)


def test_in_express_mode_a_failed_accepter_can_be_retried(aws, app, share):
    expecting = accepter(share, ExpectedResources=[f"{TGW}0"], ServiceTimeout=120)
    assert not app.deploy(expecting, express=True).succeeded
    aws.ram.change(share, lambda: share.resources.append(f"{TGW}0"))
    assert app.deploy(expecting, express=True).succeeded
    assert share.member


def test_it_stays_and_says_so_when_other_stacks_cannot_be_looked_for(aws, app, share):
    app.given(accepter(share))
    aws.deny("cloudformation:DescribeStackResources")
    assert "was not deleted" in app.delete().reason
    assert share.member


def test_the_undo_of_a_create_that_shared_nothing_spares_the_next_stack(
    cloud, aws, app, second, own_share
):
    declared = association(own_share, aws.resolver.add())

    def share_it_in_the_second_stack():
        cloud.timeline.spawn(lambda: second.given(declared), after=3)

    aws.throttle("cloudformation:DescribeStackEvents", seconds=8)
    app.stack.cancel(after=3)
    once(cloud.after_call, "GetResourceShareAssociations", share_it_in_the_second_stack)
    app.stack.deploy({"It": declared}, rollback=False)
    cloud.settle()
    assert second.status == "CREATE_COMPLETE"
    assert own_share.holds(declared.properties["ResourceArn"])
