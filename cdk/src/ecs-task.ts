import {
  CfnResource,
  IResolvable,
  ITaggableV2,
  Lazy,
  Stack,
  TagManager,
  TagType,
} from "aws-cdk-lib";
import { BaseService, TaskDefinition } from "aws-cdk-lib/aws-ecs";
import { Construct } from "constructs";
import { CommonExtras } from "./extras";
import { asProperties, exportedToken, fromDeclaration } from "./template";

const TYPE = "Custom::EcsTask";
const FROM_THE_SERVICE = [
  "CapacityProviderStrategy",
  "Cluster",
  "LaunchType",
  "NetworkConfiguration",
  "PlacementConstraints",
  "PlacementStrategies",
  "PlatformVersion",
];

/** A request that runs a task. */
export enum RunOn {
  /** The deploy that adds the task. */
  CREATE = "Create",
  /** A deploy that changes it, as by a new task definition. */
  UPDATE = "Update",
}

/** What happens to a task that is still running at `serviceTimeout`. */
export enum OnTimeout {
  /** It runs on, and the next run waits for it. */
  LEAVE = "Leave",
  /** It is stopped. */
  STOP = "Stop",
}

/** What `Custom::EcsTask` takes besides the settings of RunTask. */
export interface TaskExtras extends CommonExtras {
  /**
   * The name of the container whose exit code counts, and which the overrides go to.
   *
   * @default - the task definition's default container
   */
  readonly container?: string;

  /**
   * Overrides the container's command.
   *
   * @default - the task definition's
   */
  readonly command?: string[];

  /**
   * Variables to set in the container. The template shows them, so pass no secret here.
   *
   * @default - only the task definition's
   */
  readonly environment?: Record<string, string>;

  /**
   * Overrides the task's CPU: units, or text such as `1 vCPU`.
   *
   * @default - the task definition's
   */
  readonly cpu?: string;

  /**
   * Overrides the task's memory: MiB, or text such as `2 GB`.
   *
   * @default - the task definition's
   */
  readonly memory?: string;

  /**
   * Which requests run the task. A rollback never does.
   *
   * @default [RunOn.CREATE, RunOn.UPDATE]
   */
  readonly runOn?: RunOn[];

  /**
   * Any text. A change runs the task again.
   *
   * @default - none
   */
  readonly trigger?: string;

  /**
   * What happens to a task that is still running at `serviceTimeout`.
   *
   * @default OnTimeout.LEAVE
   */
  readonly onTimeout?: OnTimeout;
}

/**
 * Where and when a task runs.
 *
 * Give at least one of `before`, `after` and `service`. Each service must be in the task's stack.
 */
export interface EcsTaskProps extends TaskExtras {
  /**
   * Services that are deployed only once the task has succeeded.
   *
   * @default - none
   */
  readonly before?: BaseService[];

  /**
   * Services that are deployed first. If the task then fails, they roll back.
   *
   * A new task definition of any of them runs the task again.
   *
   * @default - none
   */
  readonly after?: BaseService[];

  /**
   * The service whose cluster, network, capacity, placement and task definition the task takes.
   *
   * @default - the first of `before`, or else of `after`
   */
  readonly service?: BaseService;

  /**
   * What to run.
   *
   * @default - the service's task definition
   */
  readonly taskDefinition?: TaskDefinition;
}

/** Runs a task once inside the deploy, such as a migration or a smoke test. */
export class EcsTask extends Construct implements ITaggableV2 {
  /** The tags of the task. */
  public readonly cdkTagManager = new TagManager(TagType.KEY_VALUE, TYPE);

  /** The `Custom::EcsTask`. Its `addPropertyOverride` sets any other of RunTask's settings. */
  public readonly resource: CfnResource;

  public constructor(scope: Construct, id: string, props: EcsTaskProps) {
    super(scope, id);
    const { before = [], after = [], service: given, taskDefinition, ...extras } = props;
    const service = given ?? before.at(0) ?? after.at(0);
    if (!service) {
      throw new Error(
        `${this.node.path} needs a service to run like: give before, after or service.`,
      );
    }
    const outside = [service, ...before, ...after].find((each) => each.stack !== Stack.of(this));
    if (outside) {
      throw new Error(`${this.node.path} must be in the stack of ${outside.node.path}.`);
    }
    if (before.some((each) => after.includes(each))) {
      throw new Error(`${this.node.path} cannot run both before and after the same service.`);
    }

    const definition = taskDefinition ?? service.taskDefinition;
    const triggers = [
      extras.trigger,
      ...after.map((each) => each.taskDefinition.taskDefinitionArn),
    ];
    const inherited = FROM_THE_SERVICE.map((name): [string, unknown] => [
      name,
      fromDeclaration(resourceOf(service), ({ Properties }) => Properties?.[name]),
    ]);
    this.resource = new CfnResource(this, "Resource", {
      type: TYPE,
      properties: {
        ServiceToken: exportedToken(TYPE),
        ...Object.fromEntries(inherited),
        ...asProperties({
          ...extras,
          container:
            extras.container ??
            Lazy.string({ produce: () => definition.defaultContainer?.containerName }),
          trigger: triggers.filter(Boolean).join(" ") || undefined,
          environment: extras.environment && asPairs(extras.environment),
          taskDefinition: taskDefinition?.taskDefinitionArn ?? revisionOf(service),
          tags: this.cdkTagManager.renderedTags,
        }),
      },
    });

    // A task definition refers to its roles, but not to the policies that are attached to them.
    this.node.addDependency(definition, definition.taskRole);
    if (definition.executionRole) {
      this.node.addDependency(definition.executionRole);
    }
    // A service's construct also holds its security group, which the task needs first.
    for (const each of before) {
      resourceOf(each).addResourceDependency(this.resource);
    }
    for (const each of after) {
      this.resource.addResourceDependency(resourceOf(each));
    }
  }
}

function resourceOf(service: BaseService): CfnResource {
  return service.node.defaultChild as CfnResource;
}

/**
 * The service's task definition. Under CodeDeploy or `TaskDefinitionRevision.LATEST` the service
 * names only the family, which no release changes, so the task would never run again.
 */
function revisionOf(service: BaseService): IResolvable {
  const { family, taskDefinitionArn } = service.taskDefinition;
  return fromDeclaration(resourceOf(service), ({ Properties }) => {
    const named = Properties?.TaskDefinition;
    const isFamily = JSON.stringify(named) === JSON.stringify(service.stack.resolve(family));
    return isFamily ? taskDefinitionArn : named;
  });
}

function asPairs(environment: Record<string, string>): object[] {
  return Object.entries(environment).map(([Name, Value]) => ({ Name, Value }));
}
