"""The scenarios of Custom::EcsService and Custom::EcsTask."""

from functools import partial

from cfn_settle.core.request import Json
from cfn_settle_tools.selftest import probes, templates
from cfn_settle_tools.selftest.run import Run
from cfn_settle_tools.selftest.stack import TAG, Operation, Unexpected
from cfn_settle_tools.selftest.templates import native, on_fargate, ref, template

_ONE_TAGGED_TASK = {"DesiredCount": 1, "PropagateTags": "SERVICE"}


def lifecycle(run: Run) -> None:
    """No task is started: the count is 0."""
    account, base = run.account, run.base

    def service(task: str, name: str = "one", cluster: str = base["Cluster"]) -> Json:
        return run.resource(
            "EcsService",
            ServiceName={"Fn::Sub": f"${{AWS::StackName}}-{name}"},
            Cluster=cluster,
            TaskDefinition=base[task],
            LaunchType="EC2",
            DesiredCount=0,
        )

    with run.check("Create a service"):
        stack = run.create("service", template(Service=service("First")))
        created, arn = stack.wait().expect("CREATE_COMPLETE"), stack.ids["Service"]
        _expect_serving(run, arn, "First", count=0)
        run.expect("the run's tag", lambda: _tags(account.service(arn)).get(TAG), run.id)
        shown = partial(probes.completed_event_properties, created, "Service")
        run.probe("completed-event-properties", lambda: shown(ServiceName=f"{stack.name}-one"))
        run.probe("custom-id-lookup", lambda: probes.custom_id_lookup(stack, "Service"))
        run.probe("empty-update", lambda: probes.empty_update(account, arn))

    with run.check("Update it in place"):
        stack.update(template(Service=service("Second")), run.tags | {f"{TAG}-updated": "true"})
        run.probe("tags-during-update", lambda: probes.tags_during_update(stack, f"{TAG}-updated"))
        stack.wait().expect("UPDATE_COMPLETE")
        _expect_serving(run, arn, "Second", count=0)

    with run.check("Fail on a misspelt cluster, and name it"):
        typo = f"{base['Cluster']}-typo"
        misspelt = service("First", "misspelt", typo) | {"DependsOn": "Service"}
        failed = stack.update(template(Service=service("First"), Misspelt=misspelt)).wait()
        _expect_reason(failed, "Misspelt", typo)
        run.probe("failed-create-id", lambda: probes.failed_create_id(failed, "Misspelt"))

    with run.check("Roll the update of that deploy back"):
        failed.expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_serving(run, arn, "Second", count=0)

    with run.check("Replace the service"):
        stack.update(template(Service=service("Second", "two"))).wait().expect("UPDATE_COMPLETE")
        _expect_serving(run, stack.ids["Service"], "Second", count=0)
        _expect_deleted(run, arn)

    with run.check("Delete it"):
        stack.delete().wait().expect("DELETE_COMPLETE")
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
        listener = run.create("listener", template(**templates.listener(run.base)))
        listener.wait().expect("CREATE_COMPLETE")
        stack.wait().expect("CREATE_COMPLETE")
        arn = stack.ids["Service"]
        _expect_serving(run, arn, "Web")

    with run.check("Fail on a bad image, and roll back"):
        failed = stack.update(web("Broken")).wait().expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_reason(failed, "Service", "CannotPullContainerError")
        _expect_serving(run, arn, "Web")

    with run.check("Roll back an update that is cancelled"):
        # The bad image again, because its rollout cannot finish before the cancel.
        stack.update(web("Broken"))
        stack.wait(until=lambda: run.account.service(arn)["taskDefinition"] == run.base["Broken"])
        stack.cancel()
        stack.wait().expect("UPDATE_ROLLBACK_COMPLETE")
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

    moved = {"WebSettled": settled(), "Scaling": scaling("WebSettled")}
    return {
        "native": template(Web=web, Scaling=scaling("Web")),
        "adopt": template(Web=retained, **moved | {"WebSettled": settled(AdoptFrom=ref("Web"))}),
        "finish": template(**moved),
        "import": template(**moved, Web=retained | {"DeletionPolicy": "Retain"}),
    }


def move(run: Run) -> None:
    account, steps = run.account, move_templates(run)

    with run.check("Create a native service with a scaling target"):
        stack = run.create("move", steps["native"])
        stack.wait().expect("CREATE_COMPLETE")
        # A native service's id may be `<arn>|<cluster>`.
        arn = stack.ids["Web"].partition("|")[0]
        _expect_serving(run, arn, "Web")
        before = account.service(arn)
        found = probes.found_by_id(stack, arn, "Web", wanted=True)

    with run.check("Move it onto the pack in two deploys, with no new deployment"):
        adopted = stack.update(steps["adopt"]).wait()
        run.probe("rewritten-reference", lambda: probes.rewritten_reference(adopted, "Scaling"))
        adopted.expect("UPDATE_COMPLETE")
        run.probe("policy-change", lambda: probes.policy_change(account, before))
        stack.update(steps["finish"]).wait().expect("UPDATE_COMPLETE")
        _expect_serving(run, arn, "Web")
        run.expect(
            "the deployments",
            lambda: probes.deployments(account.service(arn)),
            probes.deployments(before),
        )
        lookup = partial(probes.native_id_lookup, stack, arn, "Web", found_before=found)
        run.probe("native-id-lookup", lookup)
        back = partial(probes.import_beside_custom, stack, steps["import"], "Web", arn)
        run.probe("import-beside-custom", back)


def one_off_task(run: Run) -> None:
    def task(exit_code: int) -> Json:
        settings = {
            "RunOn": ["Update"],
            "Command": ["sh", "-c", f"exit {exit_code}"],
            "Tags": [{"Key": TAG, "Value": run.id}],
        }
        return template(Task=run.resource("EcsTask", **on_fargate(run.base), **settings))

    with run.check("Fail on a one-off task's exit code, and run nothing in the rollback"):
        # The rollback returns to this command, and would fail if it ran it.
        stack = run.create("task", task(4))
        stack.wait().expect("CREATE_COMPLETE")
        failed = stack.update(task(3)).wait().expect("UPDATE_ROLLBACK_COMPLETE")
        _expect_reason(failed, "Task", "exit code 3")

    with run.check("Run a one-off task"):
        stack.update(task(0)).wait().expect("UPDATE_COMPLETE")


def _expect_serving(run: Run, arn: str, task: str, count: int = 1) -> None:
    def state() -> list[object]:
        service = run.account.service(arn)
        return [service.get(key) for key in ("status", "taskDefinition", "runningCount")]

    wanted = ["ACTIVE", run.base[task], count]
    run.expect("the service's status, task definition and running count", state, wanted)


def _expect_deleted(run: Run, arn: str) -> None:
    run.expect("its status", lambda: run.account.service(arn).get("status", "INACTIVE"), "INACTIVE")


def _expect_reason(operation: Operation, logical_id: str, text: str) -> None:
    if text not in operation.reason(logical_id):
        said = " ".join(operation.failures) or f"The stack is {operation.status}."
        raise Unexpected(f"{logical_id} should have failed with {text} in its reason. {said}")


def _tags(service: Json) -> dict[str, str]:
    return {tag["key"]: tag["value"] for tag in service.get("tags", [])}
