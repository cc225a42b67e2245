import { CfnResource, Duration, Fn, IResolvable, IResolveContext, Lazy } from "aws-cdk-lib";

export type Json = Record<string, unknown>;

/** A resource as its template holds it. */
export interface Declaration extends Json {
  readonly Properties?: Json;
}

/** A token that `derive` makes at synthesis from a resource's declaration, raw overrides and all. */
export function fromDeclaration(
  resource: CfnResource,
  derive: (declaration: Declaration) => unknown,
): IResolvable {
  return Lazy.uncachedAny({
    produce(context: IResolveContext): unknown {
      // The CDK has no public way to read raw overrides.
      const fragment = context.resolve(resource._toCloudFormation()) as {
        Resources: Record<string, Declaration>;
      };
      return derive(Object.values(fragment.Resources)[0]);
    },
  });
}

/** The ServiceToken that a pack installed as the stack `cfn-settle` exports for a type. */
export function exportedToken(type: string): string {
  return Fn.importValue(type.replace("Custom::", "cfn-settle-"));
}

/** Props as a template spells them: `serviceTimeout` is `ServiceTimeout`, in seconds. */
export function asProperties(props: object): Json {
  return Object.fromEntries(
    Object.entries(props as Json)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [
        name.charAt(0).toUpperCase() + name.slice(1),
        value instanceof Duration ? value.toSeconds() : value,
      ]),
  );
}
