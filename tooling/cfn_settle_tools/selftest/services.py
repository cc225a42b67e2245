"""The scenarios of Custom::EcsService and Custom::EcsTask."""

from functools import partial

from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.ecs_common import tags
from cfn_settle_tools.selftest import probes, templates
from cfn_settle_tools.selftest.run import Run
from cfn_settle_tools.selftest.stack import TAG, Stack
from cfn_settle_tools.selftest.templates import named, native, on_fargate, ref, template

_ONE_TAGGED_TASK = {"DesiredCount": 1, "PropagateTags": "SERVICE"}


def lifecycle(run: Run) -> None:
    """No task is started: the count is 0."""
    account, base = run.account, run.base

    def service(task: str, name: str = "one", cluster: str = base["Cluster"]) -> Json:
        return run.resource(
            "EcsService",
            ServiceName=named(name),
            Cluster=cluster,
            TaskDefinition=base[task],
            LaunchType="EC2",
            DesiredCount=0,
        )

    with run.check("Create a service"):
        stack = run.create("service", template(Service=service("First")))
        arn = stack.expect("CREATE_COMPLETE").ids["Service"]
        _expect_serving(run, arn, "First", count=0)
        run.expect("the run's tag", lambda: tags.read(account.service(arn)).get(TAG), run.id)
        completed = stack.operation.of("Service")[-1]
        run.probe(probes.completed_event_properties, completed, f"{stack.name}-one")
        run.probe(probes.custom_id_lookup, stack, "Service")
        run.probe(probes.empty_update, account, arn)

    with run.check("Update it in place"):
        new_tag = {"Key": f"{TAG}-updated", "Value": "true"}
        stack.update(template(Service=service("Second")), Tags=[*run.tags, new_tag])
        run.probe(probes.tags_during_update, stack, new_tag)
        stack.expect("UPDATE_COMPLETE")
        _expect_serving(run, arn, "Second", count=0)

    with run.check("Fail on a misspelt cluster, and name it"):
        typo = f"{base['Cluster']}-typo"
        misspelt = service("First", "misspelt", typo) | {"DependsOn": "Service"}
        stack.update(template(Service=service("First"), Misspelt=misspelt))
        _expect_reason(stack, "Misspelt", typo)
        run.probe(probes.failed_create_id, stack.operation.of("Misspelt", "CREATE_FAILED"))

    with run.check("Roll the update of that deploy back"):
        stack.expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_serving(run, arn, "Second", count=0)

    with run.check("Replace the service"):
        stack.update(template(Service=service("Second", "two"))).expect("UPDATE_COMPLETE")
        _expect_serving(run, stack.ids["Service"], "Second", count=0)
        _expect_deleted(run, arn)

    with run.check("Delete it"):
        stack.delete().expect("DELETE_COMPLETE")
        _expect_deleted(run, stack.ids["Service"])


def rollouts(run: Run) -> None:
    def web(task: str) -> Json:
        behind = {
            "TargetGroupArn": run.base["Targets"],
            "ContainerName": "app",
            "ContainerPort": 80,
        }
        settings = on_fargate(run.base, task) | _ONE_TAGGED_TASK | {"LoadBalancers": [behind]}
        return template(Service=run.resource("EcsService", **settings))

    with run.check("Wait for a listener that comes late, and start a Fargate task"):
        stack = run.create("web", web("Web"))
        stack.wait(until=lambda: stack.operation.of("Service"))
        run.create("listener", template(**templates.listener(run.base))).expect("CREATE_COMPLETE")
        arn = stack.expect("CREATE_COMPLETE").ids["Service"]
        _expect_serving(run, arn, "Web")

    with run.check("Fail on a bad image, and roll back"):
        stack.update(web("Broken")).expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_reason(stack, "Service", "CannotPullContainerError")
        _expect_serving(run, arn, "Web")

    with run.check("Roll back an update that is cancelled"):
        # The bad image again, because its rollout cannot finish before the cancel.
        stack.update(web("Broken"))
        stack.wait(until=lambda: run.account.service(arn)["taskDefinition"] == run.base["Broken"])
        stack.call("CancelUpdateStack")
        stack.expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_serving(run, arn, "Web")


def move_templates(run: Run) -> dict[str, Json]:
    """A native service with a scaling target, and what `migrate` makes of it at each step."""
    settings = on_fargate(run.base) | _ONE_TAGGED_TASK
    web = native("ECS::Service", **settings)
    retained = web | {"DeletionPolicy": "RetainExceptOnCreate", "UpdateReplacePolicy": "Delete"}
    settled = partial(run.resource, "EcsService", MovedFrom="Web", **settings)

    def scaling(service: str) -> Json:
        return native(
            "ApplicationAutoScaling::ScalableTarget",
            ServiceNamespace="ecs",
            ScalableDimension="ecs:service:DesiredCount",
            ResourceId={"Fn::Sub": f"service/{run.base['Cluster']}/${{{service}.Name}}"},
            MinCapacity=1,
            MaxCapacity=1,
        )

    rewritten = scaling("WebSettled")
    imported = retained | {"DeletionPolicy": "Retain"}
    return {
        "native": template(Web=web, Scaling=scaling("Web")),
        "adopt": template(
            Web=retained, WebSettled=settled(AdoptFrom=ref("Web")), Scaling=rewritten
        ),
        "finish": template(WebSettled=settled(), Scaling=rewritten),
        "import": template(WebSettled=settled(), Scaling=rewritten, Web=imported),
    }


def move(run: Run) -> None:
    account = run.account
    steps = move_templates(run)

    with run.check("Create a native service with a scaling target"):
        stack = run.create("move", steps["native"]).expect("CREATE_COMPLETE")
        # A native service's id may be `<arn>|<cluster>`.
        arn = stack.ids["Web"].partition("|")[0]
        _expect_serving(run, arn, "Web")
        before = account.service(arn)
        found = probes.found_by_id(stack, arn, "Web", wanted=True)

    with run.check("Move it onto the pack in two deploys, with no new deployment"):
        run.probe(probes.rewritten_reference, stack.update(steps["adopt"]).wait(), "Scaling")
        stack.expect("UPDATE_COMPLETE")
        run.probe(probes.policy_change, account, before)
        stack.update(steps["finish"]).expect("UPDATE_COMPLETE")
        _expect_serving(run, arn, "Web")
        earlier = probes.deployments(before)
        run.expect("the deployments", lambda: probes.deployments(account.service(arn)), earlier)
        run.probe(probes.native_id_lookup, stack, arn, "Web", found_before=found)
        run.probe(probes.import_beside_custom, stack, steps["import"], "Web", arn)


def one_off_task(run: Run) -> None:
    def task(exit_code: int) -> Json:
        settings = on_fargate(run.base) | {"Command": ["sh", "-c", f"exit {exit_code}"]}
        return template(Task=run.resource("EcsTask", **settings, RunOn=["Update"], Tags=run.tags))

    with run.check("Fail on a one-off task's exit code, and run nothing in the rollback"):
        # The rollback returns to this command, and would fail if it ran it.
        stack = run.create("task", task(4)).expect("CREATE_COMPLETE")
        stack.update(task(3)).expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_reason(stack, "Task", "exit code 3")

    with run.check("Run a one-off task"):
        stack.update(task(0)).expect("UPDATE_COMPLETE")


def _expect_serving(run: Run, arn: str, task: str, count: int = 1) -> None:
    def state() -> list[object]:
        service = run.account.service(arn)
        return [service.get(key) for key in ("status", "taskDefinition", "runningCount")]

    wanted = ["ACTIVE", run.base[task], count]
    run.expect("the service's status, task definition and running count", state, wanted)


def _expect_deleted(run: Run, arn: str) -> None:
    run.expect("whether the service is deleted", lambda: run.account.is_deleted(arn), True)


def _expect_reason(stack: Stack, logical_id: str, text: str) -> None:
    operation = stack.wait()
    if text not in operation.reason(logical_id):
        said = " ".join(operation.failures) or f"The stack is {operation.status}."
        raise Failure(f"{logical_id} should have failed with {text} in its reason. {said}")
