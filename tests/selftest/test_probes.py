"""Each probe says "refuted" when the local AWS behaves the other way."""

import copy
from contextlib import suppress

import pytest

from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.selftest.assumptions import ASSUMPTIONS


def edit_answers(model, method, edit):
    """`edit` is given each call and its answer, and changes the answer in place."""
    original = getattr(model, method)

    def edited(call):
        answer = copy.deepcopy(original(call))
        edit(call, answer)
        return answer

    setattr(model, method, edited)


def edit_events(it, status, **changes):
    def edit(call, answer):
        for event in answer["StackEvents"]:
            if event["ResourceStatus"] == status and event["ResourceType"].startswith("Custom::"):
                event.update(changes)

    edit_answers(it.ours, "describe_stack_events", edit)


def events_keep_the_written_properties(it):
    edit_events(it, "CREATE_COMPLETE", ResourceProperties='{"ServiceName": {"Fn::Sub": "x"}}')


def a_failed_create_gets_a_made_up_id(it):
    edit_events(it, "CREATE_FAILED", PhysicalResourceId="made-up")


def no_stack_is_found_by_physical_id(it):
    it.aws.fail("*:DescribeStackResources", Refused("ValidationError", "Stack does not exist"))


def a_retained_service_is_still_found(it):
    def edit(call, answer):
        answer["StackResources"].append(answer["StackResources"][0] | {"LogicalResourceId": "Web"})

    edit_answers(it.ours, "describe_stack_resources", edit)


def an_empty_update_deploys(it):
    update = it.aws.ecs.update_service

    def forced(call):
        if call.params.keys() == {"cluster", "service"}:
            call.params["forceNewDeployment"] = True
        return update(call)

    it.aws.ecs.update_service = forced


def an_empty_update_is_refused(it):
    it.aws.fail("ecs:UpdateService", Refused("InvalidParameterException", "Give one."), times=1)


def an_invitation_can_be_accepted_twice(it):
    accept = it.aws.ram.accept_resource_share_invitation

    def accepting(call):
        with suppress(Refused):
            return accept(call)
        return {}

    it.aws.ram.accept_resource_share_invitation = accepting


def a_client_token_is_not_remembered(it):
    accept = it.aws.ram.accept_resource_share_invitation

    def without_token(call):
        del call.params["clientToken"]
        return accept(call)

    it.aws.ram.accept_resource_share_invitation = without_token


def sharing_takes_another_action(it):
    it.cloud.roles.bound()
    it.aws.resolver.authorize_sharing = lambda call, arn: it.aws.account.authorize(
        call, "route53resolver:ListTagsForResource", arn
    )


def leaving_is_authorized_against_the_receivers_account(it):
    allows = it.aws.account.allows
    it.cloud.roles.bound()

    def as_receiver(call, action, resource):
        leaving = action == "ram:DisassociateResourceShare"
        return allows(
            call, action, it.aws.account.arn("ram", "resource-share/1") if leaving else resource
        )

    it.aws.account.allows = as_receiver


def a_share_that_was_left_stays_listed(it):
    it.aws.ram.remove_member = lambda share, after: None


def associating_twice_makes_a_new_row(it):
    def edit(call, answer):
        share = it.aws.ram.shares.get(call.params["resourceShareArn"])
        [row] = share.associations.values()
        it.aws.ram.change(share, lambda: row.update(creationTime=it.aws.account.now))

    edit_answers(it.aws.ram, "associate_resource_share", edit)


def resolver_says_not_shared_too_soon(it):
    def edit(call, answer):
        answer["ResolverQueryLogConfig"]["ShareStatus"] = "NOT_SHARED"

    it.aws.resolver.lag = 60
    edit_answers(it.aws.resolver, "get_resolver_query_log_config", edit)


def switch(name):
    return lambda it: setattr(it.ours, name, True)


OTHER_WAYS = [
    ("completed-event-properties", "lifecycle", events_keep_the_written_properties),
    ("custom-id-lookup", "lifecycle", no_stack_is_found_by_physical_id),
    ("empty-update", "lifecycle", an_empty_update_deploys),
    ("empty-update", "lifecycle", an_empty_update_is_refused),
    ("tags-during-update", "lifecycle", switch("tags_come_late")),
    ("failed-create-id", "lifecycle", a_failed_create_gets_a_made_up_id),
    ("native-id-lookup", "move", no_stack_is_found_by_physical_id),
    ("native-id-lookup", "move", a_retained_service_is_still_found),
    ("rewritten-reference", "move", switch("updates_what_was_rewritten")),
    ("policy-change", "move", switch("restarts_on_a_policy_change")),
    ("import-beside-custom", "move", switch("refuses_a_second_holder")),
    ("accept-other-token", "accepter", an_invitation_can_be_accepted_twice),
    ("accept-same-token", "accepter", a_client_token_is_not_remembered),
    ("resolver-grants", "association", sharing_takes_another_action),
    ("leave-authorization", "accepter", leaving_is_authorized_against_the_receivers_account),
    ("left-share-unlisted", "accepter", a_share_that_was_left_stays_listed),
    ("associated-twice", "association", associating_twice_makes_a_new_row),
    ("resolver-delete", "association", resolver_says_not_shared_too_soon),
]


@pytest.mark.parametrize(("assumption", "scenario", "behave_otherwise"), OTHER_WAYS)
def test_a_probe_refutes_its_own_assumption_and_no_other(
    selftest, assumption, scenario, behave_otherwise
):
    selftest.only(scenario)
    behave_otherwise(selftest)
    said = selftest("--yes", "--full", "--sender-profile", "sender")
    assert said.verdicts("refuted") == {assumption}, said.out


def test_a_scaling_target_whose_replacement_fails_the_move_refutes(selftest):
    selftest.only("move")
    selftest.ours.updates_what_was_rewritten = True
    selftest.ours.providers.refusals["ScalableTarget", "Update"] = "It already exists."
    assert selftest("--yes", "--full").verdicts("refuted") == {"rewritten-reference"}


def test_a_move_that_fails_before_the_scaling_target_decides_nothing(selftest, aws):
    selftest.only("move")
    aws.deny("ecs:TagResource")
    assert "rewritten-reference" in selftest("--yes", "--full").verdicts("not exercised")


def test_an_import_that_is_denied_decides_nothing(selftest):
    said = "User: me is not authorized to perform: ecs:DescribeServices"
    selftest.only("move")
    selftest.ours.describe_change_set = lambda _: {"Status": "FAILED", "StatusReason": said}
    assert "import-beside-custom" in selftest("--yes", "--full").verdicts("not exercised")


def test_an_import_whose_change_set_is_never_ready_decides_nothing(selftest):
    selftest.only("move")
    selftest.ours.describe_change_set = lambda _: {"Status": "CREATE_PENDING"}
    said = selftest("--yes", "--full")
    assert "import-beside-custom" in said.verdicts("not exercised")
    assert "CREATE_PENDING" in said.report


def test_every_probe_is_shown_to_refute():
    assert {row[0] for row in OTHER_WAYS} == {a.name for a in ASSUMPTIONS.values() if a.tried_in}


def test_a_probe_that_is_denied_decides_nothing(selftest, aws):
    aws.fail("ecs:UpdateService", Refused("AccessDeniedException", "Not you.", 403), times=1)
    said = selftest("--yes")
    assert "empty-update" in said.verdicts("not exercised")
    assert said.code == 0


def test_a_delete_that_never_tried_to_leave_confirms_nothing_about_leaving(selftest, aws):
    selftest.only("accepter")
    aws.deny("cloudformation:DescribeStackResources")
    said = selftest("--yes", "--sender-profile", "sender")
    assert {"leave-authorization", "left-share-unlisted"} <= said.verdicts("not exercised")
    assert said.checks["Leave the share"] == "failed"
