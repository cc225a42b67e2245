"""A live native service moves onto the pack and back, with the real command and handlers."""

import shutil

import boto3
import pytest

from cfn_settle.core.arn import name_in
from cfn_settle.core.ownership import PREFIX
from cfn_settle_tools.sandbox import native
from tests.e2e.commands import CFN_SETTLE, run, succeeded
from tests.support import ROOT

TAGGING = {"TagResource", "UntagResource"}
IMPORTER = """
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties: {Tags: [{Key: service, Value: !ImportValue legacy-ServiceArn}]}
"""
FAILING = """
  Broken:
    Type: Custom::EcsService
    DependsOn: ApiSettled
    Properties: {ServiceToken: !ImportValue cfn-settle-EcsService, NoSuchProperty: 1}

Outputs:"""


class Legacy:
    """A native stack with a generated name, a resource that is named after it, and an export."""

    def __init__(self, local, folder):
        self.local, self.ecs = local, local.aws.ecs
        self.cloudformation = local.client("cloudformation")
        self.file = shutil.copy(
            ROOT / "tooling/cfn_settle_tools/demo/legacy.yaml", folder / "t.yaml"
        )
        self.stack = local.stack("legacy")
        self.arn = succeeded(self.stack.create(self.file.read_text()))["ServiceArn"]

    def migrate(self, *arguments):
        run(CFN_SETTLE, "migrate", *arguments, "--write", self.file)
        return self.file.read_text()

    def deploy_without_effect(self, template, **parameters):
        """Whatever its outcome, it may change only the service's tags. Returns the stack."""
        before, earlier = self.snapshot(), len(self.local.aws.calls)
        self.stack.update(template, parameters).wait()
        assert {c.operation for c in self.local.aws.calls[earlier:] if c.changes} <= TAGGING
        assert self.snapshot() == before
        return self.stack

    def snapshot(self):
        state = self.service.state
        exports = self.cloudformation.list_exports()["Exports"]
        logs = self.local.client("logs").describe_log_groups(logGroupNamePrefix="/services/")
        return {
            "services": self.ecs.active(),
            "deployments": [deployment["id"] for deployment in state["deployments"]],
            "count": state["desiredCount"],
            "export": [row["Value"] for row in exports if row["Name"] == "legacy-ServiceArn"],
            "dependent": [(row["logGroupName"], row["creationTime"]) for row in logs["logGroups"]],
        }

    def import_native(self, template):
        identifier = {"ServiceArn": self.arn, "Cluster": self.arn.split("/")[1]}
        resource = {"ResourceType": "AWS::ECS::Service", "LogicalResourceId": "Api"}
        names = {"StackName": "legacy", "ChangeSetName": "import"}
        self.cloudformation.create_change_set(
            **names,
            ChangeSetType="IMPORT",
            TemplateBody=template,
            ResourcesToImport=[resource | {"ResourceIdentifier": identifier}],
        )
        imported = self.stack.begin("ExecuteChangeSet", ChangeSetName="import").wait()
        assert imported.status == "IMPORT_COMPLETE"

    def resources(self):
        rows = self.stack.call("DescribeStackResources")["StackResources"]
        return {row["LogicalResourceId"]: row["PhysicalResourceId"] for row in rows}

    @property
    def service(self):
        return self.ecs.find(self.arn)

    @property
    def image(self):
        return name_in(self.service.state["taskDefinition"])

    @property
    def is_tagged_by_the_pack(self):
        return any(key.startswith(PREFIX) for key in self.service.tags)


@pytest.fixture
def legacy(local, tmp_path):
    local.install_pack()
    return Legacy(local, tmp_path)


def test_two_deploys_change_only_tags_and_then_the_pack_releases_and_deletes(legacy):
    importer = legacy.local.stack("importer")
    succeeded(importer.create(IMPORTER))
    boto3.client("ecs").update_service(
        cluster=legacy.arn.split("/")[1], service=legacy.arn, desiredCount=5
    )
    original = legacy.snapshot()
    assert original["export"] == [legacy.arn]
    assert len(original["dependent"]) == 1

    succeeded(legacy.deploy_without_effect(legacy.migrate("adopt")))
    assert legacy.is_tagged_by_the_pack
    succeeded(legacy.deploy_without_effect(legacy.migrate("finish")))
    resources = legacy.cloudformation.list_stack_resources(StackName="legacy")
    assert "AWS::ECS::Service" not in str(resources["StackResourceSummaries"])

    succeeded(legacy.stack.update(None, {"Image": "api:2"}))
    assert legacy.image == "api:2"
    assert legacy.snapshot() | {"deployments": original["deployments"]} == original

    succeeded(importer.delete())
    succeeded(legacy.stack.delete())
    assert legacy.ecs.active() == []


def test_each_deploy_can_be_rolled_back_and_releases_go_on_between_them(legacy):
    adopting = legacy.migrate("adopt")
    failed = legacy.deploy_without_effect(adopting.replace("\nOutputs:", FAILING))
    assert failed.operation.status == "UPDATE_ROLLBACK_COMPLETE"
    assert not legacy.is_tagged_by_the_pack

    succeeded(legacy.deploy_without_effect(adopting))
    earlier = len(legacy.local.aws.calls)
    succeeded(legacy.stack.update(None, {"Image": "api:2"}))
    assert legacy.image == "api:2"
    updates = [c for c in legacy.local.aws.calls[earlier:] if c.operation == "UpdateService"]
    assert [call.caller for call in updates] == [native.CALLER]

    finishing = legacy.migrate("finish")
    failed = legacy.deploy_without_effect(finishing.replace("\nOutputs:", FAILING), Image="api:2")
    assert failed.operation.status == "UPDATE_ROLLBACK_COMPLETE"
    succeeded(legacy.deploy_without_effect(finishing, Image="api:2"))


def test_the_custom_resource_follows_a_native_one_that_is_replaced(legacy):
    adopting = legacy.migrate("adopt")
    succeeded(legacy.stack.update(adopting))
    count = "      DesiredCount: 2\n"
    legacy.file.write_text(adopting.replace(count, f"{count}      ServiceName: renamed\n"))
    legacy.arn = succeeded(legacy.stack.update(legacy.file.read_text()))["ServiceArn"]
    assert name_in(legacy.arn) == "renamed"
    assert legacy.is_tagged_by_the_pack
    assert legacy.ecs.active() == [legacy.arn]

    succeeded(legacy.deploy_without_effect(legacy.migrate("finish")))
    succeeded(legacy.stack.delete())
    assert legacy.ecs.active() == []


def test_a_stack_that_skips_the_first_deploy_is_refused_and_keeps_its_service(legacy):
    legacy.migrate("adopt")
    refused = legacy.deploy_without_effect(legacy.migrate("finish")).operation
    assert refused.status == "UPDATE_ROLLBACK_COMPLETE"
    assert "adopt" in refused.failures[0]


def test_one_template_takes_a_stack_through_both_deploys_by_its_parameter(legacy):
    succeeded(legacy.deploy_without_effect(legacy.migrate("adopt", "--per-stack")))
    assert legacy.resources()["Api"] == legacy.arn
    succeeded(legacy.deploy_without_effect(None, CfnSettleMove="finish"))
    assert "Api" not in legacy.resources()

    succeeded(legacy.deploy_without_effect(legacy.migrate("finish")))
    succeeded(legacy.stack.delete())
    assert legacy.ecs.active() == []


def test_a_stack_that_is_deleted_between_the_deploys_leaves_no_service(legacy):
    succeeded(legacy.stack.update(legacy.migrate("adopt")))
    succeeded(legacy.stack.delete())
    assert legacy.ecs.active() == []


def test_the_way_back_ends_on_the_original_template_and_changes_only_tags(legacy):
    original = legacy.file.read_text()
    succeeded(legacy.stack.update(legacy.migrate("adopt")))
    succeeded(legacy.stack.update(legacy.migrate("finish")))

    legacy.import_native(legacy.migrate("native", "--stage", "import"))
    succeeded(legacy.deploy_without_effect(legacy.migrate("native", "--stage", "handover")))
    assert legacy.migrate("native") == original
    succeeded(legacy.deploy_without_effect(original))
    assert not legacy.is_tagged_by_the_pack

    succeeded(legacy.stack.delete())
    assert legacy.ecs.active() == []
