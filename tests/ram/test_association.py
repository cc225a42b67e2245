import pytest

from cfn_settle_tools.local_aws.base import Call, Refused
from cfn_settle_tools.local_aws.resolver import KINDS
from tests.simulation.functions import Crash
from tests.support import association, changes, once

SUBNET = "arn:aws:ec2:us-east-1:111122223333:subnet/subnet-0a1b2c3d4e5f60718"


@pytest.fixture
def share(aws):
    return aws.ram.add_share(owner=aws.account.number)


def share_status(aws, arn):
    return aws.resolver.share_status[arn.split("/")[1]]


def test_create_waits_for_associated(aws, app, share):
    aws.ram.settle_time, aws.ram.empty_pages = 100, True
    answer = app.given(association(share, SUBNET))
    assert answer.physical_id == f"{share.arn}|{SUBNET}|created"
    assert answer.data["Status"] == share.associations[SUBNET]["status"] == "ASSOCIATED"
    assert app.delete().succeeded
    assert share.associations[SUBNET]["status"] == "DISASSOCIATED"


def test_20291_a_query_log_config_can_be_deleted_the_moment_delete_succeeds(cloud, aws, app, share):
    config = aws.resolver.add()
    app.given(association(share, config))
    aws.resolver.lag = 45
    params = {"ResolverQueryLogConfigId": config.split("/")[1]}
    delete = Call("route53resolver", "DeleteResolverQueryLogConfig", params, "us-east-1")

    cloud.timeline.spawn(app.delete)
    cloud.timeline.wait(lambda: share.associations[config]["status"] == "DISASSOCIATED", 60)
    with pytest.raises(Refused, match="RSLVR-01203"):
        aws.perform(delete)
    cloud.timeline.wait(lambda: app.last.exchanges[0].answers, 600)
    aws.perform(delete)
    assert aws.resolver.share_status == {}


@pytest.mark.parametrize("kind", KINDS)
def test_delete_waits_for_resolver(aws, app, share, kind):
    arn = aws.resolver.add(kind)
    app.given(association(share, arn))
    aws.resolver.lag = 200
    assert app.delete().succeeded
    assert share_status(aws, arn) == "NOT_SHARED"


def test_delete_does_not_wait_for_resolver_while_another_share_holds_it(aws, app, share):
    config = aws.resolver.add()
    other = aws.ram.add_share([config], owner=aws.account.number)
    app.given(association(share, config))
    answer = app.delete()
    assert f"still shared through {other.arn}" in answer.reason
    assert (share.holds(config), other.holds(config), answer.took < 30) == (False, True, True)


def test_delete_succeeds_when_the_share_and_the_resource_are_gone(aws, app, share):
    app.given(association(share, aws.resolver.add()))
    aws.ram.shares.remove(share.arn)
    aws.resolver.share_status.clear()
    assert app.delete().succeeded


def test_a_failed_association_is_reported_in_rams_words_and_can_be_retried(aws, app, share):
    aws.ram.unshareable[SUBNET] = "Subnets can be shared only inside an organization."
    answer = app.deploy(association(share, SUBNET))
    assert "FAILED: Subnets can be shared only inside an organization." in answer.reason
    assert app.status == "ROLLBACK_COMPLETE"
    aws.ram.unshareable.clear()
    aws.ram.replica.lag = 2
    app.given(association(share, SUBNET))
    assert share.holds(SUBNET)


def test_an_association_found_in_place_is_adopted_and_left(aws, app):
    share = aws.ram.add_share([SUBNET], owner=aws.account.number)
    assert app.given(association(share, SUBNET)).physical_id.endswith("|adopted")
    assert "stays shared" in app.delete().reason
    assert changes(aws) == []


def test_a_made_up_id_does_not_remove_an_association_that_was_there_before(cloud, aws, app):
    share = aws.ram.add_share([SUBNET], owner=aws.account.number)
    app.stack.cancel(after=3)
    operation = app.stack.deploy({"It": association(share, SUBNET)})
    cloud.settle()
    assert "it may not be ours" in operation.sent("Delete")[0].outcome.reason
    assert changes(aws) == []


def test_a_misspelt_share_fails_within_30_seconds(app, share):
    answer = app.deploy(association(share.arn + "0", SUBNET))
    assert answer.reason.startswith(f"Share {share.arn}0 or resource {SUBNET} does not exist")
    assert (answer.took < 30, app.status) == (True, "ROLLBACK_COMPLETE")


def test_a_change_of_share_replaces(aws, app, share):
    other = aws.ram.add_share(owner=aws.account.number, region="eu-west-1")
    app.given(association(share, SUBNET))
    app.given(association(other, SUBNET))
    assert (share.holds(SUBNET), other.holds(SUBNET)) == (False, True)


@pytest.mark.parametrize("stale_reads", [1, 2])
def test_someone_elses_association_is_adopted_though_a_stale_read_hid_it(
    cloud, aws, app, share, stale_reads
):
    params = {"resourceShareArn": share.arn, "resourceArns": [SUBNET]}
    response = aws.perform(Call("ram", "AssociateResourceShare", params, "us-east-1"))
    assert "creationTime" not in response["resourceShareAssociations"][0]
    cloud.sleep(5)
    aws.ram.replica.next_lags.extend([60] * stale_reads)
    assert app.given(association(share, SUBNET)).physical_id.endswith("|adopted")
    app.delete()
    assert share.holds(SUBNET)


def test_a_stale_read_of_an_association_that_has_ended_is_not_adopted(cloud, aws, app, share):
    app.given(association(share, SUBNET))
    app.stack.deploy({})
    once(cloud.after_call, "AssociateResourceShare", lambda: aws.ram.replica.next_lags.append(9))
    assert app.given(association(share, SUBNET)).physical_id.endswith("|created")
    assert share.associations[SUBNET]["status"] == "ASSOCIATED"


def test_a_stale_read_of_a_cancelled_creates_undo_does_not_fail_the_retry(cloud, aws, app, share):
    def associate_and_undo():
        params = {"resourceShareArn": share.arn, "resourceArns": [SUBNET]}
        for operation in ("AssociateResourceShare", "DisassociateResourceShare"):
            aws.perform(Call("ram", operation, params, "us-east-1"))
            cloud.sleep(10)

    once(cloud.before_call, "GetResourceShareAssociations", associate_and_undo)
    once(cloud.after_call, "AssociateResourceShare", lambda: aws.ram.replica.next_lags.append(1))
    app.given(association(share, SUBNET))
    assert share.holds(SUBNET)


def test_a_redelivery_reports_the_failure_that_the_first_delivery_met(cloud, aws, app, share):
    def die():
        raise Crash

    aws.ram.unshareable[SUBNET] = "It cannot be shared."
    once(cloud.after_call, "AssociateResourceShare", die)
    answer = app.deploy(association(share, SUBNET))
    assert "FAILED: It cannot be shared." in answer.reason
    assert answer.took < 90


@pytest.mark.parametrize("shared_before", [False, True])
def test_a_resource_that_someone_takes_out_meanwhile_fails_at_once(
    cloud, aws, app, share, shared_before
):
    def take_out():
        cloud.sleep(4)
        aws.perform(Call("ram", "DisassociateResourceShare", params, "us-east-1"))

    params = {"resourceShareArn": share.arn, "resourceArns": [SUBNET]}
    if shared_before:
        aws.perform(Call("ram", "AssociateResourceShare", params, "us-east-1"))
        aws.ram.replica.next_lags.extend([60] * 2)
    once(cloud.after_call, "AssociateResourceShare", take_out)
    answer = app.deploy(association(share, SUBNET))
    assert answer.reason.startswith(f"Someone took {SUBNET} out of {share.arn}")
    assert answer.took < 30
