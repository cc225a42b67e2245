"""CloudFormation hands a custom resource a secret's dynamic reference as its own text."""

from dataclasses import replace

import pytest

from cfn_settle.ecs_service import EcsService
from tests.support import changes, service

SECRET = "{{resolve:secretsmanager:prod/db:SecretString:password}}"
TAGS = [{"Key": "token", "Value": f"Bearer {SECRET}"}]


@pytest.mark.parametrize("reference", [SECRET, "{{resolve:ssm-secure:/prod/db:1}}"])
def test_every_type_refuses_one_before_any_change(aws, app, subject, reference):
    answer = app.deploy(subject.declare(RetryTimeout=reference))
    assert answer.reason.startswith("RetryTimeout holds a s")
    assert "must be" not in answer.reason
    assert changes(aws) == []
    assert app.status == "ROLLBACK_COMPLETE"


def test_one_is_found_inside_any_text_and_named_by_its_path():
    valid, [problem] = EcsService.schema().inspect(service(Tags=TAGS).properties)
    assert str(problem).startswith("Tags[0].Value holds a secretsmanager dynamic reference")
    assert valid["Tags"] == TAGS


def test_one_that_is_deployed_blocks_neither_a_rollback_nor_the_delete(aws, app):
    app.given(service())
    app.stack.resources["It"] = replace(app.stack.resources["It"], declared=service(Tags=TAGS))
    assert not app.deploy(service(TaskDefinition="web:2", Tags=TAGS)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert app.delete().succeeded
    assert aws.ecs.active() == []
