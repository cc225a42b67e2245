"""The command line of `cfn-settle supervise`."""

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from cfn_settle_tools.account.command import add_account_options, reporting_errors
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.supervise.cancel import CancellingReader
from cfn_settle_tools.supervise.report import Report
from cfn_settle_tools.supervise.supervision import Supervision
from cfn_settle_tools.supervise.supervisor import Signalled, Supervisor
from cfn_settle_tools.watch.watcher import Watcher


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stack-name", metavar="NAME", required=True, help="with its nested stacks"
    )
    parser.add_argument(
        "--cancel", action="store_true", help="cancel the update when a rollout has failed"
    )
    parser.add_argument("--format", choices=["text", "markdown"], default="text")
    add_account_options(parser)
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,  # Even without `--`, the command keeps its own --profile.
        metavar="-- COMMAND",
        help="the deploy to run; with none, attach to the operation under way",
    )


def run(args: argparse.Namespace) -> int:
    report = Report(args.stack_name, as_markdown=args.format == "markdown")

    def begin() -> Supervision:
        reader = (CancellingReader if args.cancel else Reader)(args.profile, args.region)
        return Supervision(Watcher(reader, args.stack_name, report.feed))

    supervisor = Supervisor(begin, report)
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    work = (lambda: supervisor.run(command)) if command else supervisor.attach
    with _signals_raising():
        return reporting_errors("supervise", work)


@contextmanager
def _signals_raising() -> Iterator[None]:
    def raise_it(number: int, _: object) -> None:
        raise Signalled(number)

    before = {number: signal.signal(number, raise_it) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
