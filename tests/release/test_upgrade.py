"""What a release began, today's handlers finish."""

import pytest

from cfn_settle.core.clock import minutes
from tests.release import instance_tag
from tests.simulation import Cloud
from tests.simulation.stack import Declared
from tests.support import App, changes, once


@pytest.fixture
def upgrade(cloud, release):
    """The release serves until this is called."""
    handlers = cloud.functions.handlers
    current = dict(handlers)
    handlers.update(release().handlers)
    return lambda: handlers.update(current)


def test_a_resource_is_updated_replaced_and_deleted(app, subject, upgrade):
    created = app.given(subject.declare(0, 0))
    upgrade()
    assert app.given(subject.declare(0, 1)).physical_id == created.physical_id
    assert subject.world() == subject.expected(0, 1)
    app.given(subject.declare(1, 1))
    assert subject.world() == subject.expected(1, 1)
    app.delete()
    assert subject.world() == []


@pytest.mark.parametrize("then", ["deleted", "retried"])
def test_a_failed_create_is_finished(cloud, app, subject, upgrade, then):
    once(cloud.after_call, subject.creating_call, subject.blind)
    assert not app.deploy(subject.declare(), rollback=False).succeeded
    cloud.aws.heal()
    cloud.sleep(minutes(1))
    upgrade()
    if then == "retried":
        app.given(subject.declare())
        assert subject.world() == subject.expected(0, 0)
    assert app.delete().succeeded
    assert subject.stays_after_rollback or subject.world() == []


@pytest.mark.parametrize("released_code", ["0.1.0"], indirect=True)
def test_a_resource_that_kept_its_failed_creates_id_gets_the_real_one(cloud, app, subject, upgrade):
    app.stack.retries_by_update = True
    once(cloud.after_call, subject.creating_call, subject.blind)
    app.deploy(subject.declare(), rollback=False)
    cloud.aws.heal()
    assert app.given(subject.declare()).physical_id.startswith("failed-create|")
    upgrade()
    assert not app.given(subject.declare(0, 1)).physical_id.startswith("failed-create|")
    assert subject.world() == subject.expected(0, 1)


@pytest.mark.parametrize("step", ["create", "replace", "delete"])
def test_a_hand_off_is_finished(cloud, aws, app, subject, upgrade, step):
    if step != "create":
        app.given(subject.declare(int(step == "replace")))
    cloud.functions.timeout, mark = 30, len(aws.calls)
    aws.ecs.timing.rollout = aws.ecs.timing.drain = aws.ram.settle_time = 50
    aws.ec2.associate_time = aws.ec2.disassociate_time = 50
    once(cloud.after_call, "Invoke", upgrade)
    answer = app.delete() if step == "delete" else app.deploy(subject.declare(0))
    assert answer.succeeded
    assert "Invoke" in [call.operation for call in aws.calls[mark:]]
    assert changes(aws, mark).count(subject.creating_call) == (step != "delete")
    assert subject.world() == ([] if step == "delete" else subject.expected(0, 0))


@pytest.mark.parametrize("released_code", ["0.2.0"], indirect=True)
@pytest.mark.parametrize("core", ["released", "current"])
def test_a_users_own_type_runs_unchanged(release, core):
    def tag(instance_id, colour):
        return Declared("Custom::InstanceTag", {"InstanceId": instance_id, "Colour": colour})

    with Cloud().running() as cloud:
        handler = release().own_type if core == "released" else instance_tag.handler
        cloud.functions.handlers["InstanceTagFunction"] = handler
        first, second = cloud.aws.ec2.add_instance(after=8), cloud.aws.ec2.add_instance()
        app = App(cloud.stack())

        assert app.given(tag(first.id, "red")).data == {"Colour": "red"}
        assert app.given(tag(first.id, "blue")).physical_id == first.id
        failed = app.deploy(tag(second.id, "plaid"))
        assert failed.reason.startswith("Plaid is no colour. undo=True settled=False")
        assert (first.tags, second.tags) == ({"colour": "blue"}, {})
        missing = app.deploy(tag("i-0123456789abcdef0", "red"))
        assert missing.reason.startswith('Check {"InstanceId": ...} and {braces}.')
        assert app.delete().reason == "undo=False settled=True"
        assert first.tags == {}
        assert cloud.violations == []
