"""Runs a step on each file. A file that is refused stays as it is, and the others go on."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from cfn_settle.core.schema import suggestion
from cfn_settle_tools.migrate import advice, importing
from cfn_settle_tools.migrate.adopt import adopt
from cfn_settle_tools.migrate.finish import finish
from cfn_settle_tools.migrate.native import native
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.migrate.steps import Options, Result
from cfn_settle_tools.template import cdk
from cfn_settle_tools.template.document import CannotEdit
from cfn_settle_tools.template.files import File, Unreadable
from cfn_settle_tools.text import printable

STEPS = {"adopt": adopt, "finish": finish, "native": native}


def migrate(step: str, names: Sequence[str], options: Options, *, write: bool) -> bool:
    """Whether no file was refused."""
    refused: list[str] = []
    next_steps: list[str] = []
    templates = {}
    for name in dict.fromkeys(names):
        with _reporting(name, refused):
            if cdk.is_assembly(name):
                raise Unreadable(advice.CDK_ASSEMBLY)
            file = File.read(name)
            templates[file] = Template.parse(file.text)
    if not templates or not _has_every_id(templates.values(), options):
        return False
    for file, template in templates.items():
        with _reporting(file.name, refused):
            next_steps += _deliver(file, template, STEPS[step](template, options), write)
    if next_steps:
        _say(
            "", "Next:", *(f"  {n}. {text}" for n, text in enumerate(dict.fromkeys(next_steps), 1))
        )
    if refused and write:
        _say(f"cfn-settle migrate: left unchanged: {', '.join(refused)}")
    return not refused


def _has_every_id(templates: Collection[Template], options: Options) -> bool:
    """An id that an earlier run has removed counts, so that a step can be run again."""
    services = [name for each in templates for name in each.native | each.custom]
    removed = (service.native_id for each in templates for service in each.custom.values())
    unknown = sorted({*options.resources, *options.renames} - {*services, *removed})
    for name in unknown:
        hint = suggestion(name, services)
        _say(f"cfn-settle migrate: no ECS service has the logical id {name}.{hint}")
    return not unknown


def _deliver(file: File, before: Template, result: Result, write: bool) -> Sequence[str]:
    """Write or print the result, and its notes. Returns what the user has to do next."""
    text, values = result.document.text, result.document.values
    changed = text != file.text
    if not write:
        sys.stdout.buffer.write(file.encode(text))
        sys.stdout.flush()
    elif changed:
        file.replace(text)
    notes = [*result.notes, *advice.on_parameters(before.values, values)]
    for note in notes if changed else ["Nothing to change."]:
        _say(f"{file.name}: {note}")
    if result.imports:
        saved = file.name if write else "import.template"
        _say("", "# Set STACK to the stack's name, and BUCKET to an S3 bucket if it is used below.")
        if not write:
            _say(f"# Save the template as {saved}.")
        _say(*importing.script(values, result.imports, saved, file.encode(text)))
    return result.next_steps if changed or result.imports else ()


@contextmanager
def _reporting(name: str, refused: list[str]) -> Iterator[None]:
    try:
        yield
        return
    except CannotEdit as error:
        _say(*(f"{name}:{line}: {reason}" for line, reason in error.problems))
    except Unreadable as error:
        _say(f"{name}:{error.line}: {error.cause}")
    except BrokenPipeError:
        raise
    except OSError as error:
        _say(f"{name}: {error.strerror}.")
    refused.append(name)


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr)
