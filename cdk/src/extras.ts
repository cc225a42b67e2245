import { Duration } from "aws-cdk-lib";

/** What every type of the pack takes. */
export interface CommonExtras {
  /**
   * The ARN of the type's function.
   *
   * @default - the export `cfn-settle-<Type>` of the installed pack
   */
  readonly serviceToken?: string;

  /**
   * How long CloudFormation waits for an answer, an hour at most.
   *
   * @default Duration.hours(1)
   */
  readonly serviceTimeout?: Duration;

  /**
   * Replaces the budget of each targeted retry.
   *
   * @default - each retry's own budget
   */
  readonly retryTimeout?: Duration;
}

/** When a deploy of a service is done. */
export enum WaitFor {
  /** The deployment has completed. */
  STABLE = "Stable",
  /** The new revision takes all production traffic, and ECS goes on with the bake. */
  SERVING = "Serving",
  /** The service reads back as asked. */
  ACTIVE = "Active",
}

/** What `Custom::EcsService` takes besides the properties of `AWS::ECS::Service`. */
export interface ServiceExtras extends CommonExtras {
  /**
   * When a deploy of the service is done.
   *
   * @default WaitFor.STABLE
   */
  readonly waitFor?: WaitFor;

  /**
   * Fail once this many tasks of a deployment have failed and it still is not up.
   *
   * `0` turns off every early failure that is not ECS's own.
   *
   * @default - a rollout fails early only when it makes no progress
   */
  readonly maxFailedTasks?: number;

  /**
   * The time at the start of a deployment in which failed tasks do not fail it.
   *
   * @default - set by what stops the tasks
   */
  readonly failureGracePeriod?: Duration;

  /**
   * Properties that someone else also sets, spelt as in CloudFormation: `TaskDefinition`.
   *
   * Each is sent only when the template changes it.
   *
   * @default - none
   */
  readonly ignoreDrift?: string[];

  /**
   * More properties whose change replaces the service, spelt as in CloudFormation.
   *
   * @default - none
   */
  readonly replaceOnChange?: string[];

  /**
   * Take over the running service that `serviceName` names, which no stack may list.
   *
   * @default false
   */
  readonly adoptExisting?: boolean;
}
