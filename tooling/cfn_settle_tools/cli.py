"""The `cfn-settle` command."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from cfn_settle import __version__

# A command's module has `configure(parser)` and `run(args)`. It is imported only when it is named,
# so --help and --version work without the `cli` extra.
COMMANDS = {
    "check": "find mistakes in templates that use the pack, or say what a change will do",
    "demo": "run the pack on a local AWS that has races; needs no account",
    "migrate": "rewrite templates to move live ECS services onto the pack, or back",
    "plan": "say what a deploy will do in the account, and what will make it fail",
    "selftest": "prove the installed pack on your own account, with stacks that it then deletes",
    "status": "show drift, failures and leftovers of the pack's resources in the account",
    "supervise": "run a deploy, and explain or cancel an ECS rollout that fails; needs no pack",
}
_EXTRA = ("cfnlint", "rich", "trustme", "yaml")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        print("\ncfn-settle: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _dispatch(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="cfn-settle",
        description="CloudFormation custom resources that wait out AWS's eventual consistency.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary)
        if argv[:1] != [name]:
            continue
        if missing := [module for module in _EXTRA if find_spec(module) is None]:
            parser.exit(
                1,
                f"cfn-settle: `{name}` needs the `cli` extra (no module {missing[0]}). "
                'Install it from a checkout with: pip install ".[cli]"\n',
            )
        command = import_module(f"cfn_settle_tools.{name}.command")
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    return int(args.run(args))
