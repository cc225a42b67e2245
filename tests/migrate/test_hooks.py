import json

import pytest

from cfn_settle_tools.template.versions import Before, Version
from tests.migrate.conftest import WEB
from tests.migrate.test_steps import values

HOOK = "      DeploymentConfiguration:\n        LifecycleHooks:\n          - HookDetails:"


def details(text, name):
    stack = Before(Version(values(text), refs={"Bucket": "logs", "Role.Arn": "arn:role"}))
    return stack.properties(name)["DeploymentConfiguration"]["LifecycleHooks"][0]["HookDetails"]


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        (" {Dry: false, Tries: 3, Id: '007'}", {"Dry": False, "Tries": 3, "Id": "007"}),
        (" {Port: '80'}", {"Port": "80"}),
        (
            '\n              Say: it\'s "${x}"\n              At: [1.5]',
            {"Say": 'it\'s "${x}"', "At": [1.5]},
        ),
        (" {To: [!Ref Bucket, !GetAtt Role.Arn], N: 1}", {"To": ["logs", "arn:role"], "N": 1}),
    ],
)
def test_details_keep_their_types_as_json_text(migrate, written, sent):
    original = f"{WEB}{HOOK}{written}\n"
    adopted = migrate("adopt", original)
    assert json.loads(details(adopted, "WebSettled")) == sent
    assert adopted.endswith(f"{HOOK}{written}\n")
    assert json.loads(details(migrate("finish", adopted), "WebSettled")) == sent


@pytest.mark.parametrize("written", [" {To: !Ref Bucket, Mode: dry}", """ '{"N": 1}'"""])
def test_details_that_lose_nothing_stay_as_written(migrate, written):
    assert migrate("adopt", f"{WEB}{HOOK}{written}\n").count(written) == 2


def test_each_branch_is_converted(migrate):
    adopted = migrate("adopt", f"{WEB}{HOOK} !If [Live, {{N: 1}}, {{N: 2}}]\n")
    assert """!If [Live, '{"N": 1}', '{"N": 2}']""" in adopted


@pytest.mark.parametrize("written", [" *shared", " {N: 1, M: !If [Live, a, b]}"])
def test_details_that_cannot_be_converted_are_refused(refusal, written):
    text = f"Metadata: &shared {{N: 1}}\n{WEB}{HOOK}{written}\n"
    assert "Write it as JSON text" in refusal("adopt", text)


def test_finish_sees_details_that_were_edited_apart(migrate, refusal):
    adopted = migrate("adopt", f"{WEB}{HOOK} {{N: 1}}\n")
    assert "in DeploymentConfiguration" in refusal("finish", adopted.replace("N: 1", "N: 2"))


def test_finish_refuses_details_that_version_0_2_left_as_an_object(migrate, refusal):
    released = migrate("adopt", f"{WEB}{HOOK} {{N: x}}\n").replace("N: x", "N: 1")
    assert "Run `cfn-settle migrate adopt` and deploy" in refusal("finish", released)
    finished = migrate("finish", migrate("adopt", released))
    assert json.loads(details(finished, "WebSettled")) == {"N": 1}
