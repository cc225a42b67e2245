import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cfn_settle_tools.template.files import MAX_SIZE
from tests.check.test_rules import NATIVE_MISTAKES, SERVICE, ours, service

MISTAKE = service("ServiceName: café")
AS_JSON = json.dumps(
    {
        "Description": "Café \N{ROCKET}",
        "Resources": {
            "Web": {
                "Type": "Custom::EcsService",
                "Properties": {"ServiceToken": "x", "TaskDefinition": "web", "WaitFor": "Prêt"},
            }
        },
    },
    indent="\t",
)


def write(text, name="app.yaml"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def test_exit_codes_are_those_of_cfn_lint(run):
    unused = SERVICE.replace("Conditions:", "  Unused: {Type: String}\nConditions:")
    assert run(write(SERVICE)) == (0, "")
    assert run(write(unused))[0] == 4
    assert run(write(unused + "      WaitFor: Never\n"))[0] == 6
    assert run(write(unused), "--non-zero-exit-code", "error")[0] == 0


def test_our_rules_and_native_ones_are_ignored_in_the_ways_of_cfn_lint(check):
    def rules(template, *options):
        return {rule for rule, *_ in check(template, *options)} & {"E9501", "E3052", "E3044"}

    template = ours(NATIVE_MISTAKES) + "      WaitFro: Active\n"
    in_resource = "    Metadata: {cfn-lint: {config: {ignore_checks: [E9501, E3044]}}}\n"
    assert rules(template, "-i", "E9501", "E3052") == {"E3044"}
    assert rules(template + in_resource) == {"E3052"}
    write("ignore_checks: [E3052]\n", ".cfnlintrc")
    assert rules(template, "-a", "cfn_settle_tools.check.rules") == {"E9501", "E3044"}


def test_cfn_lint_itself_finds_the_same_with_the_rules_appended_and_a_missing_profile(run):
    name = write(ours(NATIVE_MISTAKES) + "      WaitFro: Active\n")
    main = "from cfnlint.runner import main; main()"
    appended = subprocess.run(
        [sys.executable, "-c", main, name, "--append-rules", "cfn_settle_tools.check.rules"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "AWS_PROFILE": "missing"},
        capture_output=True,
        text=True,
    )
    assert "E3052" in appended.stdout
    assert (appended.returncode, appended.stdout) == run(name)


def test_the_hook_passes_over_files_that_are_not_templates(run):
    others = write('{"name": "web"}', "package.json"), write("a: [", "chart.yaml")
    assert run("--skip-other-files", *others) == (0, "")
    code, output = run("--skip-other-files", *others, write(MISTAKE, "app[1].yaml"), "-f", "quiet")
    [finding] = output.splitlines()
    assert code == 2
    assert finding.endswith("app[1].yaml:12")


def test_the_hook_passes_over_other_files_that_it_could_not_load(run):
    Path("lock.json").write_text(json.dumps({"data": "x" * MAX_SIZE}))
    Path("words.yaml").write_text("name: café", encoding="latin-1")
    assert run("--skip-other-files", "lock.json", "words.yaml") == (0, "")


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_the_hook_does_not_pass_over_a_template_for_its_encoding(run, encoding):
    Path("app.yaml").write_text(MISTAKE, encoding=encoding)
    assert run("--skip-other-files", "app.yaml")[0] == 2


def test_a_template_can_be_piped(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(MISTAKE.encode("utf-16"))))
    code, output = run("-")
    assert code == 2
    assert '"café"' in output


def test_accents_are_escaped_for_a_terminal_that_lacks_them(run, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    assert run(write(MISTAKE))[0] == 2
    assert rb"caf\xe9" in terminal.buffer.getvalue()


@pytest.mark.parametrize(
    ("clean", "line", "value"), [(MISTAKE, 12, "café"), (AS_JSON, 9, "Prêt")], ids=["yaml", "json"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_saved_on_windows_gives_the_same_finding(run, clean, line, value, encoding):
    saved = f"\ufeff{clean}".replace("\n", "\r\n").encode(encoding)
    code, output = run(write(saved), "-f", "parseable")
    [finding] = output.splitlines()
    assert code == 2
    assert finding.startswith(f"app.yaml:{line}:")
    assert finding.endswith(f'not "{value}".')


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (MISTAKE.encode("cp1252"), 12, "it has 0xE9 here. Save it as UTF-8"),
        (MISTAKE.encode("utf-32"), 1, "Save it as UTF-8"),
        (SERVICE.replace("  Live", "\tLive"), 4, "indented with a tab"),
        (SERVICE.replace("    Type: C", "\xa0\xa0\xa0\xa0Type: C"), 7, "a no-break space"),
        (SERVICE.replace("Type: C", "Type:\xa0C"), 7, "follows the colon"),
        (f"```yaml\n{SERVICE}```\n", 1, "Markdown fence"),
        (f"// Web\n{AS_JSON}", 1, "a comment"),
        (b"PK\x03\x04", 1, "it has 0x03 here"),
        (" \n", 1, "empty"),
        ("- Resources\n", 1, "not a template"),
        (service("TaskDefinition: web:2"), 11, "Duplicate"),
        (AS_JSON.replace('"x",', '"x"'), 8, "Expecting ','"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_an_unreadable_file_names_the_cause(run, content, line, cause):
    code, output = run(write(content), "-f", "parseable")
    assert code == 2
    assert output.startswith(f"app.yaml:{line}:")
    assert cause in output


@pytest.mark.parametrize("options", [[], ["-f", "parseable"], ["--against", "old.yaml"]])
def test_control_characters_are_printed_as_escapes(run, options):
    write(SERVICE, "old.yaml")
    template = service('"Wait\\e[2J\\u202e\\n": 1').replace("  Web:", '  "Web\\e[2J":')
    template += '  "Web\\e[1A": {Type: "AWS::\\a", DependsOn: "\\e[2J"}\n'
    _, output = run(write(template, "app\x1b.yaml"), *options)
    assert r"\x1b[2J" in output
    assert r"app\x1b.yaml" in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(("name", "module"), [("sarif", "sarif_om"), ("junit", "junit_xml")])
def test_a_format_without_its_extra_says_what_to_install(run, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    code, output = run(write(SERVICE), "-f", name)
    assert code == 1
    assert 'pip install "cfn-lint[junit,sarif]"' in output


def test_a_missing_file_or_a_folder_does_not_stop_the_others(run):
    Path("stacks").mkdir()
    code, output = run("gone.yaml", "stacks", write(MISTAKE))
    assert code == 2
    assert all(text in output for text in ("No such file", "Is a directory", "E9501"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "b", "--against", "c"], "one new template"),
        (["a", "--old-parameters", "A=b"], "needs --against"),
        (["a", "--fail-on", "deleted"], "needs --against"),
        (["a", "--parameters", "file://gone.json"], "gone.json: The file cannot be read"),
        (["a", "--parameters", "Stage"], "NAME=VALUE"),
        (["a", "--against", "b", "-f", "sarif"], "text or json"),
        (["a", "--config-file", "broken.yaml"], "configuration is not YAML"),
    ],
)
def test_a_wrong_command_line_says_why(run, arguments, cause):
    write("a: [", "broken.yaml")
    code, output = run(*arguments)
    assert code == 1
    assert cause in output


@pytest.mark.parametrize(
    ("setting", "content", "templates"),
    [
        ("parameter_files", '[{"ParameterKey": "Stage", "ParameterValue": "Soon"}]', ["app.yaml"]),
        ("deployment_files", "template-file-path: app.yaml\nparameters: {Stage: Soon}\n", []),
    ],
)
def test_values_come_from_the_files_that_cfnlintrc_names(run, setting, content, templates):
    write(service("WaitFor: !Ref Stage").encode("utf-16"))
    write(f"{setting}: [{write(content, 'values.yaml')}]\n", ".cfnlintrc")
    code, output = run(*templates)
    assert code == 2
    assert 'not "Soon"' in output


def test_an_unreadable_file_can_be_ignored_as_in_cfn_lint(run):
    assert run(write("a: ["), "-i", "E0000") == (0, "")
