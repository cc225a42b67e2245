"""The commands of the way back, run in a shell whose `aws` only records its arguments."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.migrate.conftest import WEB
from tests.migrate.test_steps import FINISHED, TWO

ARN = "arn:aws:ecs:eu-west-1:111122223333:service/main"
AWS = f"""date() {{ echo $$; }}
aws() {{
  (printf '%s\\t' "$@"; echo) >>calls
  case $2 in
    describe-stack-resource) echo "{ARN}/$6" ;;
    presign) echo "https://bucket.example/${{3#s3://*/}}?X-Amz-Signature=1" ;;
  esac
  [ "$3" != "$FAILING" ]
}}
"""


@pytest.fixture
def calls(command):
    def calls(text, name="app.yaml", encoding="utf-8", failing="nothing"):
        Path(name).write_text(text, encoding)
        said = command("native", "--stage", "import", "--write", name).said
        script = said[said.index("# Set STACK") : said.index("\nNext:")]
        settings = f"STACK=shop BUCKET=artifacts FAILING={failing}\n"
        subprocess.run(["sh", "-c", AWS + settings + script])
        return [line.split("\t")[1:-1] for line in Path("calls").read_text().splitlines()]

    return calls


def options(calls):
    [call] = (call for call in calls if call[0] == "create-change-set")
    found = {}
    for word in call[1:]:
        if word.startswith("--"):
            values = found[word] = []
        else:
            values.append(word)
    return found


def test_the_change_set_is_waited_for_and_then_the_import(calls):
    assert [call[1] if call[0] == "wait" else call[0] for call in calls(FINISHED)] == [
        "describe-stack-resource",
        "create-change-set",
        "change-set-create-complete",
        "execute-change-set",
        "stack-import-complete",
    ]


def test_a_change_set_that_fails_is_not_executed(calls):
    assert calls(FINISHED, failing="change-set-create-complete")[-1][0] == "wait"


def test_a_second_try_does_not_need_the_name_of_the_change_set_that_failed(calls):
    calls(FINISHED, failing="change-set-create-complete")
    made = [call for call in calls(FINISHED) if "--change-set-name" in call]
    names = [call[call.index("--change-set-name") + 1] for call in made]
    assert names == [names[0]] * 2 + [names[-1]] * 3
    assert names[0] != names[-1]


def test_each_service_is_identified_by_its_own_arn(calls, migrate):
    given = options(calls(migrate("finish", migrate("adopt", TWO))))
    assert json.loads(given["--resources-to-import"][0]) == [
        {
            "ResourceType": "AWS::ECS::Service",
            "LogicalResourceId": name,
            "ResourceIdentifier": {"ServiceArn": f"{ARN}/{name}Settled", "Cluster": "main"},
        }
        for name in ("Web", "Api")
    ]


def test_parameters_keep_their_values(calls):
    given = options(calls(FINISHED.replace("Conditions:", "  Size: {Type: Number}\nConditions:")))
    assert given["--parameters"] == [
        "ParameterKey=Stage,UsePreviousValue=true",
        "ParameterKey=Size,UsePreviousValue=true",
    ]


@pytest.mark.parametrize(
    ("more", "wanted"),
    [
        ("", []),
        ("  Role: {Type: AWS::IAM::Role}\n", ["IAM", "NAMED_IAM"]),
        ("  Net: {Type: AWS::CloudFormation::Stack}\n", ["IAM", "NAMED_IAM", "AUTO_EXPAND"]),
        ("Transform: AWS::Serverless-2016-10-31\n", ["IAM", "NAMED_IAM", "AUTO_EXPAND"]),
    ],
)
def test_capabilities_follow_the_template(calls, more, wanted):
    given = options(calls(FINISHED + more)).get("--capabilities", [])
    assert given == [f"CAPABILITY_{name}" for name in wanted]


def test_a_template_over_the_limit_of_a_body_goes_through_s3(calls):
    made = calls(f"{FINISHED}Description: {'a' * 51_200}\n")
    assert ["cp", "app.yaml", "s3://artifacts/cfn-settle-import/shop"] in made
    assert options(made)["--template-url"] == ["https://bucket.example/cfn-settle-import/shop"]


def test_local_code_is_packaged_first(calls):
    made = calls(FINISHED + "  Job: {Type: AWS::Serverless::Function, Properties: {CodeUri: src/}}")
    assert [call[0] for call in made[1:3]] == ["package", "cp"]
    assert made[2][1] == "app.yaml.packaged"


def test_a_files_name_stays_text(calls):
    name = "it's $(touch x).yaml"
    assert options(calls(FINISHED, name))["--template-body"] == [f"file://{name}"]
    assert not Path("x").exists()


def test_utf_16_is_converted_for_the_aws_cli(calls):
    [body] = options(calls(FINISHED, encoding="utf-16"))["--template-body"]
    assert Path(body.removeprefix("file://")).read_text().startswith("Parameters:")


def test_a_template_without_our_services_has_no_commands(attempt):
    assert "aws " not in attempt("native", WEB, "--stage", "import").said
