"""The command line of `cfn-settle plan`."""

import argparse
import json

from cfn_settle_tools.account import terminal
from cfn_settle_tools.account.command import add_account_options, reporting_errors
from cfn_settle_tools.plan import report
from cfn_settle_tools.plan.result import EXIT_CODES
from cfn_settle_tools.plan.settings import settings_for
from cfn_settle_tools.plan.stack import plan_deploy


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("template", metavar="TEMPLATE", help="a template, or a cdk.out folder")
    parser.add_argument(
        "--allow",
        nargs="+",
        action="extend",
        default=[],
        choices=EXIT_CODES,
        metavar="KIND",
        help="exit 0 in spite of these: %(choices)s",
    )
    parser.add_argument("--format", choices=["text", "markdown", "json"], default="text")
    sam = parser.add_argument_group("as in sam deploy")
    sam.add_argument("--stack-name", metavar="NAME")
    sam.add_argument(
        "--parameter-overrides",
        nargs="+",
        action="extend",
        metavar="NAME=VALUE",
        help="also ParameterKey=NAME,ParameterValue=VALUE and file://PATH",
    )
    sam.add_argument("--config-file", metavar="PATH", help="in place of samconfig.toml")
    sam.add_argument("--config-env", metavar="NAME", help="the config file's environment")
    add_account_options(sam)


def run(args: argparse.Namespace) -> int:
    return reporting_errors("plan", lambda: _plan(args))


def _plan(args: argparse.Namespace) -> int:
    settings = settings_for(args)
    with terminal.spinner(f"Reading stack {settings.stack_name}"):
        plan = plan_deploy(settings)
    stopped_by = plan.stopped_by(args.allow)
    if args.format == "json":
        print(json.dumps(report.as_json(plan, stopped_by), indent=2))
    elif args.format == "markdown":
        print(report.as_markdown(plan, stopped_by))
    else:
        terminal.show(*report.as_text(plan, stopped_by))
    return sum(EXIT_CODES[kind] for kind in stopped_by)
