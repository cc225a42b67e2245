import assert from "node:assert/strict";
import { test } from "node:test";
import cdk from "aws-cdk-lib";
import { Settle } from "../lib/index.js";
import { all, CUSTOM, NATIVE, only, service, synth } from "./support.mjs";

const RETAINED = { DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Delete" };

/** The template before the move and at each of its deploys. */
function move(build) {
  const at = (step) =>
    synth((stack, app) => {
      if (step) {
        Settle[step](app, { serviceTimeout: cdk.Duration.minutes(30) });
      }
      return build(stack, app);
    });
  return { native: at(), adopt: at("adopt"), finish: at("finish") };
}

function exportsOf(template) {
  const exported = Object.values(template.Outputs ?? {}).filter((output) => output.Export);
  return new Map(exported.map((output) => [output.Export.Name, output]));
}

function importer(app, value) {
  new cdk.CfnOutput(new cdk.Stack(app, "Other"), "Imported", { value });
}

const busy = move((stack, app) => {
  const web = service(stack);
  const resource = web.node.defaultChild;
  resource.addPropertyOverride("DeploymentConfiguration.MaximumPercent", 150);
  resource.addPropertyDeletionOverride("EnableECSManagedTags");
  resource.addOverride("Metadata.Owner", "shop");
  web.autoScaleTaskCount({ maxCapacity: 4 });
  web.node.addDependency(new cdk.CfnWaitConditionHandle(stack, "Earlier"));
  new cdk.CfnWaitConditionHandle(stack, "Later").node.addDependency(web);
  cdk.Tags.of(stack).add("team", "shop");
  importer(app, web.serviceName);
});
const [old, original] = only(busy.native, NATIVE);

test("the retained resource is the original, raw overrides included", () => {
  assert.equal(original.Properties.DeploymentConfiguration.MaximumPercent, 150);
  assert.deepEqual(all(busy.adopt, NATIVE), { [old]: { ...original, ...RETAINED } });
});

test("the custom resource adopts from it, with the same properties", () => {
  assert.deepEqual(busy.adopt.Resources[`${old}Settled`], {
    ...original,
    Type: CUSTOM,
    Properties: {
      ...original.Properties,
      ServiceToken: { "Fn::ImportValue": "cfn-settle-EcsService" },
      ServiceTimeout: 1800,
      AdoptFrom: { Ref: old },
      MovedFrom: old,
    },
  });
});

test("the second deploy only drops the native resource and AdoptFrom", () => {
  const expected = structuredClone(busy.adopt);
  delete expected.Resources[old];
  delete expected.Resources[`${old}Settled`].Properties.AdoptFrom;
  assert.deepEqual(busy.finish, expected);
});

test("other resources change only in naming the custom resource", () => {
  const others = ({ Resources }) => Object.entries(Resources).filter(([id]) => !id.startsWith(old));
  const before = JSON.stringify(others(busy.native));
  assert.ok(before.includes(`"${old}"`));
  assert.deepEqual(
    others(busy.finish),
    JSON.parse(before.replaceAll(`"${old}"`, `"${old}Settled"`)),
  );
});

test("an export that another stack imports keeps its name and attribute", () => {
  const [name] = exportsOf(busy.native).keys();
  const value = { "Fn::GetAtt": [`${old}Settled`, "Name"] };
  assert.deepEqual(exportsOf(busy.finish).get(name).Value, value);
});

test("the app's own exportValue holds both the old name and the new", () => {
  const { native, finish } = move((stack) => void stack.exportValue(service(stack).serviceArn));
  const [before] = exportsOf(native).keys();
  const now = exportsOf(
    synth((stack, app) => {
      Settle.finish(stack);
      importer(app, service(stack).serviceArn);
    }),
  );
  assert.deepEqual(exportsOf(finish).get(before).Value, { Ref: `${old}Settled` });
  assert.deepEqual([...exportsOf(finish).keys()].sort(), [...now.keys()].sort());
});

test("a condition covers both resources and the kept exports", () => {
  const { adopt } = move((stack) => {
    const expression = cdk.Fn.conditionEquals(cdk.Aws.REGION, "us-east-1");
    const condition = new cdk.CfnCondition(stack, "Wanted", { expression });
    service(stack).node.defaultChild.cfnOptions.condition = condition;
  });
  const conditional = [
    only(adopt, NATIVE)[1],
    only(adopt, CUSTOM)[1],
    ...exportsOf(adopt).values(),
  ];
  assert.deepEqual(new Set(conditional.map((each) => each.Condition)), new Set(["Wanted"]));
});

test("a nested stack's service keeps its parent's exports", () => {
  const { native, adopt } = move((stack, app) => {
    importer(app, service(new cdk.NestedStack(stack, "Inner")).serviceName);
  });
  assert.equal(exportsOf(native).size, 1);
  assert.deepEqual(exportsOf(adopt), exportsOf(native));
});

test("a cluster of another stack is imported by both resources", () => {
  const { native, adopt } = move((stack, app) => {
    service(stack, "Web", { cluster: new cdk.aws_ecs.Cluster(new cdk.Stack(app, "Base"), "Main") });
  });
  const [id, before] = only(native, NATIVE);
  assert.ok(before.Properties.Cluster["Fn::ImportValue"]);
  assert.deepEqual(adopt.Resources[id], { ...before, ...RETAINED });
});

test("a service that the app retains stays retained", () => {
  const { adopt } = move((stack) => service(stack).applyRemovalPolicy(cdk.RemovalPolicy.RETAIN));
  assert.equal(only(adopt, NATIVE)[1].DeletionPolicy, "RetainExceptOnCreate");
  assert.equal(only(adopt, CUSTOM)[1].DeletionPolicy, "Retain");
});

test("a logical id that the app chose is the one that moves", () => {
  const { adopt } = move((stack) => service(stack).node.defaultChild.overrideLogicalId("Web"));
  assert.equal(only(adopt, NATIVE)[0], "Web");
  assert.equal(only(adopt, CUSTOM)[0], "WebSettled");
});

test("the CodeDeploy transform is refused", () => {
  const stack = new cdk.Stack();
  stack.addTransform("AWS::CodeDeployBlueGreen");
  Settle.adopt(service(stack));
  const error = cdk.assertions.Match.stringLikeRegexp("works on the native type only");
  cdk.assertions.Annotations.fromStack(stack).hasError("*", error);
});
