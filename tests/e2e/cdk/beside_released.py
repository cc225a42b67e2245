"""Prints each step's template as 0.2.0's settle.py made it, and as the package makes it."""

import json

import aws_cdk as cdk
import released_settle
from aws_cdk import aws_ecs as ecs
from aws_cdk import aws_ecs_patterns as patterns
from cfn_settle_cdk import Settle

STEPS = {
    "services": (released_settle.settle, Settle.services),
    "adopt": (released_settle.adopt, Settle.adopt),
    "finish": (released_settle.finish, Settle.finish),
}


def template(step):
    app = cdk.App()
    stack = cdk.Stack(app, "Web")
    image = {"image": ecs.ContainerImage.from_registry("nginx:stable")}
    web = patterns.ApplicationLoadBalancedFargateService(stack, "Web", task_image_options=image)
    web.service.auto_scale_task_count(max_capacity=4)
    cdk.CfnOutput(cdk.Stack(app, "Other"), "Name", value=web.service.service_name)
    step(web.service)
    return app.synth().get_stack_by_name("Web").template


print(json.dumps({name: [template(step) for step in both] for name, both in STEPS.items()}))
