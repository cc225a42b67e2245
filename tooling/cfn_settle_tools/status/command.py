"""The command line of `cfn-settle status`."""

import argparse
import json

from cfn_settle_tools.account import terminal
from cfn_settle_tools.account.command import add_account_options, reporting_errors
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.status import report
from cfn_settle_tools.status.survey import survey
from cfn_settle_tools.status.watch import Watch

TROUBLE = 2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stack-name", metavar="NAME", help="with its nested stacks; the whole region unless given"
    )
    parser.add_argument(
        "--watch", action="store_true", help="follow the stack's deploy until it ends"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")
    add_account_options(parser)


def run(args: argparse.Namespace) -> int:
    return reporting_errors("status", lambda: _status(args))


def _status(args: argparse.Namespace) -> int:
    if args.watch and not args.stack_name:
        raise CannotRun("--watch needs --stack-name.")
    reader = Reader(args.profile, args.region)
    stack, deployed, result = args.stack_name, True, ""
    if args.watch:
        watch = Watch(reader, stack, stderr=args.format == "json")
        # By its id, a stack can still be read once the deploy has deleted it.
        stack, deployed = watch.stack_id, watch.follow()
        result = watch.result
    with terminal.spinner(f"Reading {args.stack_name or reader.region}"):
        status = survey(reader, stack, args.profile)
    if args.format == "json":
        print(json.dumps(report.as_json(status), indent=2))
    else:
        terminal.show(*report.as_text(status))
    if result:
        terminal.show(terminal.line(result), stderr=args.format == "json")
    return TROUBLE if status.in_trouble or not deployed else 0
