"""The options and the error line of every command that reads an account."""

import argparse
import io
import sys
from collections.abc import Callable

from cfn_settle.core.errors import AwsError
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.text import printable

CANNOT_RUN = 1


def add_account_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--profile", help="the AWS profile to use")
    parser.add_argument("--region", help="the region to use")


def reporting_errors(command: str, work: Callable[[], int]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return work()
    except (CannotRun, AwsError, Unreadable) as error:
        print(f"cfn-settle {command}: {printable(str(error))}", file=sys.stderr)
        return CANNOT_RUN
