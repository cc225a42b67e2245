"""Runs cfn-lint with our rules and our loader. The options, output and exit codes are its own."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from cfnlint.config import ConfigMixIn
from cfnlint.context import ParameterSet
from cfnlint.exceptions import CfnLintExitException
from cfnlint.match import Match
from cfnlint.rules import Rules
from cfnlint.rules.errors import ParseError
from cfnlint.runner import Runner
from cfnlint.runner.deployment_file.runner import expand_deployment_files
from cfnlint.runner.parameter_file.runner import expand_parameter_files
from cfnlint.runner.template.runner import _run_template
from yaml import YAMLError

from cfn_settle.core.request import Json
from cfn_settle_tools.template import cdk, loading, pack, parameters, size
from cfn_settle_tools.template.evaluation import as_declared, section
from cfn_settle_tools.template.files import STANDARD_INPUT, File, Unreadable, read_text
from cfn_settle_tools.template.lint import rules
from cfn_settle_tools.template.references import branches
from cfn_settle_tools.text import printable

_RESOURCE_TYPE = re.compile(rb"""Type["']?\s*:\s*["']?(AWS|Custom)::""")
_RC_FILES = (".cfnlintrc", ".cfnlintrc.yaml", ".cfnlintrc.yml")
_PARAMETER_VALUES = "E2900"
_NESTED_TEMPLATES = {
    "AWS::CloudFormation::Stack": "TemplateURL",
    "AWS::Serverless::Application": "Location",
}


class CannotRun(Exception):
    pass


class _Config(ConfigMixIn):
    """Adds cdk.out folders, and the parameter values that our own reader has loaded."""

    def __init__(self, arguments: list[str], given: parameters.Values) -> None:
        self.given = given
        self._declared: Json = {}
        self.undeclared = set(given)
        self.from_cdk = False
        super().__init__(arguments)

    def set_template_args(self, template: Json) -> None:
        super().set_template_args(template)  # type: ignore[no-untyped-call]
        self._declared = section(template, "Parameters")
        self.undeclared -= self._declared.keys()

    @property
    def parameters(self) -> list[ParameterSet]:
        """cfn-lint wants a list parameter split, which no parameter file of AWS's does."""
        values = {
            name: as_declared(value.strip(), section(self._declared, name))
            for name, value in self.given.items()
            # Each stack of a CDK app takes those that it declares.
            if value is not None and (name in self._declared or not self.from_cdk)
        }
        return [ParameterSet(source=None, parameters=values)] if values else super().parameters

    def _glob_filenames(self, filenames: Sequence[str], raise_exception: bool = True) -> list[str]:
        """Keep a name that matches nothing, so that the reader can say why."""
        found: list[str] = []
        for name in filenames:
            if cdk.is_assembly(name):
                self.from_cdk = True
                found += (stack.file for stack in cdk.stacks_in(name))
            else:
                matching = [] if os.path.exists(name) else glob.glob(name, recursive=True)
                found += matching or [name]
        return sorted(map(os.path.normpath, found))


class _Runner(Runner):
    config: _Config

    def __init__(self, arguments: list[str], given: parameters.Values) -> None:
        named = [value for flag, value in pairwise(arguments) if flag == "--config-file"]
        usual = (folder / name for folder in (Path(), Path.home()) for name in _RC_FILES)
        _require_readable(*named, *usual)
        super().__init__(_Config(arguments, given))
        _require_readable(*self.config.parameter_files, *self.config.deployment_files)
        for rule in Rules.create_from_module(rules.__name__).values():
            self.rules.setdefault(rule.id, rule)

    def run(self) -> Iterator[Match]:
        # A parameter with UsePreviousValue has no value here, and is not missing.
        kept = [name for name, value in self.config.given.items() if value is None]
        not_missing = {(_PARAMETER_VALUES, f"{name!r} is a required property") for name in kept}
        for match in self._matches():
            if (match.rule.id, match.message) in not_missing:
                continue
            if self.config.format not in {"json", "sarif"}:  # Both escape text themselves.
                filename = match.filename and printable(match.filename)
                match = replace(match, message=printable(match.message), filename=filename)
            yield match
        if self.config.from_cdk and self.config.undeclared:
            raise CannotRun(f"no stack has a parameter {min(self.config.undeclared)}.")

    def _matches(self) -> Iterator[Match]:
        """In place of cfn-lint's own loop, which reads the files itself, as plain UTF-8."""
        deployments = self.config.deployment_files
        expand = expand_deployment_files if deployments else expand_parameter_files
        # One configuration for each of those files, or None with the findings in that file.
        configs = list(expand(self.config))
        if not deployments and not any(config for config, _ in configs):
            configs.append((self.config, []))
        for config, matches in configs:
            yield from matches
            if config:
                for filename in config.templates or [STANDARD_INPUT]:
                    yield from self._in_file(filename, config)

    def _in_file(self, filename: str, config: ConfigMixIn) -> Iterator[Match]:
        try:
            template = loading.parse(read_text(filename))
            _check_nested(filename, template)
        except Unreadable as error:
            if not config.ignore_bad_template and self.rules.is_rule_enabled(ParseError(), config):
                yield from (
                    replace(match, filename=error.filename or filename)
                    for match in _as_matches(error)
                )
        else:
            yield from _run_template(filename, template, config, self.rules)


def report(arguments: list[str], given: parameters.Values) -> int:
    """Print the findings as cfn-lint does for these arguments, and return its exit code."""
    with _explained():
        runner = _Runner(arguments, given)
        try:
            # With every template ignored, cfn-lint would read standard input.
            if runner.config.templates != []:
                runner.cli()
        except SystemExit as finished:
            return int(finished.code or 0)
    return 0


def errors_in(filename: str, template: Json, values: Mapping[str, str], region: str) -> list[Match]:
    """The errors that `cfn-settle check` finds in a loaded template. `.cfnlintrc` applies."""
    with _explained():
        _check_nested(filename, template)
        runner = _Runner(["--regions", region, "--", filename], dict(values))
        if runner.config.templates == []:
            return []
        # Transforms change the template that they are given.
        matches = _run_template(filename, deepcopy(template), runner.config, runner.rules)
        errors = [match for match in matches if match.rule.severity == "error"]
    return sorted(errors, key=lambda match: match.linenumber)


def may_be_template(filename: str) -> bool:
    """Judged by its bytes, as another kind of file may have any size and any encoding."""
    try:
        data = Path(filename).read_bytes()
    except OSError:
        return True  # It is standard input, a cdk.out folder, or the loader's to report.
    return bool(_RESOURCE_TYPE.search(data.replace(b"\0", b"")))  # UTF-16 pads ASCII with zeros.


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (CfnLintExitException, Unreadable) as error:
        raise CannotRun(str(error)) from None
    except (YAMLError, UnicodeDecodeError) as error:
        raise CannotRun(f"cfn-lint's configuration is not YAML in UTF-8: {error}") from None
    except ImportError as error:
        raise CannotRun(f'{error}. For this format: pip install "cfn-lint[junit,sarif]"') from None


def _require_readable(*paths: Path | str) -> None:
    """cfn-lint opens these itself. It has no limit on size, and passes over what is not UTF-8."""
    for name in filter(os.path.isfile, map(str, paths)):
        with loading.naming(name):
            file = File.read(name)
            if file.encoding != "utf-8":
                raise Unreadable("cfn-lint reads this file in UTF-8 only. Save it as UTF-8.")
            size.check_aliases(file.text)


def _check_nested(filename: str, template: Json) -> None:
    """cfn-lint opens a nested stack's template if that is a local path."""
    for type_name, key in _NESTED_TEMPLATES.items():
        for stack in pack.of_type(template, type_name).values():
            for _, location in branches(section(stack, "Properties").get(key)):
                _require_readable(Path(filename).parent / str(location))


def _as_matches(error: Unreadable) -> list[Match]:
    if isinstance(error, loading.ParseFindings):
        return error.matches
    line = error.line
    return [Match(error.cause, ParseError(), None, line, linenumberend=line, columnnumberend=2)]
