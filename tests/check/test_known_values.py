"""The comparison when the deployed stack's real values are known, as they are to `plan`."""

import pytest

from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.loading import parse
from cfn_settle_tools.template.values import Deferred
from cfn_settle_tools.template.versions import Version
from tests.check.test_against import APP, app, edited

REFS = {"AWS::AccountId": "111122223333", "Cluster": "main", "Task": "web:7", "Image": "ami-1"}


def compare(old, new):
    deployed = Version(
        parse(old), {"Stage": "live"}, refs=REFS, exports={"cfn-settle-EcsService": "arn:fn"}
    )
    return Comparison(deployed, Version(parse(new)))


def test_a_value_is_kept_unless_its_resource_is_replaced():
    template = app("ServiceName: !Sub ${Stage}-${AWS::AccountId}")
    comparison = compare(*edited(template, "web:1", "web:2"))
    new = comparison.after.properties("Web")
    assert comparison.before.properties("Web")["TaskDefinition"] == "web:7"
    assert isinstance(new["TaskDefinition"], Deferred)
    assert new["Cluster"] == "main"
    assert new["ServiceName"] == "live-111122223333"
    assert new["ServiceToken"] == "arn:fn"


@pytest.mark.parametrize(
    ("old", "new", "effect"),
    [
        (APP, app(cluster="main"), "no change"),
        (APP, app(cluster="other"), "replacement"),
        (*edited(APP, "web:1", "web:2"), "in place"),
        (*edited(APP, "Name: main", "Name: next"), "replacement"),
        (*edited(app(cluster="!If [Live, a, b]"), "a, b]", "a, c]"), "no change"),
    ],
    ids=["same id", "other id", "image", "cluster", "other branch"],
)
def test_real_values_settle_a_verdict(old, new, effect):
    assert compare(old, new).verdicts()["Web"].effect == effect
