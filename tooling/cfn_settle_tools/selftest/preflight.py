"""Finds the pack, and checks that it may do what the scenarios ask of it."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from cfn_settle import __version__
from cfn_settle_tools.account.packs import Pack, packs_in
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.account.stacks import Stacks
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.selftest.run import Run
from cfn_settle_tools.selftest.scenarios import Scenario
from cfn_settle_tools.selftest.stack import PREFIX


def find_pack(account: Account, name: str | None) -> Pack:
    packs = packs_in(Stacks(account).all())
    names = ", ".join(pack.stack_name for pack in packs)
    if not packs:
        raise CannotRun(f"cfn-settle is not installed in {account.place}. Install the pack first.")
    chosen = [pack for pack in packs if name in {None, pack.stack_name}]
    if len(chosen) != 1:
        raise CannotRun(f"Give --pack with one of the packs in {account.place}: {names}.")
    [pack] = chosen
    if pack.version != __version__:
        raise CannotRun(
            f"Stack {pack.stack_name} has cfn-settle {pack.version}, and this command is "
            f"{__version__}. Use the same version of both."
        )
    return pack


def is_served(pack: Pack, scenario: Scenario) -> bool:
    return f"Custom::{scenario.kind}" in pack.tokens.values()


def require_bounds(run: Run, scenarios: Sequence[Scenario]) -> None:
    """The values that it suggests serve every later run too."""
    account = run.account
    place = {"partition": account.partition, "region": account.region, "account": account.account}
    place["sender"] = run.sender.account if run.sender else ""
    fixes = []
    for parameter, form in {k: v for each in scenarios for k, v in each.bounds.items()}.items():
        given = run.pack.listed(parameter)
        # Only a pattern's own star matches the star in `needed`.
        needed = form.format(**place, name=run.prefix, any="*")
        if not any(fnmatchcase(needed, pattern) for pattern in given):
            widened = form.format(**place, name=f"{PREFIX}-*", any="*").replace("**", "*")
            fixes.append(f"{parameter}={','.join([*given, widened])}")
    if fixes:
        raise CannotRun(
            f"Stack {run.pack.stack_name} does not allow what selftest needs, so nothing was "
            f"created. Deploy the pack with {' '.join(fixes)}"
        )
