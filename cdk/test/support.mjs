import cdk from "aws-cdk-lib";
import ecs from "aws-cdk-lib/aws-ecs";

// The CDK's own validation of each template would take most of the time.
process.env.CDK_VALIDATION = "false";

/** A Fargate service whose logical id starts with `id`. */
export function service(scope, id = "Web", props = {}) {
  const stack = cdk.Stack.of(scope);
  const cluster = stack.node.tryFindChild("Cluster") ?? new ecs.Cluster(stack, "Cluster");
  const taskDefinition = new ecs.FargateTaskDefinition(scope, `${id}Task`);
  taskDefinition.addContainer("app", {
    image: ecs.ContainerImage.fromRegistry("nginx"),
    logging: ecs.LogDrivers.awsLogs({ streamPrefix: "app" }),
  });
  return new ecs.FargateService(scope, id, { cluster, taskDefinition, ...props });
}

/** The template of the stack that `build` returns, or else of the one that it is given. */
export function synth(build) {
  const app = new cdk.App();
  const shop = new cdk.Stack(app, "Shop");
  const built = build(shop, app);
  const stack = cdk.Stack.isStack(built) ? built : shop;
  app.synth();
  return cdk.assertions.Template.fromStack(stack).toJSON();
}

/** The resources of a type, by logical id. */
export function all(template, type) {
  return Object.fromEntries(Object.entries(template.Resources).filter(([, r]) => r.Type === type));
}

/** The logical id and the declaration of the one resource of a type. */
export function only(template, type) {
  const found = Object.entries(all(template, type));
  if (found.length !== 1) {
    throw new Error(`${found.length} resources are of type ${type}`);
  }
  return found[0];
}

export const NATIVE = "AWS::ECS::Service";
export const CUSTOM = "Custom::EcsService";
