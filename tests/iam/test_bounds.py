"""What the pack's parameters allow, and what they keep out."""

import re

import pytest

from tests import policy
from tests.iam.roles import allows, evaluator
from tests.support import TGW, accepter, association, changes, profile, service

HOME = "us-east-1:111122223333"
BLANK = dict.fromkeys(policy.BOUNDS, "")
# A function may always write its log, and invoke itself and the last resort.
HARMLESS = re.compile(r"\w+:(Describe|Get|List)|logs:|lambda:InvokeFunction")


def allowed(function, action, arn, keys=None, **parameters):
    given = tuple((policy.BOUNDS | parameters).items())
    return bool(allows(function, given, action, arn, tuple((keys or {}).items())))


def accepts(parameter, value):
    return re.fullmatch(policy.template()["Parameters"][parameter]["AllowedPattern"], value)


@pytest.mark.parametrize("function", policy.functions())
def test_a_role_has_no_write_until_its_parameter_is_given(function):
    writes = [
        action
        for action, statement in policy.grants(function, BLANK)
        if not HARMLESS.match(action)
        and statement.get("Condition", {}).get("StringLike") != {"ecs:cluster": [""]}
    ]
    assert writes == []


def test_sharing_policies_are_attached_only_with_a_share():
    role = policy.template()["Resources"]["RamResourceAssociationRole"]["Properties"]
    given = {"RamSharingPolicyArns": "arn:aws:iam::111122223333:policy/sharing"}
    assert policy.resolved(role["ManagedPolicyArns"], given) is None
    assert policy.resolved(role["ManagedPolicyArns"], policy.BOUNDS | given) == [*given.values()]


@pytest.mark.parametrize("parameters", [policy.BOUNDS, BLANK, {"RamSenderAccountIds": "*"}])
def test_every_policy_is_one_that_iam_accepts(parameters):
    for function in policy.functions():
        statements = policy.statements(function, parameters)
        assert evaluator().validate_policy_document({"Statement": statements}) is None
        for resource in (arn for each in statements for arn in policy.listed(each["Resource"])):
            assert re.fullmatch(r"\*|arn(:[^:]*){4}:.+", resource)


@pytest.mark.parametrize(
    ("parameter", "outside", "action"),
    [
        ("EcsClusterArns", f"arn:aws:ecs:{HOME}:cluster/other", "ecs:"),
        ("InstanceRoleArns", "arn:aws:iam::111122223333:role/next-role", "iam:PassRole"),
        ("InstanceRoleArns", "", "ec2:CreateTags"),
        ("RamSenderAccountIds", "777788889999", "ram:AcceptResourceShareInvitation"),
        ("RamSenderAccountIds", "", "ram:AcceptResourceShareInvitation"),
        ("RamShareArns", f"arn:aws:ram:{HOME}:resource-share/other", "ram:AssociateResourceShare"),
        ("RamShareArns", "", "ram:AssociateResourceShare"),
    ],
)
def test_work_outside_a_bound_is_denied_names_it_and_rolls_back(
    aws, app, roles, parameter, outside, action
):
    share, own_share = aws.ram.add_share(), aws.ram.add_share(owner=aws.account.number)
    aws.ram.invite(share)
    declared = {
        "EcsClusterArns": service(),
        "InstanceRoleArns": profile(aws.ec2.add_instance()),
        "RamSenderAccountIds": accepter(share),
        "RamShareArns": association(own_share, aws.resolver.add()),
    }
    roles.bound(**{parameter: outside})
    answer = app.deploy(declared[parameter])
    assert answer.reason.startswith(f"cfn-settle was denied {action}")
    assert f"Widen the {parameter} " in answer.reason
    assert app.status == "ROLLBACK_COMPLETE"
    assert set(changes(aws)) <= {"CreateTags", "DeleteTags"}


def test_a_star_accepts_and_leaves_any_accounts_share(aws, app, roles):
    roles.bound(RamSenderAccountIds="*")
    share = aws.ram.add_share([TGW], owner="123456789012")
    aws.ram.invite(share)
    assert accepts("RamSenderAccountIds", "*")
    app.given(accepter(share))
    assert share.member
    assert app.delete().succeeded
    assert not share.member


@pytest.mark.parametrize(
    ("parameter", "value", "valid"),
    [
        ("EcsLogGroupArns", "*", False),
        ("EcsLogGroupArns", "/ecs/shop", False),
        ("EcsLogGroupArns", "arn:*:logs:*:*:log-group:*", True),
        ("EcsLogGroupArns", "", True),
        ("RamSenderAccountIds", " 444455556666", True),
        ("RamSenderAccountIds", "4444-5555-6666", False),
        ("RamSenderAccountIds", "", True),
    ],
)
def test_a_value_that_would_match_nothing_is_refused(parameter, value, valid):
    assert bool(accepts(parameter, value)) == valid


@pytest.mark.parametrize("given", ["/ecs/shop", "/ecs/shop:*", "/ecs/s*"])
def test_a_log_group_may_be_given_in_any_of_its_forms(given):
    def may_read(group):
        stream = f"arn:aws:logs:{HOME}:log-group:{group}:log-stream:app/1"
        groups = f"arn:aws:logs:{HOME}:log-group:/first, arn:aws:logs:{HOME}:log-group:{given}"
        return allowed("EcsServiceFunction", "logs:GetLogEvents", stream, EcsLogGroupArns=groups)

    assert may_read("/ecs/shop")
    assert may_read("/first")
    assert not may_read("/ecs/billing")


@pytest.mark.parametrize(
    ("senders", "owner", "may"),
    [
        ("444455556666,777788889999", "444455556666", True),
        ("444455556666,777788889999", "777788889999", True),
        ("444455556666,777788889999", "123456789012", False),
        ("*", policy.ACCOUNT, False),
    ],
)
def test_leaving_a_share_is_bounded_by_the_owner_in_its_arn(senders, owner, may):
    share = f"arn:aws:ram:eu-west-1:{owner}:resource-share/1"
    action = "ram:DisassociateResourceShare"
    assert allowed("RamShareAccepterFunction", action, share, RamSenderAccountIds=senders) == may


@pytest.mark.parametrize("action", ["ec2:CreateTags", "ec2:DeleteTags"])
@pytest.mark.parametrize(
    ("keys", "may"),
    [(("cfn-settle:since",), True), (("cfn-settle:since", "Name"), False), (None, False)],
)
def test_only_our_own_tags_can_be_changed_on_an_instance(action, keys, may):
    instance, function = f"arn:aws:ec2:{HOME}:instance/i-1", "InstanceProfileAssociationFunction"
    assert allowed(function, action, instance, {"aws:TagKeys": keys}) == may


@pytest.mark.parametrize("function", policy.functions())
def test_no_role_can_be_passed_to_another_service(function):
    keys = {"iam:PassedToService": "lambda.amazonaws.com"}
    assert not allowed(function, "iam:PassRole", "arn:aws:iam::111122223333:role/admin", keys)


def test_a_role_outside_its_bound_cannot_be_passed_to_ecs():
    def may_pass(name):
        role = f"arn:aws:iam::111122223333:role/{name}"
        keys = {"iam:PassedToService": "ecs-tasks.amazonaws.com"}
        bound = "arn:aws:iam::111122223333:role/shop-*"
        return allowed("EcsServiceFunction", "iam:PassRole", role, keys, EcsRoleArns=bound)

    assert may_pass("shop-web")
    assert not may_pass("admin")


@pytest.mark.parametrize(
    ("cluster", "tags", "may"),
    [
        ("main", ["cfn-settle:run"], True),
        ("main", ["team"], False),
        ("other", ["cfn-settle:run"], False),
    ],
)
def test_only_a_task_that_the_pack_started_can_be_stopped(cluster, tags, may):
    keys = {f"aws:ResourceTag/{tag}": "x" for tag in tags}
    keys["ecs:cluster"] = f"arn:aws:ecs:{HOME}:cluster/{cluster}"
    task, main = f"arn:aws:ecs:{HOME}:task/{cluster}/1", f"arn:aws:ecs:{HOME}:cluster/main"
    assert allowed("EcsTaskFunction", "ecs:StopTask", task, keys, EcsClusterArns=main) == may


def test_a_function_invokes_only_itself_and_the_last_resort():
    for caller in set(policy.functions()) - {"LastResortFunction"}:
        invoking = (each for action, each in policy.grants(caller) if action.startswith("lambda:"))
        invoked = {each["Resource"].rpartition("cfn-settle-")[2] for each in invoking}
        assert invoked == {caller, "LastResortFunction"}


def test_the_last_resort_can_only_log():
    assert policy.granted("LastResortFunction") == {"logs:CreateLogStream", "logs:PutLogEvents"}
