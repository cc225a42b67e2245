"""Try the installed pack on this account, with stacks that are deleted afterwards."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from cfn_settle_tools.account.command import add_account_options, reporting_errors
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.account.terminal import line, show
from cfn_settle_tools.selftest import cleanup, preflight, report, scenarios
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.selftest.assumptions import FULL, QUICK, RAM
from cfn_settle_tools.selftest.run import Result, Run
from cfn_settle_tools.selftest.scenarios import SCENARIOS, Scenario

FAILED = 1
# Estimates, from the list prices of us-east-1.
_TIME_AND_COST = {
    QUICK: "about 10 minutes, and cost less than 0.01 USD",
    FULL: "about 30 minutes, and cost less than 0.25 USD",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = __doc__
    add = parser.add_argument
    add("--full", action="store_true", help="also start tasks, a load balancer and an instance")
    add("--sender-profile", metavar="NAME", help="a second account's profile, to try RAM too")
    add("--pack", metavar="STACK", help="the pack's stack, if the region has several")
    add("--yes", action="store_true", help="do not ask first")
    add("--report", metavar="FILE", type=Path, help="default: cfn-settle-selftest-RUN.md")
    ending = parser.add_mutually_exclusive_group().add_argument
    ending("--keep", action="store_true", help="do not delete the stacks at the end")
    ending("--cleanup", action="store_true", help="only delete what earlier runs have left")
    add_account_options(parser)


def run(args: argparse.Namespace) -> int:
    def work() -> int:
        account = Account(args.profile, args.region)
        sender = Account(args.sender_profile, account.region) if args.sender_profile else None
        if sender and sender.account == account.account:
            raise CannotRun(f"--sender-profile must be of another account than {account.account}.")
        if args.cleanup:
            return _clean_up(args, [account, sender] if sender else [account])
        return _test(args, Run(account, sender, preflight.find_pack(account, args.pack)))

    return reporting_errors("selftest", work)


def _test(args: argparse.Namespace, run: Run) -> int:
    asked_for = {QUICK: True, FULL: args.full, RAM: run.sender}
    parts = [part for part, asked in asked_for.items() if asked]
    wanted = [each for each in SCENARIOS if each.part in parts]
    chosen = preflight.served(run, wanted)
    preflight.require_bounds(run, chosen)
    _announce(run, chosen, _TIME_AND_COST[FULL if args.full else QUICK])
    _confirm(args, "Create these?")
    path = args.report or Path(f"{run.prefix}.md")
    _write(path, "", mode="a")  # Fails now, if it would fail at the end.
    for kind in dict.fromkeys(each.kind for each in wanted if each not in chosen):
        run.record(f"Custom::{kind}", Result.SKIPPED, "The pack does not have it.")
    try:
        scenarios.play(run, chosen)
    finally:
        status = _finish(args, run, parts, path)
    return status


def _finish(args: argparse.Namespace, run: Run, parts: list[str], path: Path) -> int:
    """The report is written even if a second Ctrl-C ends the cleanup."""
    left = [str(each) for each in run.stacks if each.status != "DELETE_COMPLETE"]
    try:
        left = left if args.keep else cleanup.clean_up(run.stacks)
    finally:
        profiles = list(filter(None, (args.profile, args.sender_profile)))
        _write(path, report.markdown(run, parts, left, profiles))
        _list(left)
        show(line(report.summary(run)), line(f"The report is {path}."))
    failed = any(check.result is Result.FAILED for check in run.checks)
    return FAILED if failed or (left and not args.keep) else 0


def _clean_up(args: argparse.Namespace, accounts: list[Account]) -> int:
    stacks = [stack for each in accounts for stack in cleanup.stacks_in(each)]
    if not stacks:
        show(line(f"selftest has no stack in {' or '.join(each.place for each in accounts)}."))
        return 0
    show(line("This deletes, even if a run is still using them:"))
    show(*(line(f"  {stack}") for stack in stacks))
    _confirm(args, "Delete these?")
    left = cleanup.clean_up(stacks)
    _list(left)
    return FAILED if left else 0


def _announce(run: Run, chosen: Sequence[Scenario], time_and_cost: str) -> None:
    account, pack = run.account, run.pack
    show(
        line("Account ", (account.account, "bold"), ", region ", (account.region, "bold")),
        *([line("Second account ", (run.sender.account, "bold"))] if run.sender else []),
        line(f"Testing cfn-settle {pack.version} of stack {pack.stack_name}"),
        *([] if account.is_aws else [line((report.NOT_AWS, "yellow"))]),
        line(f"It creates stacks named {run.prefix}-*, with:"),
        *(line(f"  {each.creates}") for each in chosen),
        line(f"That should take {time_and_cost}."),
    )


def _confirm(args: argparse.Namespace, question: str) -> None:
    if args.yes:
        return
    if not sys.stdin.isatty():
        raise CannotRun("There is no terminal to ask on, so nothing was done. Give --yes.")
    print(f"{question} [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in {"y", "yes"}:
        raise CannotRun("Nothing was done.")


def _list(left: Sequence[str]) -> None:
    if not left:
        show(line("Nothing is left."))
        return
    show(line(("These are left:", "yellow")), *(line(f"  {each}") for each in left))
    show(line("To delete them, run selftest again with the same profiles and --cleanup."))


def _write(path: Path, text: str, mode: str = "w") -> None:
    try:
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise CannotRun(f"Cannot write the report to {path}: {error.strerror}.") from None
