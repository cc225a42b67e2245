"""Templates at CloudFormation's limits. benchmarks/check_cost.py measures the time."""

import json

from cfn_settle_tools.check.rules import Deadlock
from cfn_settle_tools.template.evaluation import Evaluator
from tests.check.test_inputs import stack


def chain(first, length=499):
    links = {
        f"C{n}": {
            "Type": "AWS::ECS::Cluster",
            "Properties": {"ClusterName": {"Ref": f"C{n - 1}"} if n else first},
        }
        for n in range(length)
    }
    return json.dumps({"Resources": stack({"Ref": f"C{length - 1}"})["Resources"] | links})


def test_a_replacement_is_followed_along_a_chain_of_references(verdicts, find):
    assert verdicts(chain("a"), chain("b")) == {"Web": ("replacement", "Cluster")}
    assert find(Deadlock, chain("a")) == []


def test_a_chain_of_conditions_is_followed(verdicts):
    def template(first):
        conditions = {f"C{n + 1}": {"Fn::Not": [{"Condition": f"C{n}"}]} for n in range(400)}
        conditions["C0"] = {"Fn::Equals": [first, "a"]}
        return json.dumps(stack({"Fn::If": ["C400", "x", "y"]}) | {"Conditions": conditions})

    assert verdicts(template("a"), template("b")) == {"Web": ("replacement", "Cluster")}


def test_a_lookup_evaluates_only_the_entries_that_it_can_reach():
    seen = []

    class Watching(Evaluator):
        def value(self, node):
            seen.append(node)
            return super().value(node)

    mappings = {
        "Used": {"a": {"Key": "reached", "Other": "unreached"}},
        "Unused": {"a": "unreached"},
    }
    Watching({"Mappings": mappings}).value({"Fn::FindInMap": ["Used", {"Ref": "Stage"}, "Key"]})
    assert "reached" in seen
    assert "unreached" not in repr(seen)
