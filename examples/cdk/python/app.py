"""cfn-settle from the CDK: a service that the CDK builds as usual, and a migration before it.

The context value `move` shows each state of a live service's move: `native`, `adopt`, `finish`.
In your own app, write the call out: `finish` decides the logical id, and must stay for good.
"""

import aws_cdk as cdk
from aws_cdk import aws_ecs as ecs
from aws_cdk import aws_ecs_patterns as patterns
from cfn_settle_cdk import EcsTask, Settle

app = cdk.App()
stack = cdk.Stack(app, "Web")
# The CDK writes DependsOn beside a Ref, which cfn-lint warns of for native resources too.
stack.add_metadata("cfn-lint", {"config": {"ignore_checks": ["W3005"]}})

web = patterns.ApplicationLoadBalancedFargateService(
    stack,
    "Web",
    task_image_options=patterns.ApplicationLoadBalancedTaskImageOptions(
        image=ecs.ContainerImage.from_registry("nginx:stable")
    ),
    min_healthy_percent=100,
    circuit_breaker=ecs.DeploymentCircuitBreaker(rollback=True),
)
scaling = web.service.auto_scale_task_count(max_capacity=4)
scaling.scale_on_cpu_utilization("Cpu", target_utilization_percent=60)
web.service.node.default_child.add_property_override("PropagateTags", "SERVICE")
cdk.Tags.of(stack).add("team", "shop")
cdk.CfnOutput(stack, "ServiceName", value=web.service.service_name)

EcsTask(stack, "Migrate", before=[web.service], command=["nginx", "-t"])

monitoring = cdk.Stack(app, "Monitoring")
web.service.metric_memory_utilization().create_alarm(
    monitoring, "Memory", threshold=90, evaluation_periods=3
)

move = app.node.try_get_context("move")
if move != "native":
    step = {None: Settle.services, "adopt": Settle.adopt, "finish": Settle.finish}[move]
    step(stack, service_timeout=cdk.Duration.minutes(30))

app.synth()
