import pytest

UNKNOWN = "unknown until deploy"
APP = """\
Parameters:
  Stage: {Type: String, Default: trial}
  Name: {Type: String, Default: ""}
  Image: {Type: "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>"}
Mappings:
  Stages:
    live: {Cluster: big, Count: 4}
    trial: {Cluster: small, Count: 1}
Conditions:
  Live: !Equals [!Ref Stage, live]
  Trial: !Equals [!Ref Stage, trial]
Resources:
  Cluster:
    Type: AWS::ECS::Cluster
    Properties: {ClusterName: main, Tags: []}
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions: [{Name: app, Image: "web:1"}]
  Settle:
    Type: AWS::Serverless::Application
    Properties: {Location: v1.yaml}
  Web:
    Type: Custom::EcsService
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsService
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      LaunchType: EC2
"""
FARGATE = ("EC2\n", "FARGATE\n")
SPOT = ("LaunchType: EC2", "CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT}]")
LINKED_ROLE = (
    "Role: !Sub arn:aws:iam::${AWS::AccountId}:role/aws-service-role/ecs.amazonaws.com/"
    "AWSServiceRoleForECS"
)
BALANCER = "LoadBalancers: [{TargetGroupArn: !ImportValue blue, ContainerPort: 80}]"
PORT = ("Port: 80", "Port: 81")
NETWORK = "NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [a]}}"
JOINED = "!Sub '${Stage}${Name}'"
CONNECT = "{Enabled: true, Namespace: shop, Services: [{PortName: http}]}"


def app(*lines, cluster="!Ref Cluster"):
    return APP.replace("!Ref Cluster", cluster) + "".join(f"      {line}\n" for line in lines)


def edited(template, before, after):
    assert before in template
    return template, template.replace(before, after)


CHANGES = {
    "nothing": (APP, APP, "no change"),
    "an extra": (APP, app("WaitFor: Active"), "no change"),
    "a default written out": (APP, app("SchedulingStrategy: REPLICA"), "no change"),
    "a number quoted": (app("DesiredCount: 2"), app("DesiredCount: '2'"), "no change"),
    "a count": (APP, app("DesiredCount: 2"), "in place", "DesiredCount"),
    "a launch type": (*edited(APP, *FARGATE), "replacement", "LaunchType"),
    "under a fixed name": (*edited(app("ServiceName: web"), *FARGATE), "refused", "LaunchType"),
    "a capacity provider": (
        *edited(APP, *SPOT),
        "in place",
        "LaunchType",
        "CapacityProviderStrategy",
    ),
    "to a launch type that it may not have been created with": (
        *reversed(edited(APP.replace(*FARGATE), "LaunchType: FARGATE", SPOT[1])),
        UNKNOWN,
        "LaunchType",
    ),
    "to the cluster's default capacity": (
        *edited(APP.replace(*FARGATE), "      LaunchType: FARGATE\n", ""),
        UNKNOWN,
        "LaunchType",
    ),
    "a balancer, under the service-linked role": (
        *edited(app(LINKED_ROLE, BALANCER), *PORT),
        "in place",
        "LoadBalancers",
    ),
    "a balancer, under a role of its own": (
        *edited(app("Role: web", BALANCER), *PORT),
        "replacement",
        "LoadBalancers",
    ),
    "a replacement that needs its own Service Connect name": (
        *edited(app(f"ServiceConnectConfiguration: {CONNECT}"), *FARGATE),
        "refused",
        "LaunchType",
    ),
    "the same, under a condition": (
        *edited(
            app(f"ServiceConnectConfiguration: !If [Live, {CONNECT}, {{Enabled: no}}]"), *FARGATE
        ),
        UNKNOWN,
        "LaunchType",
    ),
    "the same, perhaps enabled": (
        *edited(
            app(f"ServiceConnectConfiguration: {CONNECT.replace('true', '!Ref Stage')}"), *FARGATE
        ),
        UNKNOWN,
        "LaunchType",
    ),
    "the same, enabled by joined values": (
        *edited(app(f"ServiceConnectConfiguration: {CONNECT.replace('true', JOINED)}"), *FARGATE),
        UNKNOWN,
        "LaunchType",
    ),
    "a network dropped, under a controller of joined values": (
        app(f"DeploymentController: {{Type: {JOINED}}}", NETWORK),
        app(f"DeploymentController: {{Type: {JOINED}}}"),
        UNKNOWN,
        "NetworkConfiguration",
    ),
    "a balancer, under a role that may be either": (
        *edited(app("Role: !Ref Stage", BALANCER), *PORT),
        UNKNOWN,
        "LoadBalancers",
    ),
    "to an invalid value": (APP, app("DesiredCount: many"), "refused", "DesiredCount"),
    "the token": (*edited(APP, "cfn-settle-", "other-"), "refused", "ServiceToken"),
    "the token, perhaps only its spelling": (
        *edited(APP, "!ImportValue cfn-settle-EcsService", "arn:aws:lambda:x"),
        UNKNOWN,
        "ServiceToken",
    ),
    "from the native type": (
        *reversed(edited(APP, "Custom::EcsService", "AWS::ECS::Service")),
        "refused",
        "Type",
    ),
    "to the native type": (
        *edited(APP, "Custom::EcsService", "AWS::ECS::Service"),
        "refused",
        "Type",
    ),
    # The service's own text stays the same in these.
    "the task's image": (*edited(APP, "web:1", "web:2"), "in place", "TaskDefinition"),
    "the cluster's name": (*edited(APP, "Name: main", "Name: next"), "replacement", "Cluster"),
    "the cluster's tags": (*edited(APP, "Tags: []", "Tags: [{Key: a, Value: b}]"), "no change"),
    "the cluster's name, perhaps": (
        *edited(APP, "Name: main", "Name: !Ref Stage"),
        UNKNOWN,
        "Cluster",
    ),
    "a parameter's default": (
        *edited(app(cluster="!Ref Stage"), "Default: trial", "Default: live"),
        UNKNOWN,
        "Cluster",
    ),
    "the default behind a count": (
        *edited(app("DesiredCount: !Ref Stage"), "Default: trial", "Default: 3"),
        "in place",
        "DesiredCount",
    ),
    "a mapping's entry": (
        *edited(app(cluster="!FindInMap [Stages, live, Cluster]"), "big", "huge"),
        "replacement",
        "Cluster",
    ),
    "an entry that may be looked up": (
        *edited(app(cluster="!FindInMap [Stages, !Ref Stage, Cluster]"), "big", "huge"),
        UNKNOWN,
        "Cluster",
    ),
    "an entry that is never looked up": (
        *edited(app(cluster="!FindInMap [Stages, !Ref Stage, Cluster]"), "Count: 4", "Count: 5"),
        "no change",
    ),
    "an entry under an account id, which YAML reads as a number": (
        *edited(
            app(cluster="!FindInMap [Stages, '1111', Cluster]").replace("live: {", "1111: {"),
            "big",
            "huge",
        ),
        "replacement",
        "Cluster",
    ),
    "the default of a lookup that finds nothing": (
        *edited(app(cluster="!FindInMap [Stages, a, b, DefaultValue: c]"), "e: c", "e: d"),
        "replacement",
        "Cluster",
    ),
    "an item that is not selected": (
        *edited(app(cluster="!Select [0, [a, b]]"), "a, b]", "a, c]"),
        "no change",
    ),
    "a parameter whose AllowedValues is no list": (
        *[app(cluster="!Ref Stage").replace("Default: trial", "AllowedValues: 1")] * 2,
        "no change",
    ),
    "a condition's meaning": (
        *edited(app(cluster="!If [Live, big, small]"), "Stage, live]", "Stage, prod]"),
        UNKNOWN,
        "Cluster",
    ),
    "what SSM holds": (*[app(cluster="'{{resolve:ssm:cluster}}'")] * 2, UNKNOWN, "Cluster"),
    "a version in SSM": (*[app(cluster="'{{resolve:ssm:cluster:3}}'")] * 2, "no change"),
    "a nested stack's output": (*[app(cluster="!GetAtt Settle.Outputs.C")] * 2, UNKNOWN, "Cluster"),
    "a nested pack's version": (
        *edited(
            APP.replace("!ImportValue cfn-settle-", "!GetAtt Settle.Outputs."), "v1.yaml", "v2.yaml"
        ),
        "no change",
    ),
    # Expressions that are written differently.
    "a Sub for a Join": (
        app(cluster="!Join ['-', [!Ref Stage, a]]"),
        app(cluster="!Sub ${Stage}-a"),
        "no change",
    ),
    "a suffix": (*edited(app(cluster="!Sub ${Stage}-a"), "}-a", "}-b"), "replacement", "Cluster"),
    "an ARN for a name": (
        app(cluster="!Ref Stage"),
        app(cluster="!Sub arn:aws:ecs:${AWS::Region}:${AWS::AccountId}:cluster/${Stage}"),
        "no change",
    ),
    "a parameter for a value": (
        app(cluster="trial"),
        app(cluster="!Ref Stage"),
        UNKNOWN,
        "Cluster",
    ),
    "one branch": (*edited(app(cluster="!If [Live, a, b]"), "a, b]", "a, c]"), UNKNOWN, "Cluster"),
    "both branches": (
        *edited(app(cluster="!If [Live, a, b]"), "a, b]", "c, d]"),
        "replacement",
        "Cluster",
    ),
    "a branch that is never taken": (
        *edited(app(cluster="!If [Live, !If [Trial, a, b], b]"), "a, b]", "c, b]"),
        "no change",
    ),
    # Values that stay the same, and decide what another change does.
    "under a name that may be blank": (
        *edited(app("ServiceName: !Ref Name"), *FARGATE),
        UNKNOWN,
        "LaunchType",
    ),
    "of a service that may be adopted": (
        *edited(app("ServiceName: a", "AdoptExisting: !Ref Stage"), "Name: a\n", "Name: b\n"),
        UNKNOWN,
        "ServiceName",
    ),
    "of a property that may be made to replace": (
        *edited(app("ReplaceOnChange: [!Ref Stage]"), "web:1", "web:2"),
        UNKNOWN,
        "TaskDefinition",
    ),
    "a condition on the resource": (
        *edited(APP, "  Web:\n", "  Web:\n    Condition: Live\n"),
        UNKNOWN,
        "Condition",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of(verdicts, change):
    old, new, *expected = CHANGES[change]
    assert verdicts(old, new) == {"Web": tuple(expected)}


def test_parameter_values_settle_what_was_unknown(verdicts):
    template = app(cluster="!FindInMap [Stages, !Ref Stage, Cluster]")
    old, new = edited(template, "big", "huge")
    assert verdicts(old, new, "--old-parameters", "Stage=trial")["Web"] == ("no change",)
    assert verdicts(old, new, "--old-parameters", "Stage=live")["Web"][0] == "replacement"
    promoted = (template, template, "--parameters", "Stage=live")
    assert verdicts(*promoted)["Web"][0] == UNKNOWN
    assert verdicts(*promoted, "--old-parameters", "Stage=trial")["Web"][0] == "replacement"


@pytest.mark.parametrize(
    ("added", "effect"),
    [
        ("!If [Live, {Name: log}, !Ref AWS::NoValue]", UNKNOWN),
        ("!If [Live, {Name: log}, !If [Trial, !Ref AWS::NoValue, {Name: x}]]", UNKNOWN),
        ("!If [Live, {Name: log}, {Name: trace}]", "replacement"),
    ],
)
def test_a_native_list_may_keep_its_length_if_a_new_item_may_be_absent(verdicts, added, effect):
    template = app("ReplaceOnChange: [TaskDefinition]")
    old, new = edited(template, '"web:1"}', f'"web:1"}}, {added}')
    assert verdicts(old, new)["Web"] == (effect, "TaskDefinition")


def test_an_association_follows_its_instance(verdicts):
    template = f"""{APP}\
  Instance:
    Type: AWS::EC2::Instance
    Properties: {{ImageId: ami-1, InstanceType: t3.nano}}
  Profile:
    Type: Custom::InstanceProfileAssociation
    Properties: {{ServiceToken: x, InstanceId: !Ref Instance, InstanceProfile: web}}
"""
    from_ssm = template.replace("ami-1", "!Ref Image")
    for old, new, expected in [
        (*edited(template, "Profile: web", "Profile: api"), ("in place", "InstanceProfile")),
        (*edited(template, "ami-1", "ami-2"), ("replacement", "InstanceId")),
        (*edited(template, "t3.nano", "t3.large"), (UNKNOWN, "InstanceId")),
        (from_ssm, from_ssm, (UNKNOWN, "InstanceId")),
    ]:
        assert verdicts(old, new)["Profile"] == expected


def test_a_replacement_carries_on_to_a_resource_that_refers_to_it(verdicts):
    template = f"""{APP}\
  Shared:
    Type: Custom::RamResourceAssociation
    Properties: {{ServiceToken: x, ResourceShareArn: !ImportValue s, ResourceArn: !Ref Web}}
"""
    assert verdicts(*edited(template, *FARGATE))["Shared"] == ("replacement", "ResourceArn")
    assert verdicts(*edited(template, "web:1", "web:2"))["Shared"] == ("no change",)


def test_a_new_logical_id_is_an_addition_and_a_removal(verdicts):
    assert verdicts(*edited(APP, "Web:", "Api:")) == {"Api": ("added",), "Web": ("removed",)}


LOOP = """\
Transform: AWS::LanguageExtensions
Parameters:
  Teams: {Type: CommaDelimitedList, Default: a}
Resources:
  Fn::ForEach::Teams:
    - Team
    - !Ref Teams
    - Cluster&{Team}:
        Type: AWS::ECS::Cluster
        Properties: {ClusterName: !Sub "${Team}-1"}
      Web&{Team}:
        Type: Custom::EcsService
        Properties:
          ServiceToken: x
          TaskDefinition: !Ref Team
          Cluster: {Ref: !Sub "Cluster&{Team}"}
"""


def test_a_loop_is_unrolled_once_its_list_is_given(against, verdicts):
    old, new = edited(LOOP, "}-1", "}-2")
    code, output = against(old, new)
    assert code == 2
    assert "depends on parameter Teams" in output
    assert verdicts(old, new, "--old-parameters", "Teams=a,b", "--parameters", "Teams=a,c-1") == {
        "Weba": ("replacement", "Cluster"),
        "Webb": ("removed",),
        "Webc1": ("added",),
    }


def test_language_extensions_make_no_lookup_certain(verdicts):
    template = app(cluster="!FindInMap [Stages, !Ref Stage, Cluster]")
    old, new = edited(f"Transform: AWS::LanguageExtensions\n{template}", "small", "tiny")
    assert verdicts(old, new)["Web"] == (UNKNOWN, "Cluster")


def test_circular_references_and_conditions_end(verdicts):
    template = app(cluster="!If [Live, !Ref Web, a]").replace(
        "!Equals [!Ref Stage, live]", "!Not [!Condition Live]"
    )
    assert verdicts(template, template)["Web"][0] == UNKNOWN


def test_many_conditions_leave_the_answer_open_only_in_a_property_that_changes(verdicts):
    numbers = range(10)
    conditions = "".join(f"  C{n}: !Equals [!ImportValue e{n}, x]\n" for n in numbers)
    tags = ", ".join(f"{{Key: k{n}, Value: !If [C{n}, a, b]}}" for n in numbers)
    template = app(f"Tags: [{tags}]").replace("Conditions:\n", f"Conditions:\n{conditions}")
    assert verdicts(*edited(template, "web:1", "web:2"))["Web"] == ("in place", "TaskDefinition")
    assert verdicts(*edited(template, "Key: k0", "Key: team"))["Web"] == (UNKNOWN, "Tags")


def test_the_report_gives_the_line_the_outcomes_and_what_they_depend_on(against):
    old, new = edited(app(cluster="!Ref Stage"), "Default: trial", "Default: live")
    assert against(old, new)[1].splitlines() == [
        "new.yaml:27: Web: unknown until deploy (Cluster)",
        "    Replacement or no change. Depends on parameter Stage, whose default changes.",
        "Note: Parameters that --parameters does not give are taken to keep their values.",
    ]


def test_a_refusal_exits_as_an_error_and_a_replacement_as_a_warning(against):
    assert against(*edited(APP, "web:1", "web:2"))[0] == 0
    assert against(*edited(APP, *FARGATE))[0] == 4
    assert against(*edited(APP, *FARGATE), "--non-zero-exit-code", "error")[0] == 0
    assert against(*edited(app("ServiceName: web"), *FARGATE))[0] == 2


@pytest.mark.parametrize(
    ("old", "options", "cause"),
    [
        ("", [], "old.yaml:1: The file is empty."),
        ("TemplateBody: x", [], "no Resources section"),
        (APP, ["--parameters", "Stge=x"], "Did you mean Stage?"),
    ],
    ids=["empty", "not a template", "parameter"],
)
def test_what_cannot_be_compared_says_why(against, old, options, cause):
    code, output = against(old, APP, *options)
    assert code == 2
    assert cause in output
