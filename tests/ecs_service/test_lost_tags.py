"""A service that no longer carries our tags: the same one, or a later one of the same name."""

import pytest

from tests.ecs_service.support import out_of_band, runs
from tests.simulation.functions import Crash
from tests.support import changes, once, service

WEB = {"ServiceName": "web"}


def strip(aws, found):
    out_of_band(aws, found, "UntagResource", tagKeys=[key for key in found.tags if ":" in key])


def namesake(cloud, aws, answer):
    out_of_band(aws, answer, "DeleteService", force=True)
    cloud.sleep(600)
    aws.account.catch_up()
    return aws.ecs.add_service(
        cluster="main", serviceName="web", taskDefinition="web:3", desiredCount=1
    )


@pytest.mark.parametrize("more", [{}, {"AdoptExisting": True}])
def test_an_update_is_refused_and_its_rollback_succeeds(aws, app, more):
    if more:
        aws.ecs.add_service(
            cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1
        )
    found = aws.ecs.find(app.given(service(**WEB, **more)).physical_id)
    strip(aws, found)
    mark = len(aws.calls)
    assert not app.deploy(service(TaskDefinition="web:2", **WEB, **more)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert "leaves it as it is" in app.last.exchanges[1].outcome.reason
    assert changes(aws, mark) == []
    assert runs(found) == "web:1"


@pytest.mark.parametrize("history", ["created", "adopted", "created-again", "masked"])
def test_delete_deletes_it_if_the_stacks_events_show_it_ours(cloud, aws, app, history):
    app.stack.no_echo = history == "masked"
    if history == "adopted":
        aws.ecs.add_service(
            cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1
        )
        app.given(service(AdoptExisting=True, **WEB))
    answer = app.given(service(**WEB))
    if history == "created-again":
        out_of_band(aws, answer, "DeleteService", force=True)
        app.given(service(TaskDefinition="web:2", **WEB))
    cloud.sleep(86400)
    strip(aws, aws.ecs.find(answer.physical_id))
    deleted = app.delete()
    assert deleted.succeeded
    assert "had lost our tags" in deleted.reason
    assert aws.ecs.active() == []


def test_delete_leaves_a_later_namesake_even_after_a_rollback_succeeded_beside_it(cloud, aws, app):
    theirs = namesake(cloud, aws, app.given(service(**WEB)))
    app.deploy(service(TaskDefinition="web:2", **WEB))
    answer = app.delete()
    assert answer.succeeded
    assert "someone else created the service" in answer.reason
    assert runs(theirs) == "web:3"


def test_delete_leaves_a_service_that_was_only_adopted(aws, app):
    found = aws.ecs.add_service(
        cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1
    )
    app.given(service(AdoptExisting=True, **WEB))
    strip(aws, found)
    assert app.delete().succeeded
    assert runs(found) == "web:1"


@pytest.mark.parametrize("untagged_by", ["someone", "a-delete-that-crashed"])
def test_a_failed_update_does_not_make_an_adopted_service_ours(cloud, aws, app, untagged_by):
    def crash(*_):
        raise Crash

    found = aws.ecs.add_service(
        cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1
    )
    app.given(service(AdoptExisting=True, **WEB))
    assert not app.deploy(service(ServiceName="other"), rollback=False).succeeded
    if untagged_by == "someone":
        strip(aws, found)
    else:
        once(cloud.after_call, "UntagResource", crash)
    assert "It keeps running." in app.delete().reason
    assert found.state["status"] == "ACTIVE"


def test_the_delete_of_a_failed_create_names_the_service_that_it_leaves(aws, app):
    app.deploy(service(TaskDefinition="broken:1", **WEB), rollback=False)
    found = aws.ecs.find(*aws.ecs.active())
    strip(aws, found)
    assert app.delete().reason == "web was not deleted: it does not carry this resource's tags."
    assert found.state["status"] == "ACTIVE"


def test_delete_fails_if_nothing_shows_whose_it_is(aws, app):
    found = aws.ecs.find(app.given(service()).physical_id)
    strip(aws, found)
    aws.deny("cloudformation:DescribeStackEvents")
    answer = app.delete()
    assert not answer.succeeded
    assert "Delete the service yourself, or retain this resource." in answer.reason
    assert runs(found) == "web:1"


def test_an_update_just_after_someone_deleted_the_service_creates_it_again(cloud, aws, app):
    first = app.given(service())
    aws.ecs.timing.drain, aws.ecs.replica.lag = 0, 8
    out_of_band(aws, first, "DeleteService", force=True)
    app.given(service(Tags=[{"Key": "team", "Value": "web"}]))
    assert aws.ecs.active() == [first.physical_id]
