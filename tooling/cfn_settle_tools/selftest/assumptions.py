"""What the pack takes for granted about AWS, and no recording or document confirms.

docs/assumptions.md is generated from here. `tried_in` names the part of selftest with a probe.
"""

from typing import NamedTuple

QUICK, FULL, RAM = "quick", "full", "RAM"


class Assumption(NamedTuple):
    name: str
    statement: str
    if_wrong: str
    tried_in: str = ""


# fmt: off
_CLOUDFORMATION = (
    Assumption("request-date",
        "The response URL's `X-Amz-Date` is when the request was issued",
        "With an earlier date, budgets end early. With none, a late duplicate looks new, and one "
        "that comes an hour after its task ended can run it again."),
    Assumption("event-time",
        "A resource's IN_PROGRESS event is stamped within seconds of its request's date",
        "Much earlier, each request waits 35 s. Much later, the request takes itself for "
        "superseded, and fails."),
    Assumption("failed-create-id",
        "The events of a failed Create hold the id of its FAILED response",
        "The Create takes itself for cancelled and undoes its work, even with rollback disabled.",
        QUICK),
    Assumption("events-last",
        "Events, such as the DELETE_SKIPPED of `Retain`, are kept for the life of the stack",
        "A rollback can delete a target that was retained long before."),
    Assumption("root-shows-rollback",
        "When a rollback deletes a nested stack, its root's events say so",
        "That Delete leaves a share, and the next deploy finds no invitation."),
    Assumption("on-failure-delete",
        "A create that fails with `OnFailure=DELETE` goes to DELETE_IN_PROGRESS with no "
        "CREATE_COMPLETE before it",
        "Its Delete leaves a share, and the retry finds no invitation."),
    Assumption("express-is-shown",
        "In Express mode, `DescribeStacks` shows `DeploymentConfig` on the stack or its root while "
        "the operation runs",
        "What is not ready within 20 s is reported as a typo. Raise `RetryTimeout`."),
    Assumption("retained-is-listed",
        "`ListStackResources` lists a retained resource while its stack is deleted, and after",
        "Another resource that shares its target deletes it. `status` misses a service that a "
        "move left."),
    Assumption("tags-during-update",
        "`DescribeStacks` shows the new tags during an update",
        "The service gets the stack's earlier tags.",
        QUICK),
    Assumption("custom-id-lookup",
        "`DescribeStackResources` finds a custom resource by its physical id",
        "Deleting one stack leaves a share, or unshares a resource, that another stack uses.",
        QUICK),
    Assumption("native-id-lookup",
        "`DescribeStackResources` finds a native service by its ARN, and not after it was retained",
        "Adoption is allowed too soon, or refused for good.",
        FULL),
    Assumption("stack-read-lag",
        "Stack reads are at most 30 s behind, by about as much from one to the next, and lack only "
        "the newest events",
        "An Update can overwrite its rollback. A failed attempt's Delete can remove what its retry "
        "made, or a renamed resource's target."),
)

_ECS = (
    Assumption("error-wording",
        "Errors are worded as the retry rules have them. Those for a late capacity provider, "
        "subnet or security group, and for any new role but an EBS one, are inferred",
        "That error fails at once, with AWS's text."),
    Assumption("event-wording",
        "Service events and stopped tasks are worded as the rollout's tables have them",
        "An unknown event is waited out until `ServiceTimeout`. An unknown stop counts as a "
        "failed task."),
    Assumption("settings-read-back",
        "Hooks, TLS, Lattice and EBS settings read back as sent, or not at all",
        "The request fails after 5 minutes and names the property."),
    Assumption("gateway-connectors",
        "An empty list clears `GatewayConnectors`",
        "Removing it fails or does nothing."),
    Assumption("empty-update",
        "`UpdateService` with no settings changes nothing, and answers with the current service",
        "A rollback with nothing to undo fails, or restarts the tasks.",
        QUICK),
    Assumption("classic-steady-state",
        "Behind a Classic Load Balancer, every rollout and scale-up ends with a steady-state event",
        "The request waits until `ServiceTimeout`."),
    Assumption("bake-in-progress",
        "`rolloutState` is `IN_PROGRESS` during any bake, as it is during an alarm's",
        "`Stable` succeeds before the bake has ended."),
    Assumption("first-revision",
        "A service's first deployment has a revision, which shows the capacity that it ran on",
        "A move from a capacity provider to `LaunchType` is tried in place and read back, where it "
        "could have been foreseen."),
    Assumption("target-group-attached",
        "`DescribeTargetGroups` lists a load balancer at about the time that ECS accepts the group",
        "A late listener is noticed up to 30 s later."),
    Assumption("network-not-cleared",
        "ECS cannot remove a service's `NetworkConfiguration`",
        "Removing it replaces the service needlessly."),
    Assumption("linked-role-default",
        "Leaving out `Role` is the same as giving the service-linked role",
        "A service whose template names that role is refused, with AWS's text."),
    Assumption("stop-to-deregistered",
        "`StopServiceDeployment` can roll back to a revision whose task definition is deregistered",
        "The rollback deploys the old template's task definition, as the native type does."),
    Assumption("draining-task",
        "`ListTasks` lists a draining task as `STOPPED`, with a stop reason and no `stoppedAt`",
        "A drain of over 10 minutes on a full cluster is taken for a lack of capacity."),
    Assumption("stopped-counts",
        "A `STOPPED` service deployment keeps the task counts of the moment that it stopped",
        "A rollback passes over a release that was still draining, and returns to the one before."),
    Assumption("rolling-bake",
        "A rolling deployment bakes after its old tasks have gone",
        "One whose bake outlasts `ServiceTimeout` fails."),
    Assumption("hook-role",
        "A lifecycle hook's role is passed to `ecs.amazonaws.com`, as an infrastructure role is",
        "`iam:PassRole` is denied."),
    Assumption("run-task-grants",
        "`RunTask` needs no more than `iam:PassRole` for both roles, and `ecs:TagResource` with "
        "`ecs:CreateAction`",
        "The task is not run, and the reason names the denied action."),
    Assumption("stop-task-tag",
        "`StopTask` is authorized with the task's tags",
        "`OnTimeout: Stop`, and the Delete of a running task, are denied."),
    Assumption("failed-to-start",
        "A task with `TaskFailedToStart`, no `startedAt` and no exit code has run nothing",
        "A one-off command can run twice."),
    Assumption("container-order",
        "`DescribeTasks` does not show a container `RUNNING` for more than 10 s after it shows one "
        "`STOPPED` that ended later",
        "A run beside an essential sidecar fails though its container ended by itself."),
)

_EC2 = (
    Assumption("profile-names",
        "Profile names are unique whatever their case",
        "Two such profiles are taken for one."),
    Assumption("profile-lag",
        "IAM shows a new profile within 20 s",
        "It is reported as a typo. Raise `RetryTimeout`."),
    Assumption("profile-checked-first",
        "`AssociateIamInstanceProfile` checks `iam:PassRole` before it looks for an existing "
        "association",
        "A denial by a permissions boundary or an SCP is found only after a stopped instance's "
        "profile is detached. One by `InstanceRoleArns` is still found before."),
)

_RAM = (
    Assumption("accept-same-token",
        "Accepting an invitation again succeeds with the same client token",
        "A repeated request holds the membership as adopted, and Delete stays in the share.",
        RAM),
    Assumption("accept-other-token",
        "Accepting an invitation again fails with another client token",
        "An adopted membership counts as accepted, and Delete leaves the share.",
        RAM),
    Assumption("leave-authorization",
        "Leaving a share is authorized against the share's ARN, which has its owner's account",
        "Leaving is denied.",
        RAM),
    Assumption("left-share-unlisted",
        "A share that was left is unlisted, unknown or `DELETED`",
        "Delete waits until `ServiceTimeout`.",
        RAM),
    Assumption("shared-again",
        "Sharing a resource again gives its association a new `creationTime`",
        "A repeated request holds it as adopted, and Delete keeps the association."),
    Assumption("associated-twice",
        "Associating a resource that is already in the share keeps its `creationTime`",
        "After a stale read it is held as created, and Delete removes it.",
        RAM),
    Assumption("resolver-delete",
        "Resolver allows the delete once `ShareStatus` is `NOT_SHARED`",
        "`RSLVR-01203` remains possible.",
        RAM),
    Assumption("resolver-listing",
        "A shared resource can be used once Resolver lists it",
        "A resource that depends on the accepter can still fail with `RSLVR-00703`."),
    Assumption("resolver-grants",
        "Sharing a Resolver query log config takes only its Get and Put policy actions. The same "
        "is known of a rule group, and inferred for a rule",
        "Add the rest through `RamSharingPolicyArns`.",
        RAM),
)

_COMMANDS = (
    Assumption("rewritten-reference",
        "A resource is left alone when a reference in it is rewritten to one with the same value, "
        "though a change set may predict a replacement",
        "The first deploy of a move updates or replaces what refers to the service.",
        FULL),
    Assumption("policy-change",
        "A change of only a native service's deletion policies starts no deployment",
        "The first deploy of a move restarts the tasks.",
        FULL),
    Assumption("import-beside-custom",
        "A service can be imported while a custom resource of the stack has its ARN as physical id",
        "The way back fails at its first step. Retain and remove the custom resource first.",
        FULL),
    Assumption("retain-except-on-create",
        "`RetainExceptOnCreate` deletes a resource when the update that created it rolls back, and "
        "retains one that a later update removes, also by its `Condition`",
        "A `finish` that is reverted leaves a second service, or `finish` deletes the service."),
    Assumption("import-parameters",
        "An import accepts `UsePreviousValue` for every parameter",
        "The command that `migrate` prints for the way back is refused. Give the values."),
    Assumption("native-arn-early",
        "A native service's events have its ARN while its create still waits",
        "`supervise` cannot follow a new native service."),
    Assumption("last-updated-time",
        "A stack's `LastUpdatedTime` is no later than the resource events of that operation",
        "`supervise --cancel` cancels nothing."),
    Assumption("blue-green-transform",
        "The `AWS::CodeDeployBlueGreen` transform cannot deploy a custom resource",
        "`check` and `migrate` refuse it needlessly."),
    Assumption("completed-event-properties",
        "A resource's last successful event holds its resolved properties, unless one is `NoEcho`",
        "`status` evaluates the deployed template, or says unknown.",
        QUICK),
    Assumption("generated-role-name",
        "A generated role name starts with at least 24 characters of the stack's name",
        "`plan` misjudges whether `EcsRoleArns` allows a role that does not exist yet."),
    Assumption("since-tag",
        "A service made within an hour of its `cfn-settle:since` tag is the pack's own",
        "`status` offers a delete command for a service whose tags were copied."),
    Assumption("pass-role-when-sent",
        "ECS checks `iam:PassRole` for a task definition's roles only when it is sent",
        "`plan` misses a denial."),
)

_ALL_SERVICES = (
    Assumption("read-lag",
        "Reads catch up within 10 s, and those of a new service or task within 5 minutes",
        "Delete can leave a target behind."),
)
# fmt: on

BY_AREA = {
    "cloudformation": _CLOUDFORMATION,
    "ecs": _ECS,
    "ec2": _EC2,
    "ram": _RAM,
    "commands": _COMMANDS,
    "all": _ALL_SERVICES,
}
ASSUMPTIONS = {each.name: each for area in BY_AREA.values() for each in area}
