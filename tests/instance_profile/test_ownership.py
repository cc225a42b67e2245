"""Created is removed, adopted is released, foreign is untouched."""

from itertools import cycle

import pytest

from tests.support import App, changes, once, profile


@pytest.fixture
def taken(aws):
    instance = aws.ec2.add_instance(profile="legacy")
    instance.tags["Name"] = "web"
    return instance


def as_found(instance):
    return (instance.profile, instance.tags) == ("legacy", {"Name": "web"})


def test_another_profile_is_an_error_that_names_it(aws, app, taken):
    answer = app.deploy(profile(taken))
    assert f"{taken.id} already has the profile legacy. Set ReplaceExisting" in answer.reason
    assert changes(aws) == []


def test_a_displaced_profile_is_put_back_after_any_number_of_changes(app, taken):
    app.given(profile(taken, ReplaceExisting=True))
    assert taken.profile == "app"
    app.given(profile(taken, "next"))
    assert app.delete().succeeded
    assert as_found(taken)
    assert taken.association["State"] == "associated"


def test_a_displaced_profile_that_is_gone_is_reported(aws, app, taken):
    app.given(profile(taken, ReplaceExisting=True))
    aws.iam.profiles.remove("legacy")
    answer = app.delete()
    assert (answer.succeeded, taken.profile) == (True, None)
    assert "legacy no longer exists" in answer.reason


def test_the_same_profile_is_adopted_and_released(aws, app, taken):
    app.given(profile(taken, "legacy"))
    assert "stays attached" in app.delete().reason
    assert as_found(taken)
    assert changes(aws) == ["CreateTags", "DeleteTags"]


def test_an_adopted_profile_that_is_changed_comes_back_on_delete(app, taken):
    app.given(profile(taken, "legacy"))
    app.given(profile(taken, "next"))
    assert taken.profile == "next"
    app.delete()
    assert as_found(taken)


def test_a_profile_that_someone_swapped_in_later_survives_delete(aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    aws.ec2.swap(instance, "legacy")
    assert "Someone has since attached legacy" in app.delete().reason
    assert (instance.profile, instance.tags) == ("legacy", {})


def test_our_earlier_profile_is_foreign_when_someone_swaps_it_back_in(aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    app.given(profile(instance, "next"))
    aws.ec2.swap(instance, "app")
    app.delete()
    assert instance.profile == "app"


def test_an_update_displaces_a_swapped_in_profile_only_when_told_to(aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    aws.ec2.swap(instance, "legacy")
    assert (
        "already has the profile legacy"
        in app.deploy(profile(instance, "next"), rollback=False).reason
    )
    assert instance.profile == "legacy"
    app.given(profile(instance, "next", ReplaceExisting=True))
    assert instance.profile == "next"
    app.delete()
    assert instance.profile == "legacy"


def test_another_stacks_profile_is_shared_but_never_displaced(cloud, aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    tags = dict(instance.tags)
    rival = App(cloud.stack("rival"))
    assert (
        "It of stack app holds"
        in rival.deploy(profile(instance, "next", ReplaceExisting=True)).reason
    )
    rival.given(profile(instance))
    rival.delete()
    assert (instance.profile, instance.tags) == ("app", tags)


def test_an_owner_that_no_longer_exists_owns_nothing(cloud, aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance, retain=True))
    app.stack.delete()
    heir = App(cloud.stack("heir"))
    heir.given(profile(instance, "next", ReplaceExisting=True))
    heir.delete()
    assert (instance.profile, instance.tags) == ("app", {})


def test_after_a_rename_the_new_logical_id_can_change_the_profile_and_takes_its_tags_along(
    aws, stack
):
    instance = aws.ec2.add_instance()
    stack.deploy({"Old": profile(instance)})
    stack.deploy({"New": profile(instance)})
    assert instance.tags["cfn-settle:logical-id"] == "New"
    assert stack.deploy({"New": profile(instance, "next")}).answer.succeeded
    stack.delete()
    assert (instance.profile, instance.tags) == ("app", {})


def test_delete_is_not_fooled_by_a_stale_read(aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    aws.ec2.replica.next_lags.extend([3600, 3600, 0, 0, 0, 0, 3600, 3600])
    app.delete()
    assert (instance.profile, instance.tags) == (None, {})


@pytest.mark.parametrize("replace_existing", [True, False])
def test_a_profile_that_is_attached_while_ours_reaches_ec2(aws, app, replace_existing):
    instance = aws.ec2.add_instance()
    aws.iam.add_profile("fresh", ec2_lag=40)
    aws.ec2.attach_default_profile(instance, "legacy", after=20)
    answer = app.deploy(profile(instance, "fresh", ReplaceExisting=replace_existing))
    assert answer.succeeded == replace_existing
    if replace_existing:
        assert instance.profile == "fresh"
        app.delete()
    else:
        assert answer.reason.startswith(f"legacy turned up on {instance.id} instead of fresh.")
    assert (instance.profile, instance.tags) == ("legacy", {})


@pytest.mark.parametrize("names", [["legacy"], ["next", "legacy"]])
def test_a_profile_that_keeps_coming_back_is_not_fought_for_ever(cloud, aws, app, taken, names):
    def swap_back(call):
        if call.operation == "ReplaceIamInstanceProfileAssociation":
            aws.ec2.swap(taken, next(intruders))

    intruders = cycle(names)
    cloud.after_call.append(swap_back)
    answer = app.deploy(profile(taken, ReplaceExisting=True), rollback=False)
    assert "keeps changing the instance's profile" in answer.reason
    assert answer.took < 200


def test_a_stale_read_of_another_stacks_tags_is_no_reason_to_refuse(cloud, aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    aws.ec2.swap(instance, None)
    cloud.sleep(20)
    instance.tags.clear()
    aws.ec2.swap(instance, None)
    aws.ec2.replica.next_lags.extend([0, 0, 9, 0])
    App(cloud.stack("next")).given(profile(instance, "next"))
    assert instance.profile == "next"


def test_stale_tags_do_not_make_a_changed_profile_look_adopted(cloud, aws, app, taken):
    app.given(profile(taken, "legacy"))
    adopted_at = cloud.timeline.time()
    app.given(profile(taken, "next"))
    since_adoption = cloud.timeline.time() - adopted_at
    aws.ec2.replica.next_lags.extend([since_adoption + 2] * 4)
    app.delete()
    assert as_found(taken)


def test_stale_tags_do_not_leave_the_profile_of_a_cancelled_update(cloud, aws, app):
    """The Delete may carry the last properties that succeeded, as the stale tags do."""
    instance = aws.ec2.add_instance()
    app.given(profile(instance))
    cloud.sleep(60)

    def cancel():
        aws.ec2.replica.lag = 9
        app.stack.cancel()

    once(cloud.after_call, "ReplaceIamInstanceProfileAssociation", cancel)
    last_applied = app.stack.resources["It"]
    app.stack.deploy({"It": profile(instance, "next")}, rollback=False)
    app.stack.resources["It"] = last_applied
    app.delete()
    cloud.sleep(120)
    assert (instance.profile, instance.tags) == (None, {})
