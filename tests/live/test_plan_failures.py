import json

import pytest

from cfn_settle_tools.bundle import pack_template
from cfn_settle_tools.plan.releases import RECORD
from tests.live import releases
from tests.live.deployer import native, ref, resource, task, template
from tests.simulation.stack import Declared
from tests.support import accepter, association, profile, service

ARN = "arn:aws:{}:us-east-1:111122223333:{}".format
ROLE = "arn:aws:iam::111122223333:role/{}".format
ECR = "111122223333.dkr.ecr.us-east-1.amazonaws.com"
PLACE = "111122223333, us-east-1"


def running(definition, **others):
    return template(Task=definition, It=service(TaskDefinition=ref("Task")), **others)


def with_token(token):
    return template(It=service(ServiceToken=token))


def test_the_pack_is_not_installed(account, plan):
    account.records.stacks.clear()
    said = plan(template(It=service()))
    assert said.code == 2
    assert said.failures == [
        f"There is no export cfn-settle-EcsService in {PLACE}. Install the pack first."
    ]
    assert plan(template(It=service()), "--allow", "failure").code == 0


def test_the_type_is_switched_off(account, plan):
    account.install(EnableEcsService="false")
    [failure] = plan(template(It=service())).failures
    assert failure.endswith("Deploy the pack with EnableEcsService=true")


@pytest.mark.parametrize(
    ("token", "why"),
    [
        ({"Fn::ImportValue": "settle-EcsService"}, "The pack is installed as stack cfn-settle."),
        ({"Fn::ImportValue": "cfn-settle-RamShareAccepter"}, "is that of Custom::RamShareAccepter"),
        (ARN("lambda", "function:gone"), "is not a function of any cfn-settle stack"),
        ("{{resolve:ssm:/missing}}", 'SSM parameter "/missing" does not exist'),
    ],
)
def test_a_wrong_token(plan, token, why):
    [failure] = plan(with_token(token)).failures
    assert why in failure


def test_a_token_from_ssm_finds_its_pack(cloud, account, aws, plan):
    aws.ssm.parameters["/token"] = cloud.functions.arn("EcsServiceFunction")
    account.install(EcsClusterArns=ARN("ecs", "cluster/other"))
    parameters = {"Token": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/token"}}
    for document in (with_token("{{resolve:ssm:/token}}"), with_token(ref("Token"))):
        [failure] = plan(document | {"Parameters": parameters}).failures
        assert failure.startswith("EcsClusterArns of stack cfn-settle")


@pytest.mark.parametrize(
    ("given", "feature"),
    [
        ({"IgnoreDrift": []}, "IgnoreDrift needs cfn-settle 0.2.0"),
        ({"WaitFor": "serving"}, "WaitFor: Serving needs cfn-settle 0.2.0"),
        ({"MovedFrom": "Web"}, "MovedFrom needs cfn-settle 0.3.0"),
    ],
)
def test_the_installed_version_lacks_a_property(account, plan, given, feature):
    account.install(version="0.1.0")
    assert plan(template(It=service(WaitFor="Active"))).failures == []
    assert plan(template(It=service(**given))).failures == [
        f"{feature}, and stack cfn-settle has 0.1.0. Upgrade the pack first."
    ]


def test_the_installed_version_lacks_a_type(account, plan):
    account.install(version="0.2.0", EnableEcsTask="false")
    once = Declared("Custom::EcsTask", {"Cluster": "main", "TaskDefinition": "web:1"})
    [failure] = plan(template(It=once)).failures
    assert failure.startswith("Custom::EcsTask needs cfn-settle 0.3.0")


def test_every_property_has_its_release_on_record():
    assert RECORD.read_text() == releases.up_to_date(), "Run python -m tests.live.releases"


def test_the_value_that_is_printed_allows_every_role(account, deploy):
    account.install(EcsRoleArns=ROLE("old-*"))
    account.given(template())
    document = running(
        task(TaskRoleArn=ref("Role.Arn"), ExecutionRoleArn=ROLE("pull")), Role=native("IAM::Role")
    )
    [failure] = deploy(document).failures
    value = failure.partition("EcsRoleArns=")[2]
    assert value.split(",") == [ROLE("old-*"), ROLE("app-Role-*"), ROLE("pull")]
    account.install(EcsRoleArns=value)
    assert deploy(document).code == 0


def test_an_existing_role_is_judged_by_its_real_arn(account, plan):
    def version(image):
        return running(
            task({"Image": image}, TaskRoleArn=ref("Role.Arn")), Role=native("IAM::Role")
        )

    name = account.given(version("one")).record.resources["Role"]["PhysicalResourceId"]
    account.install(EcsRoleArns="")
    assert plan(version("one")).failures == []
    [failure] = plan(version("two")).failures
    assert failure.endswith(f"EcsRoleArns={ROLE(name)}")


def test_a_task_definition_from_elsewhere_is_read_from_ecs(account, aws, plan):
    account.install(EcsRoleArns="")
    containers = [{"name": "app", "image": f"{ECR}/api:1"}]
    aws.ecs.add_task_definition("api:1", taskRoleArn=ROLE("api"), containerDefinitions=containers)
    aws.ecs.add_task_definition("api:2", status="INACTIVE")
    image, role = plan(template(It=service(TaskDefinition="api:1"))).failures
    assert image.startswith('Image "api:1" does not exist')
    assert role.endswith(f"EcsRoleArns={ROLE('api')}")
    assert "deregistered" in plan(template(It=service(TaskDefinition="api:2"))).failures[0]


def test_a_pattern_that_a_generated_name_may_match_is_not_checked(account, plan):
    account.install(EcsRoleArns=ROLE("app-Role-A*"))
    said = plan(running(task(TaskRoleArn=ref("Role.Arn")), Role=native("IAM::Role")))
    assert (said.code, len(said.not_checked)) == (0, 1)


def test_each_other_bound_of_the_pack(account, aws, plan):
    account.install(
        EcsClusterArns=ARN("ecs", "cluster/other"),
        EcsRoleArns="",
        InstanceRoleArns="",
        RamSenderAccountIds="777788889999",
        RamShareArns="",
    )
    own = aws.ram.add_share(owner=aws.account.number)
    said = plan(
        template(
            Service=service(Role="balancer", behind=aws.elb.add_target_group("web")),
            Profile=profile(aws.ec2.add_instance()),
            Theirs=accepter(aws.ram.add_share()),
            Own=association(own, aws.resolver.add()),
        )
    )
    assert [failure.rpartition(" ")[2] for failure in said.failures] == [
        f"EcsClusterArns={ARN('ecs', 'cluster/other')},{ARN('ecs', 'cluster/main')}",
        f"EcsRoleArns={ROLE('balancer')}",
        f"InstanceRoleArns={ROLE('app-role')}",
        "RamSenderAccountIds=777788889999,444455556666",
        f"RamShareArns={own.arn}",
    ]


GROUP, SHARE = ARN("elasticloadbalancing", "targetgroup/web/1"), ARN("ram", "resource-share/1")
SECRET = ARN("secretsmanager", "secret:db")


def secret(value_from):
    return running(task({"Secrets": [{"Name": "PASSWORD", "ValueFrom": value_from}]}))


@pytest.mark.parametrize(
    ("document", "missing"),
    [
        (template(It=service(Cluster="mian")), 'Cluster "mian"'),
        (template(It=service(behind=GROUP)), f'Target group "{GROUP}"'),
        (template(It=service(TaskDefinition="web:9")), 'Task definition "web:9"'),
        (template(It=association(SHARE, GROUP)), f'Resource share "{SHARE}"'),
        (template(It=profile("i-0123456789abcdef0")), 'Instance "i-0123456789abcdef0"'),
        (running(task({"Image": f"{ECR}/shop:2"})), 'Image "shop:2"'),
        (running(task({"Image": f"{ECR}/shop"})), 'Image "shop"'),
        (running(task({"Image": f"{ECR}/team/shop@sha256:1"})), 'Image "team/shop@sha256:1"'),
        (secret(f"{SECRET}:password::"), 'Secret "db"'),
        (secret(ARN("ssm", "parameter/db/password")), 'SSM parameter "/db/password"'),
    ],
)
def test_what_the_template_names_is_missing(aws, plan, document, missing):
    aws.ecr.repositories["shop"] = {"1"}
    assert plan(document).failures == [f"{missing} does not exist in {PLACE}."]


def test_a_missing_profile_and_a_deleted_secret(aws, plan):
    aws.secrets.add_secret("db", deleted=True)
    document = secret(SECRET)
    document["Resources"]["Profile"] = resource(profile(aws.ec2.add_instance(), "ap"))
    assert plan(document).failures == [
        'Secret "db" is marked for deletion. Restore it.',
        f'Instance profile "ap" does not exist in {PLACE}.',
    ]


def test_what_exists_passes_and_no_secret_is_read(aws, plan, calls):
    aws.ecr.repositories["shop"] = {"1"}
    aws.ssm.parameters["token"] = "hunter2"
    names = [f"{aws.secrets.add_secret('db')}:password::", ARN("ssm", "parameter/token"), "token"]
    secrets = [{"Name": "S", "ValueFrom": name} for name in names]
    said = plan(running(task({"Image": f"{ECR}/shop:1", "Secrets": secrets})))
    assert (said.failures, said.not_checked) == ([], [])
    asked = {call.operation for call in calls if call.service in {"ssm", "secretsmanager"}}
    assert asked == {"DescribeParameters", "DescribeSecret"}


def test_what_the_template_creates_is_not_looked_for(plan):
    document = secret(SECRET)
    document["Resources"] |= {
        "Secret": native("SecretsManager::Secret", Name="db"),
        "Named": native("ECS::Cluster", ClusterName="new"),
        "Unnamed": native("ECS::Cluster"),
        "One": resource(service(Cluster="new")),
        "Two": resource(service(Cluster=ref("Unnamed"))),
    }
    said = plan(document)
    assert (said.failures, said.not_checked) == ([], [])


def test_an_image_behind_a_pull_through_cache_is_not_checked(aws, plan):
    aws.ecr.cached_prefixes = ["hub"]
    said = plan(running(task({"Image": f"{ECR}/hub/library/nginx:1"})))
    assert (said.code, len(said.not_checked)) == (0, 1)


@pytest.mark.parametrize(
    "action",
    [
        "ecs:DescribeClusters",
        "ecs:DescribeServices",
        "ecr:DescribeImages",
        "cloudformation:ListStacks",
    ],
)
def test_a_check_that_it_may_not_make_is_no_failure(aws, plan, action):
    aws.ecr.repositories["shop"] = {"1"}
    aws.deny(action)
    document = running(task({"Image": f"{ECR}/shop:1"}))
    document["Resources"]["It"]["Properties"]["ServiceName"] = "web"
    said = plan(document)
    assert (said.code, said.it["Action"]) == (0, "create")
    [skipped] = said.not_checked
    assert skipped.endswith(f"Access to {action} was denied.")


def test_a_type_that_is_in_use_cannot_be_switched_off(account, plan):
    pack = json.loads(json.dumps(pack_template("bucket", "key")))
    account.records.submitted[account.stacks["cfn-settle"].id].body = json.dumps(pack)
    account.given(template(It=service()))
    off = ("--parameter-overrides", "EnableRamShareAccepter=false")
    assert plan(pack, *off, stack="cfn-settle").code == 0
    [failure] = plan(pack, *off, "EnableEcsService=false", stack="cfn-settle").failures
    assert failure.startswith("EnableEcsService is false, and app/It would lose the function.")
