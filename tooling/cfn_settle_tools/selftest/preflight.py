"""Finds the pack, and checks that it may do what the scenarios ask of it."""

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


def served(run: Run, scenarios: list[Scenario]) -> list[Scenario]:
    if found := [each for each in scenarios if run.token(each.kind)]:
        return found
    raise CannotRun(f"Stack {run.pack.stack_name} serves no type that this mode tries.")


def require_bounds(run: Run, scenarios: list[Scenario]) -> None:
    """The values that it suggests serve every later run too."""
    fixes = {}
    for scenario in scenarios:
        for parameter, needed in _needs(run)[scenario.kind].items():
            given = run.pack.listed(parameter)
            # Only a pattern's own star matches the star in `needed`.
            if not any(fnmatchcase(needed, pattern) for pattern in given):
                fixes[parameter] = ",".join([*given, needed.replace(run.prefix, f"{PREFIX}-")])
    if fixes:
        raise CannotRun(
            f"Stack {run.pack.stack_name} does not allow what selftest needs, so nothing was "
            f"created. Deploy the pack with {' '.join(f'{k}={v}' for k, v in fixes.items())}"
        )


def _needs(run: Run) -> dict[str, dict[str, str]]:
    """For each type, what the pack's parameters must allow."""
    arn = run.account.arn
    ours = f"{run.prefix}*"
    cluster = {"EcsClusterArns": arn("ecs", f"cluster/{ours}")}
    return {
        "EcsService": cluster,
        "EcsTask": cluster | {"EcsTaskDefinitionArns": arn("ecs", f"task-definition/{ours}")},
        "InstanceProfileAssociation": {"InstanceRoleArns": arn("iam", f"role/{ours}")},
        "RamShareAccepter": {"RamSenderAccountIds": run.sender.account if run.sender else ""},
        "RamResourceAssociation": {"RamShareArns": arn("ram", "resource-share/*")},
    }
