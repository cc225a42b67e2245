"""Any JSON as properties gives a value or an error with a path, and never blocks Delete."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cfn_settle.core import properties, schema
from cfn_settle_tools.catalog import TYPES
from tests.simulation import Cloud
from tests.simulation.stack import Declared
from tests.support import TGW, changes, seed_account, service

SHARE = "arn:aws:ram:us-east-1:444455556666:resource-share/1"
WORDS = ["", " ", "1", "-1", "1e999", "True", "٣", "\ud800", "main", "web:1", "{}", SHARE, TGW]

scalars = st.sampled_from(WORDS) | st.none() | st.booleans() | st.integers() | st.text(max_size=8)
anything = st.recursive(
    scalars | st.floats(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=5,
)


@st.composite
def nearly(draw, kind):
    """Of the right shape for most of the way down, so that deep properties are reached."""
    if draw(st.integers(0, 9)) == 9:
        return draw(anything)
    if isinstance(kind, schema.Struct):
        names = draw(st.lists(st.sampled_from(list(kind.members)), max_size=4))
        return {name: draw(nearly(kind.members[name].type)) for name in names}
    if isinstance(kind, schema.ListOf):
        return draw(st.lists(nearly(kind.item), max_size=2))
    return draw(st.sampled_from(kind.values) if isinstance(kind, schema.Choice) else scalars)


def properties_of(type_name):
    return nearly(schema.Struct({**TYPES[type_name].schema().members, **properties.COMMON}))


def fuzz(examples):
    return settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@pytest.mark.parametrize("type_name", TYPES)
@fuzz(200)
@given(data=st.data())
def test_any_json_is_parsed_or_its_path_is_named(type_name, data):
    kind = TYPES[type_name]
    raw = data.draw(properties_of(type_name))
    valid, problems = kind.schema().inspect(raw)
    known = {*kind.schema().members, *properties.COMMON}
    assert valid.keys() <= known
    for problem in problems:
        assert problem.path[0] in known | raw.keys() if isinstance(raw, dict) else not problem.path
        assert str(problem).endswith((".", "?"))
    assert not kind.plan(valid, valid).because


@pytest.mark.parametrize("type_name", TYPES)
@fuzz(40)
@given(data=st.data())
def test_no_properties_block_delete_or_raise_a_fault(type_name, data):
    raw = data.draw(properties_of(type_name))
    if isinstance(raw, dict):
        raw = {"Cluster": "main", "TaskDefinition": "web:1"} | raw if "Ecs" in type_name else raw
        raw["ServiceTimeout"] = 100
    with Cloud().running() as cloud:
        seed_account(cloud.aws)
        operation = cloud.stack().deploy({"It": Declared(type_name, raw)}, then_fail=True)
        assert "did not expect" not in operation.answer.reason
        assert (operation.status, cloud.aws.ecs.active()) == ("ROLLBACK_COMPLETE", [])
        assert cloud.violations == []


def nested(depth):
    return [nested(depth - 1)] if depth else "x"


@pytest.mark.parametrize(
    "value",
    [nested(200), "x" * 500_001, [{"Key": "k"}] * 20_000],
    ids=["deep", "long", "many"],
)
def test_a_property_past_the_limits_is_refused_and_does_not_block_delete(aws, app, value):
    answer = app.deploy(service(Tags=value))
    assert answer.reason.startswith("Tags is too large. A property may hold 500,000 characters")
    assert (changes(aws), app.status) == ([], "ROLLBACK_COMPLETE")


def test_many_mistakes_are_counted_and_the_first_are_named(app):
    answer = app.deploy(service(**{f"Unknown{number}": 1 for number in range(3000)}))
    assert answer.reason.startswith("Unknown0 is not a known property. Unknown1 is not")
    assert "There are 2995 more problems." in answer.reason
