"""CloudFormation hands a custom resource the reference to a secret, and not the secret."""

import json

import pytest

from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.check.rules import Properties
from cfn_settle_tools.template.pack import schema_of
from tests.check.test_against import APP, app
from tests.check.test_rules import service

SECRET = "{{resolve:secretsmanager:logs:SecretString:token}}"


@pytest.mark.parametrize("type_name", TYPES)
def test_every_property_of_every_type_refuses_one(find, type_name):
    properties = dict.fromkeys(schema_of(TYPES[type_name]).members, SECRET)
    template = {"Resources": {"It": {"Type": type_name, "Properties": properties}}}
    found = find(Properties, json.dumps(template))
    assert sorted(path.split("/")[-1] for path, _ in found) == sorted(properties)
    assert all("does not resolve" in message for _, message in found)


@pytest.mark.parametrize(
    ("value", "refused"),
    [
        ("'{{resolve:ssm-secure:token}}'", True),
        ("!Sub '{{resolve:secretsmanager:${Stage}}}'", True),
        ("!Join ['', ['{{resolve:secrets', 'manager:', !Ref Stage, '}}']]", True),
        (f"!If [Live, '{SECRET}', plain]", True),
        (f"'{{{{resolve:ssm:user}}}}:{SECRET}'", True),
        ("'{{resolve:ssm:token}}'", False),
    ],
)
def test_one_is_found_however_it_is_built(find, value, refused):
    found = find(Properties, service(f"Tags: [{{Key: token, Value: {value}}}]"))
    assert ["does not resolve" in message for _, message in found] == [True] * refused


@pytest.mark.parametrize("old", [APP, APP[: APP.index("  Web:")]], ids=["update", "create"])
def test_against_refuses_one(verdicts, old):
    assert verdicts(old, app(f"Tags: [{{Key: a, Value: '{SECRET}'}}]")) == {
        "Web": ("refused", "Tags")
    }


def test_against_refuses_one_that_replaces_plain_text(verdicts):
    changed = verdicts(app(cluster="main"), app(cluster=f"'{SECRET}'"))
    assert changed == {"Web": ("refused", "Cluster")}
