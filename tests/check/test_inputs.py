"""Parameter files, get-template output and cdk.out, in both forms of the command."""

import json
from pathlib import Path

import pytest

from cfn_settle_tools.template.parameters import BadParameters, from_arguments
from tests.check.test_against import app
from tests.check.test_command import write
from tests.check.test_rules import service

LISTED = [
    {"ParameterKey": "Stage", "ParameterValue": "1.10"},
    {"ParameterKey": "Subnets", "ParameterValue": "a,b"},
    {"ParameterKey": "Kept", "UsePreviousValue": True},
    {"ParameterKey": "Secret", "ParameterValue": "****"},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(LISTED),
        json.dumps(LISTED).encode("utf-16"),
        json.dumps({"Stacks": [{"StackName": "app", "Parameters": LISTED}]}),
        '["Stage=1.10", "Subnets=a,b"]',
        '{"Parameters": {"Stage": 1.10, "Subnets": ["a", "b"]}, "Tags": {"team": "web"}}',
        "template-file-path: app.yaml\nparameters:\n  Stage: 1.10\n  Subnets: a,b\n",
        "Stage: 1.10\nSubnets: [a, b]\n",
    ],
    ids=["cli", "powershell", "describe-stacks", "deploy", "codepipeline", "git sync", "map"],
)
def test_a_parameter_file_is_read(content):
    assert from_arguments([write(content, "values")]) == {"Stage": "1.10", "Subnets": "a,b"}
    assert from_arguments(["file://values", "Stage=a=b"])["Stage"] == "a=b"


@pytest.mark.parametrize("content", ["", "[1]", "{", "a: [", service()], ids=range(5))
def test_a_file_without_parameters_is_named(content):
    with pytest.raises(BadParameters, match=r"^values: "):
        from_arguments([write(content, "values")])


def test_check_holds_a_files_values_against_the_template(check):
    declared = "  Subnets: {Type: CommaDelimitedList}\n  Kept: {Type: String}\n"
    template = service("WaitFor: !Ref Stage").replace("Conditions:", f"{declared}Conditions:")
    found = check(template, "-i", "W2001", "--parameters", write(json.dumps(LISTED), "live.json"))
    assert [(rule, text[-12:]) for rule, _, text in found] == [("E9501", ' not "1.10".')]


def test_against_takes_a_file_for_each_side(verdicts):
    files = [write(f'["Stage={stage}"]', f"{stage}.json") for stage in ("trial", "live")]
    options = "--old-parameters", files[0], "--parameters", f"file://{files[1]}"
    template = app(cluster="!Ref Stage")
    assert verdicts(template, template, *options) == {"Web": ("replacement", "Cluster")}


def stack(cluster, **more):
    properties = {"ServiceToken": "x", "TaskDefinition": "web:1", "Cluster": cluster, **more}
    return {"Resources": {"Web": {"Type": "Custom::EcsService", "Properties": properties}}}


@pytest.mark.parametrize("body", [stack("a", WaitFro=1), service("Cluster: a", "WaitFro: 1")])
def test_get_template_output_is_a_template(check, verdicts, body):
    output = json.dumps({"TemplateBody": body, "StagesAvailable": ["Original"]}, indent=4)
    assert "E9501" in [rule for rule, *_ in check(output)]
    assert verdicts(output, output.replace("WaitFro", "DesiredCount"))["Web"][0] == "in place"


def synth(folder, stacks, nested=None, stage=None):
    """Writes a cdk.out, with a template that an earlier run left in it."""
    Path(folder).mkdir()
    files = {f"{name}.template.json": template for name, template in stacks.items()}
    artifacts = {
        name: {"type": "aws:cloudformation:stack", "properties": {"templateFile": file}}
        for name, file in zip(stacks, files, strict=True)
    }
    if nested:
        files["Jobs.nested.template.json"] = nested
        files["assets.json"] = {"files": {"a1": {"source": {"path": "Jobs.nested.template.json"}}}}
        artifacts["assets"] = {"type": "cdk:asset-manifest", "properties": {"file": "assets.json"}}
    if stage:
        synth(f"{folder}/prod", stage)
        artifacts["prod"] = {"type": "cdk:cloud-assembly", "properties": {"directoryName": "prod"}}
    files["Stale.template.json"] = stack("a", WaitFro=1)
    for name, content in {**files, "manifest.json": {"artifacts": artifacts}}.items():
        write(json.dumps(content), f"{folder}/{name}")
    return folder


def test_check_reads_each_stack_of_a_cdk_app(run):
    wrong = stack("a", WaitFro=1)
    folder = synth("cdk.out", {"Fine": stack("a"), "App": wrong}, wrong, {"Api": wrong})
    assert [line.split(":")[0] for line in run(folder, "-f", "parseable")[1].splitlines()] == [
        "cdk.out/App.template.json",
        "cdk.out/Jobs.nested.template.json",
        "cdk.out/prod/Api.template.json",
    ]


def test_each_stack_of_a_cdk_app_takes_the_parameters_that_it_declares(run):
    declaring = stack({"Ref": "Stage"}) | {"Parameters": {"Stage": {"Type": "String"}}}
    folder = synth("cdk.out", {"App": declaring, "Other": stack("a")})
    assert run(folder, "--parameters", "Stage=live") == (0, "")
    assert "no stack has a parameter Stge" in run(folder, "--parameters", "Stge=live")[1]


def test_against_pairs_the_stacks_of_two_cdk_apps(run):
    old = synth("old", {"App": stack("a"), "Gone": stack("a")}, nested=stack("a"))
    new = synth("new", {"New": stack("a"), "App": stack("b")})
    report = json.loads(run(new, "--against", old, "-f", "json")[1])
    assert [(row["Filename"], row["Effect"]) for row in report["Resources"]] == [
        ("new/New.template.json", "added"),
        ("new/App.template.json", "replacement"),
        ("old/Jobs.nested.template.json", "removed"),
    ]
    assert report["Notes"] == ["Gone.template.json is no longer in the app, and is left as it is."]


def test_one_template_is_compared_with_an_apps_only_stack(run):
    deployed = write(json.dumps({"TemplateBody": stack("a")}))
    code, output = run(synth("one", {"App": stack("b")}, stack("a")), "--against", deployed)
    assert code == 4
    assert "Nested stacks are compared only between two cdk.out folders" in output
    code, output = run(synth("two", {"A": stack("a"), "B": stack("a")}), "--against", deployed)
    assert code == 2
    assert output.endswith("one: A (two/A.template.json), B (two/B.template.json).\n")


@pytest.mark.parametrize("manifest", ["{", "[]"])
@pytest.mark.parametrize("options", [[], ["--against", "cdk.out"]])
def test_a_broken_manifest_says_what_to_do(run, manifest, options):
    write(manifest, f"{synth('cdk.out', {})}/manifest.json")
    code, output = run("cdk.out", *options)
    assert code
    assert "Run `cdk synth` again." in output
