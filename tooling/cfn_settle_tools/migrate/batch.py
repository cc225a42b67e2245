"""Runs a step on each file. A file that is refused stays as it is, and the others go on."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cfn_settle.core.schema import suggestion
from cfn_settle_tools.migrate import advice, importing
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.migrate.steps import STEPS, Options, Result, known_ids
from cfn_settle_tools.template import cdk
from cfn_settle_tools.template.document import CannotEdit
from cfn_settle_tools.template.files import File, Unreadable
from cfn_settle_tools.text import printable

__all__ = ["STEPS", "Batch"]


class Batch:
    def __init__(
        self, step: Callable[[Template, Options], Result], options: Options, *, write: bool
    ) -> None:
        self._step = step
        self._options = options
        self._write = write
        self._refused: list[str] = []
        self._next_steps: dict[str, None] = {}

    def run(self, names: Sequence[str]) -> bool:
        """Whether no file was refused."""
        templates = {}
        for name in dict.fromkeys(names):
            with self._reporting(name):
                if cdk.is_assembly(name):
                    raise Unreadable(advice.CDK_ASSEMBLY)
                file = File.read(name)
                templates[file] = Template.parse(file.text)
        if not templates or not self._has_every_id(list(templates.values())):
            return False
        for file, template in templates.items():
            with self._reporting(file.name):
                self._migrate(file, template)
        if self._next_steps:
            _say("")
            _say("Next:")
        for number, text in enumerate(self._next_steps, 1):
            _say(f"  {number}. {text}")
        if self._refused and self._write:
            _say(f"cfn-settle migrate: left unchanged: {', '.join(self._refused)}")
        return not self._refused

    def _has_every_id(self, templates: list[Template]) -> bool:
        known = {name for template in templates for name in known_ids(template)}
        services = [name for template in templates for name in (*template.native, *template.custom)]
        unknown = sorted({*self._options.resources, *self._options.renames} - known)
        for name in unknown:
            hint = suggestion(name, services)
            _say(f"cfn-settle migrate: no ECS service has the logical id {name}.{hint}")
        return not unknown

    def _migrate(self, file: File, template: Template) -> None:
        result = self._step(template, self._options)
        text = result.document.text
        changed = text != file.text
        if not self._write:
            sys.stdout.buffer.write(file.encode(text))
            sys.stdout.flush()
        elif changed:
            file.replace(text)
        for note in result.notes if changed else ["Nothing to change."]:
            _say(f"{file.name}: {note}")
        if changed or result.imports:
            self._next_steps |= dict.fromkeys(result.next_steps)
        if result.imports:
            self._print_import(file, result)

    def _print_import(self, file: File, result: Result) -> None:
        saved = file.name if self._write else "import.template"
        _say("")
        _say("# Set STACK to the stack's name, and BUCKET to an S3 bucket if it is used below.")
        if not self._write:
            _say(f"# Save the template as {saved}.")
        body = file.encode(result.document.text)
        for line in importing.script(result.document.values, result.imports, saved, body):
            _say(line)

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        try:
            yield
        except CannotEdit as error:
            reasons = [f"{name}:{line}: {reason}" for line, reason in error.problems]
        except Unreadable as error:
            reasons = [f"{name}:{error.line}: {error.cause}"]
        except BrokenPipeError:
            raise
        except OSError as error:
            reasons = [f"{name}: {error.strerror}."]
        else:
            return
        self._refused.append(name)
        for reason in reasons:
            _say(reason)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
