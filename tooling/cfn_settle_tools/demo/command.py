"""The command line of `cfn-settle demo`."""

import argparse
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError

from cfn_settle_tools import sandbox
from cfn_settle_tools.account import reader
from cfn_settle_tools.demo import user_template
from cfn_settle_tools.demo.deployer import Deployer, StepFailed
from cfn_settle_tools.demo.move import Move
from cfn_settle_tools.demo.rehearsal import Rehearsal
from cfn_settle_tools.demo.tour import Tour
from cfn_settle_tools.template import cdk
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.lint import runner
from cfn_settle_tools.text import printable

ACCOUNT = "111122223333"
REGION = "us-east-1"
STACK = "app"
_EXPLAINED = (BotoCoreError, reader.CannotRun, runner.CannotRun, sandbox.SandboxError, Unreadable)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Deploy the pack and a stack on a local AWS whose races last a few seconds each. "
        "It reads no credentials and calls nothing outside this machine, once it is installed."
    )
    parser.add_argument(
        "--template", metavar="FILE", help="create and delete your own template, or a cdk.out"
    )
    parser.add_argument(
        "--from",
        dest="earlier",
        metavar="OLD_TEMPLATE",
        action="append",
        default=[],
        help="create the stack from this, then update it to --template; repeat it for more deploys",
    )
    for option, meaning in {
        "--parameter": "a parameter of those templates; one without a value gets a placeholder",
        "--from-parameter": "a parameter's value in the --from templates, if it differs there",
    }.items():
        pair = _matching(r"(?s)\w+=.*", "NAME=VALUE")
        parser.add_argument(
            option, metavar="NAME=VALUE", type=pair, action="append", default=[], help=meaning
        )
    parser.add_argument(
        "--stack-name",
        metavar="NAME",
        type=_matching("[A-Za-z][A-Za-z0-9-]{0,127}", "a stack's name"),
        help=f"the stack's name, which also picks it from a cdk.out (default: {STACK})",
    )
    parser.add_argument(
        "--account",
        type=_matching("[0-9]{12}", "twelve digits"),
        help=f"the local account's number, for templates that spell it out (default: {ACCOUNT})",
    )
    parser.add_argument(
        "--region",
        type=_matching("(?!cn-)[a-z]{2}-[a-z]+-[0-9]", "a commercial region such as eu-west-1"),
        help=f"its region (default: {REGION})",
    )


def run(args: argparse.Namespace) -> int:
    if os.name != "posix":
        return _fail("The demo needs Linux, macOS or WSL.")
    for option, value in {
        "--from": args.earlier,
        "--parameter": args.parameter,
        "--stack-name": args.stack_name,
    }.items():
        if value and args.template is None:
            return _fail(f"{option} is for a template of your own. Name one with --template.")
    if args.from_parameter and not args.earlier:
        return _fail("--from-parameter is for an earlier template. Name one with --from.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        (_tour if args.template is None else _rehearse)(args)
    except ClientError as error:
        return _fail(f"{error.operation_name} was refused. {error.response['Error']['Message']}")
    except _EXPLAINED as error:
        return _fail(*str(error).splitlines())
    except StepFailed as error:
        return _fail(*error.args)
    return 0


def _tour(args: argparse.Namespace) -> None:
    with _deployer(args.account or ACCOUNT, args.region or REGION) as deployer:
        Tour(deployer).run()
        Move(deployer).run()


def _rehearse(args: argparse.Namespace) -> None:
    given = dict(pair.split("=", 1) for pair in args.parameter)
    formerly = dict(pair.split("=", 1) for pair in args.from_parameter)
    *earlier, last = [cdk.one_stack(p, args.stack_name) for p in (*args.earlier, args.template)]
    templates = [user_template.load(each.file, given | formerly) for each in earlier]
    user_template.require_declared(formerly, templates)
    templates.append(user_template.load(last.file, given))
    user_template.require_declared(given, templates)
    region = args.region or last.region or REGION
    user_template.check(templates, region)
    with _deployer(args.account or last.account or ACCOUNT, region) as deployer:
        Rehearsal(deployer, args.stack_name or last.name or STACK).run(templates)


@contextmanager
def _deployer(account: str, region: str) -> Iterator[Deployer]:
    with sandbox.running(account, region) as local:
        began, deployer = time.monotonic(), Deployer(local)
        yield deployer
        deployer.reporter.summary()
        took = time.monotonic() - began
        deployer.console.heading(f"Done in {took:.0f} s of real time, on emulators and not on AWS.")


def _matching(pattern: str, expected: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
        return text

    return parse


def _fail(*lines: str) -> int:
    print("cfn-settle demo:", "\n".join(map(printable, lines)), file=sys.stderr)
    return 1
