"""The command line of `cfn-settle demo`."""

import argparse
import os
import re
import signal
import sys
import time
from collections.abc import Callable

from botocore.exceptions import BotoCoreError, ClientError

from cfn_settle.core.errors import AwsError
from cfn_settle_tools import sandbox
from cfn_settle_tools.account import reader
from cfn_settle_tools.demo import console, preflight
from cfn_settle_tools.demo.deployer import StepFailed
from cfn_settle_tools.demo.rehearsal import Rehearsal
from cfn_settle_tools.demo.tour import Tour
from cfn_settle_tools.template import cdk, parameters
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.lint import runner
from cfn_settle_tools.text import printable

ACCOUNT = "111122223333"
REGION = "us-east-1"
STACK = "app"
_EXPLAINED = (
    BotoCoreError,
    ClientError,
    reader.CannotRun,
    runner.CannotRun,
    sandbox.SandboxError,
    Unreadable,
)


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
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    if args.from_parameter and not args.earlier:
        return _fail("--from-parameter is for an earlier template. Name one with --from.")
    try:
        (_tour if args.template is None else _rehearse)(args)
    except AwsError as error:
        return _fail(f"{error.operation} was refused. {error.message}")
    except _EXPLAINED as error:
        return _fail(*str(error).splitlines())
    except StepFailed as error:
        return _fail(*error.args)
    return 0


def _tour(args: argparse.Namespace) -> None:
    own = {"--from": args.earlier, "--parameter": args.parameter, "--stack-name": args.stack_name}
    if option := next(filter(own.get, own), ""):
        raise StepFailed(f"{option} is for a template of your own. Name one with --template.")
    _play(Tour, args.account or ACCOUNT, args.region or REGION)


def _rehearse(args: argparse.Namespace) -> None:
    *earlier, last = [cdk.one_stack(p, args.stack_name) for p in (*args.earlier, args.template)]
    given, formerly = map(parameters.from_arguments, (args.parameter, args.from_parameter))
    name, region = args.stack_name or last.name or STACK, args.region or last.region or REGION
    templates = [preflight.load(each.file, given | formerly) for each in earlier]
    preflight.require_declared(formerly, templates)
    templates.append(preflight.load(last.file, given))
    preflight.require_declared(given, templates)
    preflight.check(templates, region)
    account = args.account or last.account or ACCOUNT
    _play(lambda local: Rehearsal(local, name, templates), account, region)


def _play(make: Callable[[sandbox.Sandbox], Tour | Rehearsal], account: str, region: str) -> None:
    with sandbox.running(account, region) as local:
        began, demo = time.monotonic(), make(local)
        demo.run()
        demo.reporter.summary()
        took = time.monotonic() - began
        console.heading(f"Done in {took:.0f} s of real time, on emulators and not on AWS.")


def _matching(pattern: str, expected: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
        return text

    return parse


def _fail(*lines: str) -> int:
    print("cfn-settle demo:", "\n".join(map(printable, lines)), file=sys.stderr)
    return 1
