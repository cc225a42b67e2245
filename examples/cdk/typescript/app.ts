// cfn-settle from the CDK: a service that the CDK builds as usual, and a migration before it.
//
// The context value `move` shows each state of a live service's move: `native`, `adopt`, `finish`.
// In your own app, write the call out: `finish` decides the logical id, and must stay for good.

import * as cdk from "aws-cdk-lib";
import * as ecs from "aws-cdk-lib/aws-ecs";
import * as patterns from "aws-cdk-lib/aws-ecs-patterns";
import { EcsTask, Settle } from "cfn-settle-cdk";

const app = new cdk.App();
const stack = new cdk.Stack(app, "Web");
// The CDK writes DependsOn beside a Ref, which cfn-lint warns of for native resources too.
stack.addMetadata("cfn-lint", { config: { ignore_checks: ["W3005"] } });

const web = new patterns.ApplicationLoadBalancedFargateService(stack, "Web", {
  taskImageOptions: { image: ecs.ContainerImage.fromRegistry("nginx:stable") },
  minHealthyPercent: 100,
  circuitBreaker: { rollback: true },
});
const scaling = web.service.autoScaleTaskCount({ maxCapacity: 4 });
scaling.scaleOnCpuUtilization("Cpu", { targetUtilizationPercent: 60 });
(web.service.node.defaultChild as ecs.CfnService).addPropertyOverride("PropagateTags", "SERVICE");
cdk.Tags.of(stack).add("team", "shop");
new cdk.CfnOutput(stack, "ServiceName", { value: web.service.serviceName });

new EcsTask(stack, "Migrate", { before: [web.service], command: ["nginx", "-t"] });

const monitoring = new cdk.Stack(app, "Monitoring");
web.service
  .metricMemoryUtilization()
  .createAlarm(monitoring, "Memory", { threshold: 90, evaluationPeriods: 3 });

const extras = { serviceTimeout: cdk.Duration.minutes(30) };
switch (app.node.tryGetContext("move")) {
  case undefined:
    Settle.services(stack, extras);
    break;
  case "adopt":
    Settle.adopt(stack, extras);
    break;
  case "finish":
    Settle.finish(stack, extras);
    break;
}
