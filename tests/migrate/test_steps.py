"""What each step does to a template's text."""

import json

import pytest
import yaml
from cfnlint.decode.decode import decode_str

from tests.migrate.conftest import WEB, block

NATIVE = block("""
    Parameters:
      Stage: {Type: String}
    Conditions:
      Live: !Equals [!Ref Stage, live]
    Resources:
      Logs:
        Type: AWS::Logs::LogGroup

      # The shop's front end.
      Web:  # since 2021
        Type: 'AWS::ECS::Service'
        Condition: Live
        DependsOn: Logs
        Metadata: {Team: shop}
        Properties:
          # Released by the pipeline.
          TaskDefinition: "web:1"
          # DesiredCount: 4

      # Paged at night.
      Topic:
        Type: AWS::SNS::Topic
        Condition: Live
        Properties:
          DisplayName: !GetAtt Web.Name  # Web.Name is short
    """)
ADOPTED = block("""
    Parameters:
      Stage: {Type: String}
    Conditions:
      Live: !Equals [!Ref Stage, live]
    Resources:
      Logs:
        Type: AWS::Logs::LogGroup

      # The shop's front end.
      WebSettled:  # since 2021
        Type: 'Custom::EcsService'
        Condition: Live
        DependsOn: Logs
        Metadata: {Team: shop}
        Properties:
          ServiceToken: !ImportValue cfn-settle-EcsService
          AdoptFrom: !Ref Web
          MovedFrom: Web
          # Released by the pipeline.
          TaskDefinition: "web:1"
          # DesiredCount: 4

      Web:  # since 2021
        Type: 'AWS::ECS::Service'
        DeletionPolicy: RetainExceptOnCreate
        UpdateReplacePolicy: Delete
        Condition: Live
        DependsOn: Logs
        Metadata: {Team: shop}
        Properties:
          # Released by the pipeline.
          TaskDefinition: "web:1"
          # DesiredCount: 4

      # Paged at night.
      Topic:
        Type: AWS::SNS::Topic
        Condition: Live
        Properties:
          DisplayName: !GetAtt WebSettled.Name  # Web.Name is short
    """)
FINISHED = (
    NATIVE.replace("  Web:", "  WebSettled:")
    .replace("AWS::ECS::Service", "Custom::EcsService")
    .replace("!GetAtt Web.", "!GetAtt WebSettled.")
    .replace("      # Rel", "      ServiceToken: !ImportValue cfn-settle-EcsService\n      # Rel")
    .replace("      # Rel", "      MovedFrom: Web\n      # Rel")
)


def values(text):
    template, findings = decode_str(text)
    assert findings == []
    return json.loads(json.dumps(template))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("step", "before", "after"),
    [("adopt", NATIVE, ADOPTED), ("finish", ADOPTED, FINISHED), ("native", ADOPTED, NATIVE)],
    ids=["adopt", "finish", "native"],
)
def test_only_the_lines_that_have_to_change_do_and_only_once(migrate, step, before, after, newline):
    before, after = (text.replace("\n", newline) for text in (before, after))
    assert migrate(step, before) == after
    assert migrate(step, after) == after


LAYOUTS = {
    "json": lambda data: json.dumps(data, indent=2) + "\n",
    "json with tabs and crlf": lambda data: json.dumps(data, indent="\t").replace("\n", "\r\n"),
    "json on one line": json.dumps,
    "minified json": lambda data: json.dumps(data, separators=(",", ":")),
    "block yaml": lambda data: yaml.dump(data, sort_keys=False, indent=4),
    "mixed yaml": lambda data: yaml.dump(data, sort_keys=False, default_flow_style=None),
    "flow yaml": lambda data: yaml.dump(data, sort_keys=False, default_flow_style=True, width=999),
    "no final newline": lambda data: yaml.dump(data, sort_keys=False).rstrip(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", [("Logs", "Topic", "Web"), ("Web", "Logs", "Topic")])
def test_every_layout_gives_the_same_template_and_keeps_its_own_form(migrate, layout, order):
    def written(text):
        data = values(text)
        rank = {name: index for index, name in enumerate(order)}
        resources = data["Resources"].items()
        data["Resources"] = dict(sorted(resources, key=lambda r: rank[r[0].replace("Settled", "")]))
        return LAYOUTS[layout](data)

    adopted = migrate("adopt", written(NATIVE))
    assert values(adopted) == values(ADOPTED)
    assert values(migrate("finish", adopted)) == values(FINISHED)
    assert migrate("native", adopted) == written(NATIVE)
    if "json" in layout:
        assert json.loads(adopted) == values(ADOPTED)
        assert adopted.count("\r") in {0, adopted.count("\n")}


def test_json_is_not_confused_by_characters_that_take_two_escapes(migrate):
    text = json.dumps({"Description": "🚀 é"} | values(WEB))
    assert json.loads(migrate("adopt", text))["Description"] == "🚀 é"


@pytest.mark.parametrize(
    ("given", "on_replacement", "custom"),
    [
        ({}, "Delete", (None, None)),
        ({"DeletionPolicy": "Retain"}, "Delete", ("Retain", "Delete")),
        ({"DeletionPolicy": "Delete"}, "Delete", ("Delete", "Delete")),
        ({"UpdateReplacePolicy": "Retain"}, "Retain", ("Delete", "Retain")),
        (
            {"DeletionPolicy": {"Ref": "Keep"}, "UpdateReplacePolicy": "Retain"},
            "Retain",
            ({"Ref": "Keep"}, "Retain"),
        ),
    ],
)
def test_the_users_own_policies_go_to_the_new_resource(migrate, given, on_replacement, custom):
    data = values(WEB)
    data["Resources"]["Web"] |= given
    resources = values(migrate("adopt", yaml.dump(data)))["Resources"]
    policies = {
        name: (body.get("DeletionPolicy"), body.get("UpdateReplacePolicy"))
        for name, body in resources.items()
    }
    assert policies == {"Web": ("RetainExceptOnCreate", on_replacement), "WebSettled": custom}


TWO = WEB + "  Api:\n    Type: AWS::ECS::Service\n    DependsOn: Web\n"
TWO += "    Properties: {TaskDefinition: api, Tags: [{Key: front, Value: !Ref Web}]}\n"


def test_a_service_that_refers_to_another_does_so_in_both_of_its_resources(migrate):
    adopted = migrate("adopt", TWO)
    resources = values(adopted)["Resources"]
    assert resources["Api"]["DependsOn"] == resources["ApiSettled"]["DependsOn"] == "WebSettled"
    assert list(values(migrate("finish", adopted))["Resources"]) == ["WebSettled", "ApiSettled"]
    assert migrate("native", adopted) == TWO


def test_services_move_one_at_a_time_under_names_of_the_users_choice(migrate):
    first = migrate("adopt", TWO, "--resource", "Web", "--rename", "Web=Front")
    assert list(values(first)["Resources"]) == ["Front", "Web", "Api"]
    both = migrate("adopt", first)
    assert list(values(both)["Resources"]) == ["Front", "Web", "ApiSettled", "Api"]
    finished = migrate("finish", both, "--resource", "Api")
    assert list(values(finished)["Resources"]) == ["Front", "Web", "ApiSettled"]
    assert migrate("finish", finished, "--resource", "Api") == finished
    assert list(values(migrate("finish", first))["Resources"]) == ["Front", "Api"]


@pytest.mark.parametrize("step", ["adopt", "finish"])
def test_a_reference_added_between_the_deploys_is_moved_too(migrate, step):
    added = ADOPTED + "Outputs:\n  Arn: {Value: !Ref Web}\n"
    assert migrate(step, added).endswith("Arn: {Value: !Ref WebSettled}\n")


def test_finish_takes_a_pair_that_was_written_by_hand(migrate):
    custom = "  New:\n    Type: Custom::EcsService\n    Properties:\n      TaskDefinition: web:1\n"
    text = f"{WEB}    DeletionPolicy: Retain\n\n{custom}      AdoptFrom: {{Ref: Web}}"
    assert migrate("finish", text) == "Resources:\n" + custom.rstrip().replace(
        "ies:", "ies:\n      MovedFrom: Web"
    )


@pytest.mark.parametrize(
    ("options", "token"),
    [([], {"Ref": "Token"}), (["--token-export", "ops:ecs"], {"Fn::ImportValue": "ops:ecs"})],
)
def test_the_token_is_the_one_in_use_unless_an_export_is_named(migrate, options, token):
    text = WEB + "  New: {Type: Custom::EcsService, Properties: {ServiceToken: !Ref Token}}\n"
    resources = values(migrate("adopt", text, *options))["Resources"]
    assert resources["WebSettled"]["Properties"]["ServiceToken"] == token


def test_anchors_inside_a_service_outlive_its_native_resource(migrate):
    text = block("""
        Metadata:
          Defaults: &defaults {LaunchType: FARGATE}
        Resources:
          Web:
            Type: AWS::ECS::Service
            Properties:
              <<: *defaults
              TaskDefinition: &task web:1
              Tags: &tags
                - {Key: task, Value: *task}
          Topic:
            Type: AWS::SNS::Topic
            Properties: {Tags: *tags}
        """)
    adopted = migrate("adopt", text)
    before = values(text)["Resources"]
    assert values(adopted)["Resources"]["Web"]["Properties"] == before["Web"]["Properties"]
    assert values(migrate("finish", adopted))["Resources"]["Topic"] == before["Topic"]
    assert migrate("native", adopted) == text


def test_a_block_scalar_at_the_end_of_a_service_keeps_its_value(migrate):
    text = WEB + "    Metadata:\n      Note: |\n        # one\n        two\n\nOutputs: {}\n"
    notes = [r["Metadata"]["Note"] for r in values(migrate("adopt", text))["Resources"].values()]
    assert notes == ["# one\ntwo\n"] * 2


def test_native_drops_the_extras_and_names_them(attempt):
    text = block("""
        Resources:
          Fn::ForEach::All:
            - Id
            - [A, B]
            - Web${Id}:
                Type: Custom::EcsService
                Properties: {ServiceToken: x, WaitFor: Active, Cluster: a, ServiceTimeout: 60}
          Share: {Type: Custom::RamShareAccepter, Properties: {ServiceToken: y}}
        """)
    run = attempt("native", text)
    assert "Type: AWS::ECS::Service\n        Properties: {Cluster: a}\n" in run.text
    assert run.text.endswith(text.splitlines(keepends=True)[-1])
    assert "Web${Id} is now native. Dropped: ServiceToken, WaitFor, ServiceTimeout." in run.said


def test_native_takes_the_clusters_name_from_the_arn(migrate):
    text = FINISHED + "Outputs:\n  Cluster:\n    Value: !GetAtt WebSettled.ClusterName\n"
    parts = {"Fn::Split": ["/", {"Ref": "WebSettled"}]}
    output = values(migrate("native", text))["Outputs"]["Cluster"]
    assert output == {"Value": {"Fn::Select": [1, parts]}}


def test_the_way_back_imports_then_hands_over_then_ends_on_the_original(migrate):
    importing = migrate("native", FINISHED, "--stage", "import")
    expected = values(FINISHED)
    expected["Resources"]["Web"] = values(ADOPTED)["Resources"]["Web"] | {
        "DeletionPolicy": "Retain"
    }
    assert values(importing) == expected
    assert migrate("native", importing, "--stage", "import") == importing

    handing_over = migrate("native", importing, "--stage", "handover")
    assert values(handing_over) == values(ADOPTED)
    assert migrate("native", handing_over, "--stage", "handover") == handing_over
    assert migrate("native", handing_over) == NATIVE


def test_a_service_that_was_never_native_gets_a_logical_id_for_the_way_back(migrate):
    text = FINISHED.replace("WebSettled", "Shop").replace("      MovedFrom: Web\n", "")
    assert "  ShopNative:" in migrate("native", text, "--stage", "import")
    assert "  Old:" in migrate("native", text, "--stage", "import", "--rename", "Shop=Old")


def test_keys_that_were_left_empty_do_not_break_the_layout(migrate):
    text = WEB.replace("TaskDefinition", "Role:\n      TaskDefinition") + "    DeletionPolicy:\n"
    resources = values(migrate("adopt", text))["Resources"]
    assert resources["Web"]["DeletionPolicy"] == "RetainExceptOnCreate"
    assert resources["WebSettled"]["Properties"]["AdoptFrom"] == {"Ref": "Web"}


def test_native_keeps_the_short_tag_around_a_clusters_name(migrate):
    text = (
        FINISHED + "Outputs:\n  A:\n    Value: !Base64\n      Fn::GetAtt: WebSettled.ClusterName\n"
    )
    assert "Fn::Select" in values(migrate("native", text))["Outputs"]["A"]["Value"]["Fn::Base64"]


@pytest.mark.parametrize("header", ["|", "|+", "|-", ">"])
def test_a_block_scalar_that_ends_the_file_keeps_its_value(migrate, header):
    adopted = migrate("adopt", f"{WEB}      Cluster: {header}\n        main")
    clusters = [each["Properties"]["Cluster"] for each in values(adopted)["Resources"].values()]
    assert clusters == ["main", "main"]
    assert (
        values(migrate("finish", adopted))["Resources"]["WebSettled"]["Properties"]["Cluster"]
        == "main"
    )


def test_a_block_scalar_that_comes_to_end_the_file_keeps_its_value(migrate):
    adopted = migrate("adopt", WEB.rstrip())
    noted = adopted.replace("  Web:", "    Metadata:\n      Note: |\n        one\n  Web:")
    assert (
        values(migrate("finish", noted))["Resources"]["WebSettled"]["Metadata"]["Note"] == "one\n"
    )


def test_finish_can_run_again_while_other_services_stay_native(migrate):
    finished = migrate(
        "finish", migrate("adopt", TWO, "--resource", "Web", "--rename", "Web=Front")
    )
    assert migrate("finish", finished) == finished
    assert migrate("finish", finished, "--resource", "Web") == finished
