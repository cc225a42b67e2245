"""The command line of `cfn-settle check`."""

import argparse
import io
import sys
from typing import Any

from cfn_settle_tools.text import printable

_IDS: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "ID"}
_VALUES: dict[str, Any] = {**_IDS, "metavar": "NAME=VALUE|FILE"}
_GATES = "deleted released retained removed added replacement refused in-place unknown"

# These mean what they mean to cfn-lint, and are passed to it.
_CFN_LINT_OPTIONS: dict[tuple[str, ...], dict[str, Any]] = {
    ("-f", "--format"): {
        "choices": ["quiet", "parseable", "json", "junit", "pretty", "sarif"],
        "help": "how to print findings",
    },
    ("-i", "--ignore-checks"): {**_IDS, "help": "rules to turn off"},
    ("-c", "--include-checks"): {**_IDS, "help": "rules to turn on, such as I"},
    ("-m", "--mandatory-checks"): {**_IDS, "help": "rules that a template cannot turn off"},
    ("-x", "--configure-rule"): {**_IDS, "metavar": "ID:KEY=VALUE", "help": "settings of rules"},
    ("-a", "--append-rules"): {**_IDS, "metavar": "PATH", "help": "more rules to run"},
    ("-r", "--regions"): {**_IDS, "metavar": "REGION", "help": "regions to check for"},
    ("--ignore-templates",): {**_IDS, "metavar": "PATH", "help": "templates to leave out"},
    ("--config-file",): {"metavar": "PATH", "help": "a file to use in place of .cfnlintrc"},
    ("--output-file",): {"metavar": "PATH", "help": "write the report here"},
    ("--non-zero-exit-code",): {
        "choices": ["informational", "warning", "error", "none"],
        "help": "the least severity that fails the command",
    },
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "templates",
        metavar="TEMPLATE",
        nargs="*",
        help="YAML, JSON, get-template output or a cdk.out folder; - is standard input",
    )
    parser.add_argument("--parameters", **_VALUES, help="parameter values of the deployment")
    parser.add_argument(
        "--skip-other-files",
        action="store_true",
        help="pass over files that declare no resource, as the pre-commit hook does",
    )
    update = parser.add_argument_group("what an update does")
    update.add_argument("--against", metavar="OLD", help="the template that is deployed now")
    update.add_argument("--old-parameters", **_VALUES, help="parameter values of the stack now")
    update.add_argument(
        "--fail-on",
        **{**_IDS, "metavar": "VERDICT"},
        choices=_GATES.split(),
        help="also fail if one of these may happen: %(choices)s",
    )
    shared = parser.add_argument_group("as in cfn-lint")
    for flags, settings in _CFN_LINT_OPTIONS.items():
        shared.add_argument(*flags, **settings)


def run(args: argparse.Namespace) -> int:
    # cfn-lint takes a second to import, which `--help` need not pay.
    from cfn_settle_tools.check import against
    from cfn_settle_tools.template import parameters
    from cfn_settle_tools.template.files import Unreadable
    from cfn_settle_tools.template.lint import runner

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A finding quotes the template, whose accents the terminal may have no bytes for.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if mistake := _usage_error(args):
            raise runner.CannotRun(mistake)
        if args.against:
            return against.compare(args)
        templates = args.templates
        if args.skip_other_files:
            templates = [*filter(runner.may_be_template, templates)]
        if args.templates and not templates:
            return 0
        given = parameters.read(args.parameters)
        return runner.report([*_cfn_lint_arguments(args), "--", *templates], given)
    except BrokenPipeError:
        raise
    except (runner.CannotRun, parameters.BadParameters, Unreadable, OSError) as error:
        message = "\n".join(map(printable, str(error).split("\n")))
        print(f"cfn-settle check: {message}", file=sys.stderr)
        return 1


def _usage_error(args: argparse.Namespace) -> str:
    if args.old_parameters and not args.against:
        return "--old-parameters needs --against."
    if args.fail_on and not args.against:
        return "--fail-on needs --against."
    if args.against and len(args.templates) != 1:
        return "--against compares one new template with the old one."
    if args.against and args.format not in {None, "json"}:
        return "--against prints text or json."
    return ""


def _cfn_lint_arguments(args: argparse.Namespace) -> list[str]:
    arguments = []
    for *_, flag in _CFN_LINT_OPTIONS:
        if given := getattr(args, flag.removeprefix("--").replace("-", "_")):
            arguments += [flag, *given] if isinstance(given, list) else [flag, given]
    return arguments
