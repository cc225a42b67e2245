import assert from "node:assert/strict";
import { test } from "node:test";
import cdk from "aws-cdk-lib";
import ecs from "aws-cdk-lib/aws-ecs";
import { Settle, WaitFor } from "../lib/index.js";
import { all, CUSTOM, NATIVE, only, service, synth } from "./support.mjs";

const TOKEN = { "Fn::ImportValue": "cfn-settle-EcsService" };

test("a new service keeps its logical id and properties, and gains the token and extras", () => {
  const [id, native] = only(
    synth((stack) => service(stack)),
    NATIVE,
  );
  const template = synth((stack) => {
    Settle.services(stack, {
      waitFor: WaitFor.SERVING,
      serviceTimeout: cdk.Duration.minutes(30),
      maxFailedTasks: 0,
      ignoreDrift: ["TaskDefinition"],
    });
    service(stack);
  });
  assert.deepEqual(template.Resources[id], {
    ...native,
    Type: CUSTOM,
    Properties: {
      ...native.Properties,
      ServiceToken: TOKEN,
      WaitFor: "Serving",
      ServiceTimeout: 1800,
      MaxFailedTasks: 0,
      IgnoreDrift: ["TaskDefinition"],
    },
  });
});

test("a token that is given replaces the export", () => {
  const template = synth((stack) => Settle.services(service(stack), { serviceToken: "arn:own" }));
  assert.equal(only(template, CUSTOM)[1].Properties.ServiceToken, "arn:own");
});

test("a call on one service leaves the others native", () => {
  const template = synth((stack) => {
    Settle.services(service(stack, "Web"));
    service(stack, "Api");
  });
  assert.match(only(template, CUSTOM)[0], /^Web/);
  assert.match(only(template, NATIVE)[0], /^Api/);
});

test("the narrowest scope decides, whichever call comes first", () => {
  const template = synth((stack, app) => {
    Settle.services(service(stack, "First"));
    Settle.finish(app);
    Settle.services(service(stack, "Last"));
    service(stack, "Moved");
  });
  const moved = Object.keys(all(template, CUSTOM)).filter((id) => id.endsWith("Settled"));
  assert.equal(Object.keys(all(template, CUSTOM)).length, 3);
  assert.match(moved.join(), /^Moved\w+$/);
});

test("a call on the app reaches the stages that it has", () => {
  const template = synth((_, app) => {
    const stack = new cdk.Stack(new cdk.Stage(app, "Prod"), "Shop");
    Settle.services(app);
    service(stack);
    return stack;
  });
  assert.match(only(template, CUSTOM)[0], /^Web/);
});

test("a stage that the call cannot reach fails the synthesis", () => {
  const build = (_, app) => {
    Settle.finish(app);
    service(new cdk.Stack(new cdk.Stage(app, "Prod"), "Shop"));
  };
  assert.throws(() => synth(build), /Settle.finish did not reach Prod\/Shop\/Web/);
});

test("two calls on one scope are refused", () => {
  const build = (stack) => {
    Settle.adopt(stack);
    Settle.finish(stack);
  };
  assert.throws(() => synth(build), /Shop has Settle.adopt already/);
});

test("an imported service is refused", () => {
  const arn = "arn:aws:ecs:us-east-1:111122223333:service/main/web";
  const build = (stack) =>
    Settle.services(ecs.FargateService.fromFargateServiceArn(stack, "W", arn));
  assert.throws(() => synth(build), /found no ECS service here/);
});
