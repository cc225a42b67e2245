import assert from "node:assert/strict";
import { test } from "node:test";
import cdk from "aws-cdk-lib";
import { EcsTask, OnTimeout, RunOn, Settle } from "../lib/index.js";
import { all, CUSTOM, NATIVE, only, service, synth } from "./support.mjs";

const TASK = "Custom::EcsTask";

test("a task runs like its service, raw overrides included, and before it", () => {
  const template = synth((stack) => {
    const web = service(stack);
    new EcsTask(stack, "Migrate", {
      before: [web],
      command: ["./manage.py", "migrate"],
      environment: { STEP: "all" },
      runOn: [RunOn.UPDATE],
      onTimeout: OnTimeout.STOP,
    });
    web.node.defaultChild.addPropertyOverride("PlatformVersion", "1.4.0");
    cdk.Tags.of(stack).add("team", "shop");
  });
  const [id, task] = only(template, TASK);
  const [, web] = only(template, NATIVE);
  assert.deepEqual(task.Properties, {
    ServiceToken: { "Fn::ImportValue": "cfn-settle-EcsTask" },
    Cluster: web.Properties.Cluster,
    TaskDefinition: web.Properties.TaskDefinition,
    NetworkConfiguration: web.Properties.NetworkConfiguration,
    LaunchType: "FARGATE",
    PlatformVersion: "1.4.0",
    Container: "app",
    Command: ["./manage.py", "migrate"],
    Environment: [{ Name: "STEP", Value: "all" }],
    RunOn: ["Update"],
    OnTimeout: "Stop",
    Tags: [{ Key: "team", Value: "shop" }],
  });
  assert.ok(web.DependsOn.includes(id));
  assert.ok(task.DependsOn.includes(only(template, "AWS::IAM::Policy")[0]));
});

test("a task after a service depends on it, under its new logical id", () => {
  const template = synth((stack) => {
    Settle.finish(stack);
    new EcsTask(stack, "Smoke", { after: [service(stack)] });
  });
  assert.ok(only(template, TASK)[1].DependsOn.includes(only(template, CUSTOM)[0]));
});

test("a task after a service runs again with each of its releases", () => {
  const template = synth((stack) => {
    const { taskDefinition } = service(stack, "Jobs");
    new EcsTask(stack, "Smoke", { after: [service(stack)], taskDefinition });
  });
  assert.match(only(template, TASK)[1].Properties.Trigger.Ref, /^WebTask/);
});

test("between the deploys of a move, the native resource waits for the task too", () => {
  const template = synth((stack) => {
    Settle.adopt(stack);
    new EcsTask(stack, "Migrate", { before: [service(stack)] });
  });
  assert.ok(only(template, NATIVE)[1].DependsOn.includes(only(template, TASK)[0]));
});

test("a task definition that is given replaces the service's", () => {
  const template = synth((stack) => {
    const { taskDefinition } = service(stack, "Jobs");
    new EcsTask(stack, "Seed", { service: service(stack), taskDefinition });
  });
  const [id, task] = only(template, TASK);
  assert.match(task.Properties.TaskDefinition.Ref, /^JobsTask/);
  assert.ok(Object.values(all(template, NATIVE)).every((each) => !each.DependsOn.includes(id)));
});

const { DeploymentControllerType, TaskDefinitionRevision } = cdk.aws_ecs;
for (const [how, props] of Object.entries({
  CodeDeploy: { deploymentController: { type: DeploymentControllerType.CODE_DEPLOY } },
  "the latest revision": { taskDefinitionRevision: TaskDefinitionRevision.LATEST },
})) {
  test(`each release runs the task of a service with ${how}`, () => {
    const template = synth((stack) => {
      new EcsTask(stack, "Migrate", { before: [service(stack, "Web", props)] });
    });
    const [definition] = only(template, "AWS::ECS::TaskDefinition");
    assert.deepEqual(only(template, TASK)[1].Properties.TaskDefinition, { Ref: definition });
  });
}

for (const [message, props] of [
  [/give before, after or service/, () => ({})],
  [/both before and after/, (web) => ({ before: [web], after: [web] })],
  [
    /must be in the stack of Other/,
    (_, app) => ({ after: [service(new cdk.Stack(app, "Other"))] }),
  ],
]) {
  test(`a task is refused with ${message}`, () => {
    const build = (stack, app) => new EcsTask(stack, "Task", props(service(stack), app));
    assert.throws(() => synth(build), message);
  });
}
