"""The one limit on expanded size, and the files that people save."""

import json
from pathlib import Path

import pytest

from cfn_settle_tools import cli
from cfn_settle_tools.template import size
from cfn_settle_tools.template.files import MAX_SIZE, Unreadable
from cfn_settle_tools.template.loading import load, load_data

SERVICE = """\
Resources:
  Web:
    Type: Custom::EcsService
    Properties:
      ServiceToken: x
      TaskDefinition: %s
"""
LIMIT = "over the limit of 4 MB"


def nested(wrap, innermost="x"):
    for level in range(10):
        innermost = wrap(innermost, level)
    return innermost


def aliases(form):
    levels = (f"  a{n + 1}: &a{n + 1} {form % ', '.join([f'*a{n}'] * 10)}\n" for n in range(10))
    return "Metadata:\n  a0: &a0 {key: value}\n" + "".join(levels) + SERVICE % "web"


def loops(collection):
    def loop(body, level):
        return {f"Fn::ForEach::L{level}": [f"V{level}", collection, body]}

    body = nested(loop, {"".join(f"${{V{n}}}" for n in range(10)): {"Type": "AWS::SNS::Topic"}})
    return json.dumps({"Parameters": {"Ids": {"Type": "CommaDelimitedList"}}, "Resources": body})


BOMBS = {
    "aliases": aliases("[%s]"),
    "merges": aliases("{<<: [%s]}"),
    "an alias of itself": "Metadata: &a [*a]\n" + SERVICE % "web",
    "subs": SERVICE % nested(lambda inner, _: f"!Sub ['{'${a}' * 10}', {{a: {inner}}}]"),
    "joins": SERVICE % nested(lambda inner, _: f"!Join [xxxxxxxxxx, !Split [x, {inner}]]"),
    "loops": loops(list("abcdefghij")),
    "plain bulk": SERVICE % "web" + "#" * MAX_SIZE,
}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, encoding="utf-8"):
    Path("app.yaml").write_bytes(text.encode(encoding))
    return "app.yaml"


@pytest.mark.parametrize("kind", BOMBS)
def test_a_template_that_expands_past_the_limit_is_refused(kind):
    with pytest.raises(Unreadable, match=rf"^app.yaml:\d+: .*{LIMIT}"):
        load(saved(BOMBS[kind]))


@pytest.mark.parametrize(
    "command",
    [
        "check app.yaml",
        "check app.yaml --against app.yaml",
        "check app.yaml --parameters app.yaml",
        "check parent.yaml",
        "check parent.yaml --config-file app.yaml",
        "migrate adopt app.yaml",
    ],
)
def test_each_command_names_the_limit(capsys, command):
    nested = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "app.yaml"}}
    Path("parent.yaml").write_text(json.dumps({"Resources": {"Child": nested}}))
    saved(BOMBS["merges"])
    assert cli.main(command.split()) != 0
    assert LIMIT in "".join(capsys.readouterr())


def test_given_parameters_count_towards_the_limit(capsys):
    name = saved(loops({"Ref": "Ids"}))
    assert cli.main(["check", name, "--against", name, "--old-parameters", "Ids=a,b,c,d,e"]) == 2
    assert LIMIT in capsys.readouterr().err


def test_deep_nesting_is_refused():
    with pytest.raises(Unreadable, match="nested more than 100 levels"):
        load(saved(SERVICE % ("[" * 150)))


def test_a_dense_template_of_the_size_that_cloudformation_allows_is_within_the_limit():
    tags = [{"Key": f"k{n}", "Value": {"Ref": "A"}} for n in range(30)]
    resources = {f"R{n}": {"Type": "T", "Properties": {"Tags": tags * 2}} for n in range(500)}
    text = json.dumps({"Resources": resources}, separators=(",", ":"))
    assert len(text) > 1_000_000
    size.check_aliases(text)
    size.check_functions({"Resources": resources}, {})


@pytest.mark.parametrize("loader", [load, load_data])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_from_windows_equals_the_clean_one(loader, encoding):
    clean = SERVICE % "|\n        café 🚀"
    expected = loader(saved(clean))
    assert loader(saved("\ufeff" + clean.replace("\n", "\r\n"), encoding)) == expected


def test_json_may_hold_a_character_that_yaml_forbids():
    template = {"Description": "â€\x9d", "Resources": {"A": {"Type": "T"}}}
    assert load(saved(json.dumps(template, ensure_ascii=False))) == template


@pytest.mark.parametrize("setting", ["parameter_files", "deployment_files"])
def test_the_limit_holds_for_the_files_that_cfnlintrc_names(capsys, setting):
    Path(".cfnlintrc").write_text(f"{setting}: [{saved(BOMBS['merges'])}]\n")
    assert cli.main(["check"]) == 1
    assert LIMIT in capsys.readouterr().err


NESTINGS = {
    "a stack": ("AWS::CloudFormation::Stack", {"TemplateURL": "child.yaml"}),
    "an application": ("AWS::Serverless::Application", {"Location": "child.yaml"}),
    "under a condition": (
        "AWS::CloudFormation::Stack",
        {"TemplateURL": {"Fn::If": ["Local", "child.yaml", "https://example.com/child.yaml"]}},
    ),
}


@pytest.mark.parametrize(("type_name", "properties"), NESTINGS.values(), ids=NESTINGS)
@pytest.mark.parametrize(
    ("child", "cause"),
    [(BOMBS["merges"].encode(), LIMIT), ("Resources: {}".encode("utf-16"), "Save it as UTF-8")],
    ids=["too large", "UTF-16"],
)
def test_a_nested_template_that_cfn_lint_cannot_take_is_named(
    capsys, type_name, properties, child, cause
):
    parent = {"Resources": {"Child": {"Type": type_name, "Properties": properties}}}
    Path("parent.json").write_text(json.dumps(parent))
    Path("child.yaml").write_bytes(child)
    assert cli.main(["check", "parent.json"]) == 2
    output = capsys.readouterr().out
    assert cause in output
    assert "child.yaml" in output
