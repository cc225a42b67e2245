"""What ECS says while it catches up, and what this resource waits for."""

from cfn_settle.core.rules import (
    LIKELY_TYPO,
    OTHER_RESOURCE,
    PROPAGATION,
    WRITE_RETRY,
    Denial,
    Lag,
    Pace,
    Wait,
)
from cfn_settle.ecs_common import rules as common
from cfn_settle.ecs_common.stops import BUDGETS, Kind

# With jitter, under 5 s between polls for a task's first 5 minutes.
TASK_POLL = Pace(shortest=2, share=1 / 100, longest=10)

NO_INSTANCES = Lag(
    name="no-instances",
    operations=("RunTask",),
    code="InvalidParameterException",
    message="No Container Instances were found",
    budget=OTHER_RESOURCE,
    advice="Cluster {cluster} has no instances. Add some, or set LaunchType: FARGATE.",
)
NO_CAPACITY = Wait(
    name="no-capacity",
    budget=BUDGETS[Kind.CAPACITY],
    pace=WRITE_RETRY,
    advice="Check the cluster's capacity.",
)
FAILED_START = Wait(
    name="task-failed-to-start",
    budget=BUDGETS[Kind.TRANSIENT],
    pace=WRITE_RETRY,
    advice="Correct what the stop reason names.",
)
EARLIER_TASK = Wait(
    name="earlier-task",
    pace=TASK_POLL,
    advice="No new task was started. Deploy again once it has ended.",
)
TASK_RUNNING = Wait(name="task-running", pace=TASK_POLL, advice="It did not end in time.")
TASK_STOPPING = Wait(
    name="task-stopping",
    pace=TASK_POLL,
    advice="Check its containers' StopTimeout, then delete again.",
)

RULES = (
    Lag(
        name="task-definition-not-visible",
        operations=("DescribeTaskDefinition",),
        code="ClientException",
        message="Unable to describe task definition",
        budget=LIKELY_TYPO,
        advice=common.TASK_DEFINITION_NOT_FOUND.advice,
    ),
    Lag(
        name="task-role-not-assumable",
        operations=("RunTask",),
        code="ClientException",
        message="unable to assume the role",
        budget=PROPAGATION,
        advice="ECS cannot assume the role that AWS names below. Check that it exists, and that it "
        "trusts ecs-tasks.amazonaws.com.",
    ),
    NO_INSTANCES,
    Lag(
        name="task-not-found",
        operations=("StopTask",),
        code="InvalidParameterException",
        message="task was not found",
        budget=PROPAGATION,
        advice="ECS lists task {task}, yet refuses to stop it.",
    ),
    NO_CAPACITY,
    FAILED_START,
    EARLIER_TASK,
    TASK_RUNNING,
    TASK_STOPPING,
    # A cluster that is not allowed is denied sooner, at ListTasks.
    Denial(action="ecs:RunTask", parameter="EcsTaskDefinitionArns"),
    *common.RULES,
)
