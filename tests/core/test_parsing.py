"""Any JSON as properties gives a value or an error with a path, and never blocks Delete."""

import math
import random

import pytest

from cfn_settle.core import properties, schema
from cfn_settle_tools.catalog import TYPES
from tests.simulation import Cloud
from tests.simulation.stack import Declared
from tests.support import TGW, changes, seed_account, service

SHARE = "arn:aws:ram:us-east-1:444455556666:resource-share/1"
WORDS = ["", " ", "1", "-1", "1e999", "True", "٣", "\ud800", "main", "web:1", "{}", SHARE, TGW]
SCALARS = [
    *WORDS,
    "\0",
    "a\nb",
    "é€😀",
    "{{",
    None,
    True,
    False,
    0,
    -7,
    2**70,
    0.5,
    1e308,
    math.nan,
]


def anything(dice, depth=2):
    roll, size = dice.random(), dice.randrange(3)
    if depth == 0 or roll < 0.5:
        return dice.choice(SCALARS)
    if roll < 0.75:
        return [anything(dice, depth - 1) for _ in range(size)]
    return {dice.choice(WORDS): anything(dice, depth - 1) for _ in range(size)}


def nearly(dice, kind):
    """Of the right shape for most of the way down, so that deep properties are reached."""
    if dice.random() < 0.1:
        return anything(dice)
    if isinstance(kind, schema.Struct):
        names = dice.choices(list(kind.members), k=dice.randrange(5))
        return {name: nearly(dice, kind.members[name].type) for name in names}
    if isinstance(kind, schema.ListOf):
        return [nearly(dice, kind.item) for _ in range(dice.randrange(3))]
    return dice.choice(kind.values if isinstance(kind, schema.Choice) else SCALARS)


def examples(type_name, count):
    dice = random.Random(type_name)
    whole = schema.Struct({**TYPES[type_name].schema().members, **properties.COMMON})
    return [nearly(dice, whole) for _ in range(count)]


@pytest.mark.parametrize("type_name", TYPES)
def test_any_json_is_parsed_or_its_path_is_named(type_name):
    kind = TYPES[type_name]
    known = {*kind.schema().members, *properties.COMMON}
    for raw in examples(type_name, 1000):
        valid, problems = kind.schema().inspect(raw)
        named = known | raw.keys() if isinstance(raw, dict) else set()
        assert valid.keys() <= known, raw
        assert {name for problem in problems for name in problem.path[:1]} <= named, raw
        assert all(str(problem).endswith((".", "?")) for problem in problems), raw
        assert not kind.plan(valid, valid).because, raw


@pytest.mark.parametrize("type_name", TYPES)
def test_no_properties_block_delete_or_raise_a_fault(type_name):
    required = {"Cluster": "main", "TaskDefinition": "web:1"} if "Ecs" in type_name else {}
    for given in examples(type_name, 40):
        raw = required | given | {"ServiceTimeout": 100} if isinstance(given, dict) else given
        with Cloud().running() as cloud:
            seed_account(cloud.aws)
            operation = cloud.stack().deploy({"It": Declared(type_name, raw)}, then_fail=True)
            assert "did not expect" not in operation.answer.reason, raw
            assert (operation.status, cloud.aws.ecs.active()) == ("ROLLBACK_COMPLETE", []), raw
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
