"""The command line of `cfn-settle migrate`."""

import argparse
import re
import sys

_STEPS = {
    "adopt": "first deploy: retain each native service, and add a Custom::EcsService beside it",
    "finish": "second deploy: remove the native resource and AdoptFrom",
    "native": "the same template on AWS::ECS::Service, for scanners and for the way back",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Move live ECS services onto the pack in two deploys, or back. Only the lines that have "
        "to change are edited. It reads no credentials and calls no AWS API."
    )
    parser.set_defaults(rename=[], token_export=None, stage=None, per_stack=False)
    steps = parser.add_subparsers(title="steps", metavar="STEP", dest="step", required=True)
    adopt, finish, native = (steps.add_parser(n, help=s, description=s) for n, s in _STEPS.items())
    for step in (adopt, finish, native):
        step.add_argument(
            "templates", metavar="TEMPLATE", nargs="+", help="YAML or JSON; - is standard input"
        )
        step.add_argument(
            "--write", action="store_true", help="edit the files in place, and print no template"
        )
        step.add_argument(
            "--resource",
            metavar="ID",
            action="append",
            default=[],
            help="take this service only; may be repeated (default: all)",
        )
    for step, meaning in (
        (adopt, "the logical id of OLD's Custom::EcsService (default: <OLD>Settled)"),
        (native, "with --stage, the logical id of OLD's native resource"),
    ):
        step.add_argument(
            "--rename", metavar="OLD=NEW", type=_rename, action="append", default=[], help=meaning
        )
    adopt.add_argument(
        "--token-export",
        metavar="NAME",
        help="the export that holds ServiceToken (default: the token that the template already "
        "uses, or cfn-settle-EcsService)",
    )
    adopt.add_argument(
        "--per-stack",
        action="store_true",
        help="write one template for both deploys: each stack's parameter CfnSettleMove is adopt, "
        "and then finish",
    )
    native.add_argument(
        "--stage",
        choices=["import", "handover"],
        help="to move a live service back: import, then handover, then no stage",
    )


def run(args: argparse.Namespace) -> int:
    # cfn-lint takes a second to import, which --help need not pay.
    from cfn_settle_tools.migrate.batch import migrate
    from cfn_settle_tools.migrate.steps import Options

    if mistake := _misuse(args):
        print(f"cfn-settle migrate: {mistake}", file=sys.stderr)
        return 2
    options = Options(
        args.resource, dict(args.rename), args.token_export, args.stage, args.per_stack
    )
    return 0 if migrate(args.step, args.templates, options, write=args.write) else 1


def _misuse(args: argparse.Namespace) -> str:
    if len(args.templates) > 1 and not args.write:
        return "more than one template needs --write."
    if args.write and "-" in args.templates:
        return "--write needs a file, not standard input."
    if len(dict(args.rename)) < len(set(args.rename)):
        return "--rename gives one service two names."
    if args.step == "native" and args.rename and not args.stage:
        return "--rename needs --stage."
    return ""


def _rename(text: str) -> tuple[str, str]:
    # Unquoted, YAML would read the other names as booleans or numbers.
    new_id = r"(?!(?i:yes|no|on|off|true|false|null)$)[A-Za-z][A-Za-z0-9]*"
    if found := re.fullmatch(f"([A-Za-z0-9]+)=({new_id})", text):
        return found[1], found[2]
    raise argparse.ArgumentTypeError(
        f"expected OLD=NEW, where NEW has letters and digits and reads as a name, not {text!r}"
    )
