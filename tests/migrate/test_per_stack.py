"""One template for every stage, and the templates of a move that were not written today."""

from itertools import product

import pytest

from cfn_settle_tools.template.versions import Before, Version
from tests.migrate.conftest import WEB, block
from tests.migrate.test_steps import ADOPTED, FINISHED, LAYOUTS, NATIVE, TWO, values

PER_STACK = block("""
    AWSTemplateFormatVersion: "2010-09-09"

    Parameters:
      CfnSettleMove:
        Type: String
        AllowedValues: [adopt, finish]
        Default: adopt
        Description: "Deploy each stack with adopt, and then with finish."

    Conditions:
      CfnSettleAdopting: !Equals [!Ref CfnSettleMove, adopt]

    # The shop.
    Resources:
      WebSettled:
        Type: Custom::EcsService
        Properties:
          ServiceToken: !ImportValue cfn-settle-EcsService
          AdoptFrom: !If [CfnSettleAdopting, !Ref Web, !Ref AWS::NoValue]
          MovedFrom: Web
          TaskDefinition: !ImportValue web
      Web:
        Type: AWS::ECS::Service
        Condition: CfnSettleAdopting
        DeletionPolicy: RetainExceptOnCreate
        UpdateReplacePolicy: Delete
        Properties:
          TaskDefinition: !ImportValue web
    """)
PLAIN = 'AWSTemplateFormatVersion: "2010-09-09"\n\n# The shop.\n'
PLAIN += WEB.replace("web:1", "!ImportValue web")
BY_HAND = (
    PER_STACK.replace("CfnSettleMove", "Stage")
    .replace("CfnSettleAdopting", "Adopting")
    .replace("      MovedFrom: Web\n", "")
)
# What version 0.2 wrote.
WITHOUT_MOVED_FROM = ADOPTED.replace("      MovedFrom: Web\n", "").replace("ExceptOnCreate", "")


def test_adopt_adds_the_parameter_and_the_condition_once(migrate):
    assert migrate("adopt", PLAIN, "--per-stack") == PER_STACK
    assert migrate("adopt", PER_STACK, "--per-stack") == PER_STACK
    assert migrate("adopt", PER_STACK) == PER_STACK


def test_a_move_that_has_begun_can_go_on_per_stack(migrate):
    assert migrate("adopt", migrate("adopt", PLAIN), "--per-stack") == PER_STACK


@pytest.mark.parametrize(
    ("layout", "text"),
    [*product(LAYOUTS, [WEB]), *product(["json", "block yaml"], [NATIVE, TWO])],
    ids=range(len(LAYOUTS) + 4),
)
def test_finish_and_native_leave_no_trace_of_the_parameter(migrate, layout, text):
    original = LAYOUTS[layout](values(text))
    per_stack = migrate("adopt", original, "--per-stack")
    assert migrate("finish", per_stack) == migrate("finish", migrate("adopt", original))
    assert migrate("native", per_stack) == original


@pytest.mark.parametrize(
    ("stage", "move", "native", "custom"),
    [
        ("live", "adopt", True, True),
        ("live", "finish", False, True),
        ("trial", "adopt", False, False),
    ],
)
def test_a_services_own_condition_still_holds(migrate, stage, move, native, custom):
    template = values(migrate("adopt", NATIVE, "--per-stack"))
    stack = Before(Version(template, {"Stage": stage, "CfnSettleMove": move}))
    assert stack.exists("Web") is native
    assert stack.exists("WebSettled") is custom
    assert ("AdoptFrom" in stack.properties("WebSettled")) is native


def test_a_template_that_was_conditioned_by_hand_is_taken(attempt, migrate):
    run = attempt("finish", BY_HAND)
    assert values(run.text) == values(migrate("finish", PER_STACK))
    assert "The parameter Stage is removed" in run.said
    assert migrate("native", BY_HAND) == PLAIN


@pytest.mark.parametrize(
    ("use", "kept"),
    [
        ("{Value: !Sub '${Stage}'}", {"Parameters"}),
        ("{Value: !If [Adopting, a, b]}", {"Parameters", "Conditions"}),
        ("{Value: a, Condition: Adopting}", {"Parameters", "Conditions"}),
    ],
)
def test_a_parameter_or_condition_that_has_other_uses_stays(migrate, use, kept):
    finished = values(migrate("finish", f"{BY_HAND}Outputs:\n  A: {use}\n"))
    assert finished.keys() & {"Parameters", "Conditions"} == kept


@pytest.mark.parametrize("empty", ["Parameters:\n", "Parameters: {}\n"])
def test_an_empty_section_is_filled(migrate, empty):
    assert "CfnSettleMove" in values(migrate("adopt", empty + WEB, "--per-stack"))["Parameters"]


def test_the_parameters_name_is_not_taken_from_another_use(refusal):
    said = refusal("adopt", "Parameters: {CfnSettleMove: {Type: Number}}\n" + WEB, "--per-stack")
    assert "needs the name CfnSettleMove" in said


def test_the_import_waits_until_all_stacks_are_at_one_stage(refusal):
    assert "migrate finish" in refusal("native", PER_STACK, "--stage", "import")


def test_a_move_that_began_without_moved_from_gains_it(migrate):
    assert values(migrate("adopt", WITHOUT_MOVED_FROM)) == values(ADOPTED)
    assert values(migrate("finish", WITHOUT_MOVED_FROM)) == values(FINISHED)
    assert migrate("native", WITHOUT_MOVED_FROM) == NATIVE
