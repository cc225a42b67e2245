"""Two stacks attach one profile to one instance."""

import pytest

from tests.support import App, profile


@pytest.fixture
def instance(aws):
    return aws.ec2.add_instance()


@pytest.fixture
def second(cloud, app, instance):
    second = App(cloud.stack("billing"))
    app.given(profile(instance))
    second.given(profile(instance))
    return second


def test_the_stack_that_attached_it_does_not_detach_it_under_the_other(app, second, instance):
    assert "stack billing still uses it" in app.delete().reason
    assert instance.profile == "app"
    assert "which stays" in second.delete().reason
    assert instance.profile == "app"
    assert instance.tags == {}


def test_it_detaches_once_the_other_has_gone(app, second, instance):
    second.delete()
    assert instance.profile == "app"
    app.delete()
    assert instance.profile is None
    assert instance.tags == {}


def test_the_stack_that_remains_can_change_it(app, second, instance):
    app.delete()
    second.given(profile(instance, "next"))
    assert instance.profile == "next"
    second.delete()
    assert instance.profile == "app"
    assert instance.tags == {}


def test_a_rename_in_the_other_stack_leaves_no_tag_behind(app, second, instance):
    second.stack.deploy({"Renamed": profile(instance)})
    second.delete()
    app.delete()
    assert instance.profile is None
    assert instance.tags == {}


def test_a_rollback_puts_back_the_profile_that_the_other_stack_uses(cloud, app, second, instance):
    app.delete()
    third = App(cloud.stack("third"))
    third.deploy(profile(instance, "next", ReplaceExisting=True), then_fail=True)
    assert third.status == "ROLLBACK_COMPLETE"
    assert instance.profile == "app"


def test_a_profile_that_the_other_stack_does_not_use_is_not_kept_for_it(cloud, aws, app):
    instance, second = aws.ec2.add_instance(profile="app"), App(cloud.stack("billing"))
    app.given(profile(instance))
    second.given(profile(instance))
    app.given(profile(instance, "next"))
    app.delete()
    assert instance.profile == "app"


def test_a_displaced_profile_that_is_not_put_back_is_named(cloud, aws, app):
    instance, second = aws.ec2.add_instance(profile="legacy"), App(cloud.stack("billing"))
    app.given(profile(instance, ReplaceExisting=True))
    second.given(profile(instance))
    assert "legacy was not put back" in app.delete().reason


def test_a_rename_in_the_stack_that_remains_leaves_no_tag_behind(app, second, instance):
    app.delete()
    second.given(profile(instance, RetryTimeout=60))
    second.stack.deploy({"Renamed": profile(instance)})
    second.delete()
    assert instance.tags == {}
