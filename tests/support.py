"""Short ways to declare resources and to ask what happened."""

from pathlib import Path

import pytest

from tests.simulation.functions import Crash
from tests.simulation.stack import Declared

ROOT = Path(__file__).parent.parent
TGW = "arn:aws:ec2:us-east-1:444455556666:transit-gateway/tgw-0a1b2c3d4e5f60718"
QUERY_LOG = "arn:aws:route53resolver:us-east-1:444455556666:resolver-query-log-config/rqlc-1a2b"


def _declare(type_name, properties, retain):
    given = {name: value for name, value in properties.items() if value is not None}
    return Declared(f"Custom::{type_name}", given, retain)


def service(*, behind=None, retain=False, **properties):
    if behind:
        balancer = {"TargetGroupArn": behind, "ContainerName": "app", "ContainerPort": 80}
        properties["LoadBalancers"] = [balancer]
    defaults = {"Cluster": "main", "TaskDefinition": "web:1"}
    return _declare("EcsService", defaults | properties, retain)


def profile(instance, name="app", *, retain=False, **properties):
    given = {"InstanceId": getattr(instance, "id", instance), "InstanceProfile": name}
    return _declare("InstanceProfileAssociation", given | properties, retain)


def accepter(share, *, retain=False, **properties):
    given = {"ResourceShareArn": getattr(share, "arn", share)}
    return _declare("RamShareAccepter", given | properties, retain)


def association(share, resource, *, retain=False, **properties):
    given = {"ResourceShareArn": getattr(share, "arn", share), "ResourceArn": resource}
    return _declare("RamResourceAssociation", given | properties, retain)


class App:
    """A stack with one resource in it, which is all that most tests need."""

    def __init__(self, stack):
        self.stack = stack

    def deploy(self, declared, **options):
        return self.stack.deploy({"It": declared}, **options).answer

    def given(self, declared):
        answer = self.deploy(declared)
        assert answer.succeeded, answer.reason
        return answer

    def delete(self):
        return self.stack.delete().answer

    @property
    def status(self):
        return self.stack.record.status

    @property
    def last(self):
        return self.stack.operations[-1]


def only_for(*kinds):
    return pytest.mark.parametrize("subject", kinds, indirect=True)


removable = only_for("ecs", "profile", "association")


def sent(aws, operation):
    """The parameters of each call of this operation that AWS accepted."""
    return [call.params for call in aws.calls if call.operation == operation and not call.error]


def changes(aws, since=0):
    return [call.operation for call in aws.calls[since:] if call.changes and not call.error]


def once(hooks, operation, action):
    """Run `action` at the next call of `operation`."""

    def hook(call):
        if call.operation == operation:
            hooks.remove(hook)
            action()

    hooks.append(hook)


def cancel_and_crash_on(cloud, app, operation, **when):
    def cancel_and_die():
        app.stack.cancel(**when)
        raise Crash

    once(cloud.after_call, operation, cancel_and_die)


def seed_account(aws):
    aws.ecs.add_cluster("main")
    aws.ecs.add_cluster("other")
    for revision in (1, 2, 3):
        aws.ecs.add_task_definition(f"web:{revision}")
    aws.ecs.add_task_definition("broken:1", "bad-image")
    for name in ("app", "next", "legacy"):
        aws.iam.add_profile(name)
