import { Annotations, Aspects, CfnResource, IAspect, Stack, Stage } from "aws-cdk-lib";
import { IConstruct } from "constructs";
import { ServiceExtras } from "./extras";
import { keepExports, NATIVE, rename, RetainedService } from "./move";
import { asProperties, exportedToken, Json } from "./template";

const CUSTOM = "Custom::EcsService";

/**
 * Puts ECS services on cfn-settle.
 *
 * A scope is an app, a stack, or any construct that holds a service. Services that are added to it
 * later are taken too. Where scopes overlap, the call on the narrowest one decides.
 */
export class Settle {
  /**
   * Makes every service in scope a `Custom::EcsService`.
   *
   * This is for services that have not been deployed: CloudFormation refuses a change of type.
   */
  public static services(scope: IConstruct, extras: ServiceExtras = {}): void {
    Conversion.add(scope, "services", extras);
  }

  /**
   * The first deploy of a move: each native service is retained, and a custom resource adopts it.
   *
   * No task is stopped, and only the service's tags change.
   */
  public static adopt(scope: IConstruct, extras: ServiceExtras = {}): void {
    Conversion.add(scope, "adopt", extras);
  }

  /**
   * The second deploy of a move, and every later one: the custom resource owns the service.
   *
   * Write it in the place of `adopt`, and keep it for good, because it decides the logical id. A
   * stack that has not had the first deploy refuses this one.
   */
  public static finish(scope: IConstruct, extras: ServiceExtras = {}): void {
    Conversion.add(scope, "finish", extras);
  }

  private constructor() {
    // Static methods only.
  }
}

type Step = "services" | "adopt" | "finish";

/** One call of `Settle`, carried out at synthesis. */
class Conversion implements IAspect {
  private static readonly byScope = new WeakMap<IConstruct, Conversion>();
  private static readonly converted = new WeakSet<IConstruct>();

  public static add(scope: IConstruct, step: Step, extras: ServiceExtras): void {
    const earlier = Conversion.byScope.get(scope);
    if (earlier) {
      const where = scope.node.path || "The app";
      throw new Error(`${where} has Settle.${earlier.step} already. Keep one call for a scope.`);
    }
    const conversion = new Conversion(scope, step, extras);
    Conversion.byScope.set(scope, conversion);
    // An aspect does not reach into a stage below its scope.
    const stages = scope.node.findAll().filter((each) => Stage.isStage(each));
    for (const each of new Set([scope, ...stages])) {
      Aspects.of(each).add(conversion);
    }
    scope.node.addValidation({ validate: () => conversion.problems() });
  }

  private constructor(
    private readonly scope: IConstruct,
    private readonly step: Step,
    private readonly extras: ServiceExtras,
  ) {}

  public visit(node: IConstruct): void {
    const narrowest = node.node.scopes.map((each) => Conversion.byScope.get(each)).filter(Boolean);
    if (isService(node) && narrowest.pop() === this && !Conversion.converted.has(node)) {
      Conversion.converted.add(node);
      this.convert(node);
    }
  }

  private convert(service: CfnResource): void {
    const added: Json = { ServiceToken: exportedToken(CUSTOM), ...asProperties(this.extras) };
    const properties =
      this.step === "services" ? added : { ...added, ...this.move(service, added) };
    service.addOverride("Type", CUSTOM);
    for (const [name, value] of Object.entries(properties)) {
      service.addPropertyOverride(name, value);
    }
  }

  /** Returns the properties that tie the custom resource to the native one. */
  private move(service: CfnResource, added: Json): Json {
    const stack = service.stack;
    if (stack.templateOptions.transforms?.includes("AWS::CodeDeployBlueGreen")) {
      Annotations.of(service).addError(
        "The AWS::CodeDeployBlueGreen transform works on the native type only. " +
          "Move to ECS's own blue/green deployments first.",
      );
    }
    const from = stack.resolve(service.logicalId) as string;
    const names = [...Object.keys(added), "AdoptFrom", "MovedFrom"];
    const native = new RetainedService(service, from, names);
    rename(service, from);
    keepExports(service, native);
    if (this.step === "adopt") {
      return { AdoptFrom: native.ref, MovedFrom: from };
    }
    stack.node.tryRemoveChild(native.node.id);
    return { MovedFrom: from };
  }

  private problems(): string[] {
    const services = this.scope.node.findAll().filter(isService);
    if (services.length === 0 && !Stack.isStack(this.scope) && !Stage.isStage(this.scope)) {
      return [`Settle.${this.step} found no ECS service here. An imported one cannot be taken.`];
    }
    return services
      .filter((service) => !Conversion.converted.has(service))
      .map(
        (service) =>
          `Settle.${this.step} did not reach ${service.node.path}, whose stage was made after the ` +
          "call or synthesized before it. Call it on the stage, or inside it.",
      );
  }
}

function isService(node: IConstruct): node is CfnResource {
  const isCopy = node instanceof RetainedService;
  return !isCopy && CfnResource.isCfnResource(node) && node.cfnResourceType === NATIVE;
}
