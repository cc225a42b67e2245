import { CfnOutput, CfnResource, Stack } from "aws-cdk-lib";
import { Declaration, fromDeclaration } from "./template";

export const NATIVE = "AWS::ECS::Service";

/** The native resource as it was before the move, under its old logical id, and retained. */
export class RetainedService extends CfnResource {
  /** `added` names the properties that `service` has gained as a custom resource. */
  public constructor(
    private readonly service: CfnResource,
    logicalId: string,
    private readonly added: string[],
  ) {
    // Under the stack, so that a dependency on the service's construct does not take this in.
    super(service.stack, `${logicalId}Retained`, { type: NATIVE });
    this.overrideLogicalId(logicalId);
  }

  /** @internal */
  public override _toCloudFormation(): object {
    const retained = fromDeclaration(this.service, (custom) => this.asNative(custom));
    return { Resources: { [this.logicalId]: retained } };
  }

  private asNative(custom: Declaration): Declaration {
    const properties = Object.entries(custom.Properties ?? {});
    return {
      ...custom,
      Type: NATIVE,
      Properties: Object.fromEntries(properties.filter(([name]) => !this.added.includes(name))),
      // With Retain, a deploy that made a new service and rolled back would leave it running.
      DeletionPolicy: "RetainExceptOnCreate",
      UpdateReplacePolicy: custom.UpdateReplacePolicy ?? "Delete",
    };
  }
}

/** Gives a service the logical id that it has from the first deploy of its move on. */
export function rename(service: CfnResource, from: string): void {
  const to = `${from}Settled`;
  try {
    service.overrideLogicalId(to);
  } catch {
    // `exportValue` locks a logical id against overrides, and not against renames.
    service.stack.renameLogicalId(from, to);
  }
}

/**
 * The CDK names an export after the logical id, and CloudFormation will not drop one that a stack
 * imports. So the old names stay. A nested stack's outputs are named by path, and do not change.
 */
export function keepExports(service: CfnResource, native: CfnResource): void {
  const stack = Stack.of(service);
  if (stack.nested) {
    return;
  }
  const values = (resource: CfnResource) => [
    resource.ref,
    resource.getAtt("Name").toString(),
    resource.getAtt("ServiceArn").toString(),
  ];
  values(native).forEach((old, index) => {
    const value = values(service)[index];
    stack.exportValue(old);
    const kept = stack.node
      .findAll()
      .find((each) => each instanceof CfnOutput && each.value === old);
    if (kept instanceof CfnOutput) {
      kept.value = value;
      kept.condition = service.cfnOptions.condition;
    } else {
      // The app's own `exportValue` holds the old name, and is meant to hold the current one.
      stack.exportValue(value);
    }
  });
}
