"""Files, options, and what the user is told."""

import io
from pathlib import Path

import pytest

from tests.migrate.conftest import WEB, block


def save(name, text=WEB, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def test_without_write_it_prints_the_template_alone_and_leaves_the_file(command, migrate):
    path = save("web.yaml")
    run = command("adopt", path)
    assert run.text == migrate("adopt", WEB)
    assert "Next:" in run.said
    assert path.read_text() == WEB


def test_it_reads_standard_input(command, migrate, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(WEB.encode())))
    assert command("adopt", "-").text == migrate("adopt", WEB)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_keeps_its_encoding_and_byte_order_mark(command, migrate, encoding):
    text, path = f"# Café\n{WEB}", Path("web.yaml")
    path.write_bytes(f"\ufeff{text}".encode(encoding))
    assert command("adopt", path, "--write").status == 0
    assert path.read_bytes() == f"\ufeff{migrate('adopt', text)}".encode(encoding)


def test_a_link_stays_a_link_and_a_file_keeps_its_permissions(command):
    path, link = save("web.yaml"), Path("link.yaml")
    path.chmod(0o640)
    link.symlink_to(path)
    command("adopt", link, path, "--write")
    assert link.is_symlink()
    assert path.read_text().count("AdoptFrom") == 1
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_write_that_fails_leaves_the_file_and_nothing_else(command, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = save("web.yaml")
    monkeypatch.setattr("os.fsync", disk_full)
    run = command("adopt", path, "--write")
    assert run.status == 1
    assert "web.yaml: No space left on device." in run.said
    assert list(Path().iterdir()) == [path]
    assert path.read_text() == WEB


def test_a_refused_file_does_not_stop_the_others(command):
    queue = save("queue.yaml", "Resources: {Queue: {Type: AWS::SQS::Queue}}")
    stamp = queue.stat().st_ino
    files = [save("old.yaml", f"# é\n{WEB}", "cp1252"), "absent.yaml", queue, save("web.yaml")]
    run = command("adopt", *files, "--write")
    assert run.status == 1
    assert "old.yaml:1: The file is not text in UTF-8" in run.said
    assert "queue.yaml: Nothing to change." in run.said
    assert run.said.endswith("left unchanged: old.yaml, absent.yaml\n")
    assert queue.stat().st_ino == stamp
    assert "AdoptFrom" in files[-1].read_text()


@pytest.mark.parametrize("option", [["--resource", "Wbe"], ["--rename", "Wbe=Front"]])
def test_a_misspelt_id_stops_it_before_any_file_is_written(refusal, option):
    assert "no ECS service has the logical id Wbe." in refusal("adopt", WEB, *option)


def test_a_resource_need_only_be_in_one_of_the_files(command):
    web, api = save("web.yaml"), save("api.yaml", WEB.replace("Web", "Api"))
    assert command("adopt", web, api, "--write", "--resource", "Api").status == 0
    assert web.read_text() == WEB
    assert "ApiSettled" in api.read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "adopt",
        "adopt a.yaml b.yaml",
        "adopt - --write",
        "adopt a.yaml --rename Web",
        "adopt a.yaml --rename Web=front-end",
        "adopt a.yaml --rename Web=No",
        "adopt a.yaml --rename Web=A --rename Web=B",
        "native a.yaml --rename Web=A",
    ],
)
def test_wrong_arguments_exit_with_2(command, arguments):
    assert command(*arguments.split()).status == 2


def test_control_characters_in_a_name_do_not_reach_the_terminal(refusal):
    assert "\033" not in refusal("finish", WEB.replace("Web", '"W\\e[2Jeb"'))


def test_adopt_says_what_comes_next(attempt):
    said = attempt("adopt", WEB).said
    assert "the roles of the task definition web:1" in said
    assert "A change set may predict replacements" in said
    assert "`cfn-settle migrate finish`" in said
    assert "WaitFor" not in said


def test_a_cdk_app_is_pointed_to_the_cdk_package(command):
    Path("cdk.out").mkdir()
    save("cdk.out/manifest.json", "{}")
    run = command("adopt", "cdk.out", "--write")
    assert run.status == 1
    assert "Settle.adopt and then Settle.finish" in run.said


def test_adopt_lists_the_roles_that_the_pack_will_pass(attempt):
    text = block("""
        Resources:
          Web:
            Type: AWS::ECS::Service
            Properties:
              TaskDefinition: !Ref Task
              VolumeConfigurations: [{ManagedEBSVolume: {RoleArn: !Ref VolumeRole}}]
          Task:
            Type: AWS::ECS::TaskDefinition
            Properties:
              ExecutionRoleArn: !GetAtt Pull.Arn
              TaskRoleArn: !If [Own, "arn:aws:iam::111122223333:role/app", !Ref AWS::NoValue]
          Pull: {Type: AWS::IAM::Role, Properties: {Path: /ecs/}}
        """)
    assert (
        "EcsRoleArns must allow Pull (role/ecs/<stack name>-*); "
        "arn:aws:iam::111122223333:role/app; the role in VolumeRole."
    ) in attempt("adopt", text).said


@pytest.mark.parametrize(("bake", "advised"), [(5, False), (120, True), ("!Ref Bake", True)])
def test_adopt_advises_serving_for_a_long_bake(attempt, bake, advised):
    line = f"      DeploymentConfiguration: {{Strategy: BLUE_GREEN, BakeTimeInMinutes: {bake}}}\n"
    assert ("WaitFor: Serving" in attempt("adopt", WEB + line).said) == advised


@pytest.mark.parametrize(
    ("rest", "note"),
    [
        ("  Fn::Transform: {Name: AWS::Include}\n", "were not rewritten"),
        ("    Metadata: {'aws:cdk:path': Web/Service}\n", "The CDK wrote this template"),
    ],
)
def test_adopt_says_where_the_template_is_not_the_whole_story(attempt, rest, note):
    assert note in attempt("adopt", WEB + rest).said
