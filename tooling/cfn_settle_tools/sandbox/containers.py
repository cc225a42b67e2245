"""No container runs on the sandbox. What one would do is read off its image and its command."""

import re

from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.local_aws.ecs import Ecs, Fate, Script, TaskDefinition

_MISSING_IMAGE = re.compile(":[^:/]*(missing|does-not-exist|no-such-tag)[^:/]*$")
_RUNS_FOR = 4
_OF_A_TASK = ("NetworkMode", "TaskRoleArn", "ExecutionRoleArn", "RequiresCompatibilities")
_OF_A_CONTAINER = ("Name", "Image", "Command")


def definition(properties: Json) -> TaskDefinition:
    """The model's form of an AWS::ECS::TaskDefinition."""
    containers = [_container(each) for each in properties.get("ContainerDefinitions", [])]
    described = _api_form(properties, _OF_A_TASK) | {"containerDefinitions": containers}
    return TaskDefinition(_fate(containers), log=(), described=described)


def script(ecs: Ecs, task: Json) -> Script:
    """What a one-off task does."""
    described = ecs.task_definition(task["taskDefinitionArn"])[1].described
    overrides = task.get("overrides", {}).get("containerOverrides", [])
    essential = [each for each in described.get("containerDefinitions", []) if each["essential"]]
    main: Json = next((each for each in overrides + essential if "command" in each), {})
    return _script_of(main)


def _fate(containers: list[Json]) -> Fate:
    if any(_MISSING_IMAGE.search(str(each.get("image"))) for each in containers):
        return "bad-image"
    essential = (each for each in containers if each["essential"])
    return "exits" if any(_script_of(each).exit_code for each in essential) else "runs"


def _script_of(container: Json) -> Script:
    """Follows a command as far as it only echoes, sleeps and exits. Past that, it succeeds."""
    line = re.sub(r"^\S*sh -\w*c ", "", " ".join(map(str, container.get("command", []))))
    log = []
    for statement in re.split(";|&&", line):
        match statement.strip().split(" ", 1):
            case ["echo", text] if not re.search("[|$`]", text):
                log.append(text.strip("'\""))
            case ["exit", code] if code.isdecimal():
                return Script(_RUNS_FOR, int(code), log=tuple(log))
            case ["sleep", _]:
                pass
            case _:
                break
    return Script(_RUNS_FOR, log=tuple(log))


def _container(written: Json) -> Json:
    container = _api_form(written, _OF_A_CONTAINER)
    container["essential"] = str(written.get("Essential")).lower() != "false"
    if logging := written.get("LogConfiguration"):
        container["logConfiguration"] = _api_form(logging, ("LogDriver", "Options"))
    return container


def _api_form(written: Json, names: tuple[str, ...]) -> Json:
    return {name[0].lower() + name[1:]: written[name] for name in names if name in written}
