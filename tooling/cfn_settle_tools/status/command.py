"""The command line of `cfn-settle status`."""

import argparse
import json
from functools import partial

from cfn_settle_tools.account import terminal
from cfn_settle_tools.account.command import add_account_options, reporting_errors
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import Stacks
from cfn_settle_tools.status import report, watch
from cfn_settle_tools.status.result import TROUBLE, states_in
from cfn_settle_tools.status.survey import survey
from cfn_settle_tools.watch.news import Feed

IN_TROUBLE = 2


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--stack-name", metavar="NAME", help="with its nested stacks; the whole region unless given"
    )
    add("--watch", action="store_true", help="follow the stack's deploy until it ends")
    add("--format", choices=["text", "json"], default="text")
    add_account_options(parser)


def run(args: argparse.Namespace) -> int:
    return reporting_errors("status", lambda: _status(args))


def _status(args: argparse.Namespace) -> int:
    if args.watch and not args.stack_name:
        raise CannotRun("--watch needs --stack-name.")
    reader = Reader(args.profile, args.region)
    show = partial(terminal.show, stderr=args.format == "json")
    name, deploy = args.stack_name, None
    if args.watch:
        root = Stacks(reader).named(name)
        deploy = watch.follow(reader, root, Feed(show))
        name = root.id  # By its id, a stack can still be read once the deploy has deleted it.
    with terminal.spinner(f"Reading {args.stack_name or reader.region}"):
        status = survey(reader, name, args.profile)
    if args.format == "json":
        print(json.dumps(status, indent=2))
    else:
        show(*report.as_text(status, whole_region=not name))
    if deploy:
        show(terminal.line(deploy.result(root.name)))
    failed = deploy and not deploy.succeeded
    return IN_TROUBLE if failed or TROUBLE.intersection(states_in(status)) else 0
