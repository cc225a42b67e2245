"""`--against` for every order in which a stack can get the templates that `migrate` writes."""

import json
from functools import cache
from itertools import product

import pytest

from cfn_settle_tools.migrate.batch import STEPS
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.migrate.steps import Options
from tests.migrate import test_steps

NATIVE = """\
Resources:
  Web:
    Type: AWS::ECS::Service
    Properties:
      TaskDefinition: web:1
"""
STAGES = {"native": "native", "adopt": "adopt", "finish": "finish"}
STAGES |= {"per-stack adopt": "adopt", "per-stack finish": "finish"}
# What happens to WebSettled, and to Web where it is listed.
EXPECTED = {
    ("native", "native"): [],
    ("native", "adopt"): ["added"],
    ("native", "finish"): ["refused"],
    ("adopt", "native"): ["released"],
    ("adopt", "adopt"): ["no change"],
    ("adopt", "finish"): ["no change", "retained"],
    ("finish", "native"): ["refused"],
    ("finish", "adopt"): ["refused"],
    ("finish", "finish"): ["no change"],
}


@cache
def migrated(step, text=NATIVE, **options):
    return STEPS[step](Template.parse(text), Options(**options)).document.text


def template(name, option):
    if name.startswith("per-stack"):
        return migrated("adopt", per_stack=True), [option, f"CfnSettleMove={STAGES[name]}"]
    adopted = migrated("adopt")
    return {"native": NATIVE, "adopt": adopted, "finish": migrated("finish", adopted)}[name], []


@pytest.mark.parametrize(("first", "second"), list(product(STAGES, repeat=2)))
def test_each_order(against, first, second):
    (old, had), (new, given) = template(first, "--old-parameters"), template(second, "--parameters")
    code, output = against(old, new, "-f", "json", *had, *given)
    rows, expected = json.loads(output)["Resources"], EXPECTED[STAGES[first], STAGES[second]]
    assert [row["Removal"] or row["Effect"] for row in rows] == expected
    assert code == (2 if "refused" in expected else 0)


@pytest.mark.parametrize("edit", [("", ""), ("      MovedFrom: Web\n", ""), ("WebSettled", "Shop")])
def test_a_return_to_the_native_template_is_stopped_with_the_way_back(against, edit):
    code, output = against(template("finish", "")[0].replace(*edit), NATIVE)
    assert code == 2
    assert "nothing will stop it" in output
    assert "migrate native --stage import" in output


def test_check_has_nothing_to_say_about_any_step(check):
    plain = test_steps.NATIVE
    hooks = "      DeploymentConfiguration: {LifecycleHooks: [{HookDetails: {N: 1}, %s}]}\n"
    hooked = NATIVE + hooks % "LifecycleStages: [PRE_SCALE_UP]"
    per_stack = migrated("adopt", plain, per_stack=True)
    for text in (test_steps.ADOPTED, test_steps.FINISHED, per_stack, migrated("adopt", hooked)):
        assert check(text) == []


def test_a_stack_whose_stage_is_not_given_may_have_finished(against):
    code, output = against(migrated("adopt", per_stack=True), NATIVE)
    assert code == 4
    assert "Refused or removed. Depends on parameter CfnSettleMove" in output


def test_the_way_back_passes_but_for_an_import_that_is_deployed_as_an_update(against):
    finished = template("finish", "")[0]
    importing = migrated("native", finished, stage="import")
    handing_over = migrated("native", importing, stage="handover")
    assert "only as an import" in against(finished, importing)[1]
    assert against(importing, handing_over)[0] == 0
    assert against(handing_over, migrated("native", handing_over))[0] == 0
