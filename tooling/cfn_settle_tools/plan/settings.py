"""The stack, credentials and parameters that `sam deploy` would use, from the same places."""

import argparse
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.core.schema import suggestion
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.template import cdk, parameters
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import read_text
from cfn_settle_tools.template.loading import load_data, naming

_CONFIG_FILES = ("samconfig.toml", "samconfig.yaml", "samconfig.yml")
_VALUE = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\\.|[^\s"\\])*)"""
_OVERRIDE = re.compile(
    rf"""\s*(?:ParameterKey=(?P<kept>\w+),UsePreviousValue=[Tt]rue
    |(?:ParameterKey=(?P<key>\w+),ParameterValue|["']?(?P<name>\w+)["']?)=(?P<value>{_VALUE}))
    (?=\s|$)""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class Settings:
    """`config` names the SAM file and environment that were read. `account` is a CDK stack's."""

    template: Path
    stack_name: str
    profile: str | None = None
    region: str | None = None
    overrides: dict[str, str] = field(default_factory=dict)
    config: str = ""
    account: str = ""

    def notes(self, declared: list[str]) -> Iterator[str]:
        if self.config:
            yield f"Settings were read from {self.config}."
        for name in sorted(self.overrides.keys() - declared):
            hint = suggestion(name, declared)
            yield f"The template has no parameter {name}, so it is ignored.{hint}"


def settings_for(args: argparse.Namespace) -> Settings:
    """An option replaces the file's setting whole: SAM does not merge two sets of overrides."""
    stack = _stack_in(args.template, args.stack_name)
    path = _config_file(args.config_file, Path(stack.file))
    config = _deploy_section(path, args.config_env)

    def text(option: str) -> str | None:
        return str(getattr(args, option) or config.get(option) or "") or None

    if not (name := text("stack_name") or stack.name):
        raise CannotRun("Give --stack-name, or set stack_name in samconfig.toml.")
    try:
        given = args.parameter_overrides or config.get("parameter_overrides") or []
        overrides = _overrides(given, Path(), ())
    except parameters.BadParameters as error:
        raise CannotRun(str(error)) from None
    return Settings(
        template=Path(stack.file),
        stack_name=name,
        profile=text("profile"),
        # `cdk deploy` puts a stack in its own region, whatever the options say.
        region=stack.region or text("region"),
        overrides=overrides,
        config=f"{path} [{args.config_env or 'default'}]" if config else "",
        account=stack.account,
    )


def _stack_in(template: str, name: str | None) -> cdk.Artifact:
    stack = cdk.one_stack(template, name)
    if stack.name and name not in {None, stack.name}:
        # It may be the construct's id, which `cdk deploy` takes. The plan would be of a new stack.
        raise CannotRun(f"{template} deploys stack {stack.name}, not {name}.")
    return stack


def _config_file(given: str | None, template: Path) -> Path | None:
    """SAM looks beside the template, and for a built one in the project's folder."""
    home = Path() if ".aws-sam" in template.parts else template.parent
    candidates = [home / given, Path(given)] if given else [home / name for name in _CONFIG_FILES]
    found = next((path for path in candidates if path.is_file()), None)
    if given and not found:
        raise CannotRun(f"The config file {given} does not exist.")
    return found


def _deploy_section(path: Path | None, environment: str | None) -> Json:
    if path is None:
        if environment:
            raise CannotRun(f"--config-env {environment} is given, and there is no samconfig.toml.")
        return {}
    document = _load(path)
    if not isinstance(document, dict):
        raise CannotRun(f"{path} is not a SAM config file: it holds no map of environments.")
    if environment and not section(document, environment):
        known = (name for name in document if section(document, name))
        raise CannotRun(f"{path} has no environment {environment}.{suggestion(environment, known)}")
    commands = section(document, environment or "default")
    return section(commands, "global", "parameters") | section(commands, "deploy", "parameters")


def _load(path: Path) -> Any:
    if path.suffix != ".toml":
        return load_data(str(path))
    try:
        with naming(str(path)):
            return tomllib.loads(read_text(str(path)), parse_float=str)
    except (ValueError, RecursionError) as error:
        raise CannotRun(f"{path}: {error}") from None


def _overrides(given: Any, folder: Path, including: tuple[Path, ...]) -> dict[str, str]:
    """SAM takes text, files, lists and maps, nested in any way. A later value wins."""
    match given:
        case {"ParameterKey": _}:
            return parameters.from_document([given])
        case {"$include": _}:
            parts = [
                _overrides(value if name == "$include" else {name: value}, folder, including)
                for name, value in given.items()
            ]
        case dict():
            return parameters.from_document(given)
        case list():
            parts = [_overrides(item, folder, including) for item in given]
        case str() if given.startswith("file://"):
            path = (folder / given.removeprefix("file://")).resolve()
            if path in including:
                raise CannotRun(f"{given} includes itself.")
            return _overrides(_load(path) or [], path.parent, (*including, path))
        case str() if given.lstrip().startswith(("[", "{")):
            try:
                return _overrides(json.loads(given, parse_float=str), folder, including)
            except ValueError as error:
                raise CannotRun(f"The parameter overrides are not valid JSON: {error}.") from None
        case _:
            return _pairs(str(given).strip())
    return {name: value for part in parts for name, value in part.items()}


def _pairs(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    position = 0
    while position < len(text):
        found = _OVERRIDE.match(text, position)
        if not found:
            # The rest may be part of a secret, so it is not quoted.
            where = f" after {[*values][-1]}" if values else ""
            raise CannotRun(
                f"The parameter overrides cannot be read{where}. Write NAME=VALUE, "
                "ParameterKey=NAME,ParameterValue=VALUE or file://PATH, and put quotes around a "
                """value with spaces: 'NAME="two words"'."""
            )
        if not found["kept"]:
            values[found["key"] or found["name"]] = _unquoted(found["value"])
        position = found.end()
    return values


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    return re.sub(r"""\\([ ,"'])""", r"\1", value)
