"""The one way in which a template, a parameter file or a configuration file is loaded."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from cfnlint.decode import cfn_json
from cfnlint.decode.decode import decode_str
from cfnlint.match import Match

from cfn_settle.core.request import Json
from cfn_settle_tools.template import size
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import LINE_BREAK, Unreadable, read_text

NOT_A_TEMPLATE = "The file is not a template: it has no Resources section."
# What text picks up when it is pasted. YAML reads on past most of these, and fails further down.
_PASTED = {
    r"\A\s*```": "This line is a Markdown fence. Remove it, and the one at the end.",
    r"\A\s*/[/*]": "This line is a comment of a kind that neither JSON nor YAML allows.",
    "^ *\xa0": "This line is indented with a no-break space. Use spaces.",
    "^[ \\w-]+:\xa0": "A no-break space follows the colon. Use a space.",
    r"^ *\t.*\Z": "This line is indented with a tab. Use spaces.",
}


class ParseFindings(Unreadable):
    """cfn-lint's own findings, such as both places of a duplicate key. It reads as the first."""

    def __init__(self, matches: list[Match]) -> None:
        super().__init__(matches[0].message, matches[0].linenumber)
        self.matches = matches


def load(filename: str) -> Json:
    """A template that has resources. A dash is standard input."""
    with naming(filename):
        template = parse(read_text(filename))
        if not section(template, "Resources"):
            raise Unreadable(NOT_A_TEMPLATE)
    return template


def parse(text: str) -> Json:
    """A template, or what `aws cloudformation get-template` prints for one."""
    document = _parse(text)
    if isinstance(document, dict) and "Resources" not in document:
        document = document.get("TemplateBody", document)
    if isinstance(document, str):
        # A YAML template comes as one string. Line numbers then count within that string.
        document = _parse(document.lstrip("\ufeff"))
    if not isinstance(document, dict):
        raise Unreadable(NOT_A_TEMPLATE)
    size.check_functions(document, {})
    return document


def load_data(filename: str) -> Any:
    """A JSON or YAML file that is no template. Numbers stay as written: 1.10 is not 1.1."""
    with naming(filename):
        text = read_text(filename)
        size.check_aliases(text)
        if text.lstrip().startswith(("[", "{")):
            return _json(text, parse_float=str)
        try:
            return yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            cause = " ".join(str(error).split())
            raise Unreadable(f"The file is not valid JSON or YAML: {cause}") from None


@contextmanager
def naming(filename: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        error.filename = error.filename or filename
        raise


def _parse(text: str) -> Any:
    text = LINE_BREAK.sub("\n", text)
    if not text.strip():
        raise Unreadable("The file is empty.")
    size.check_aliases(text)
    document, matches = decode_str(text)
    if not matches:
        return document
    if text.lstrip().startswith("{"):
        # Not all JSON is YAML: a character escaped as two surrogates is not.
        _json(text)  # The standard decoder has the clearer messages, and cfn-lint's the positions.
        return _json(text, cls=cfn_json.CfnJSONDecoder)
    up_to_error = "\n".join(text.split("\n")[: matches[0].linenumber])
    for pattern, cause in _PASTED.items():
        if found := re.search(pattern, up_to_error, re.MULTILINE):
            raise Unreadable(cause, text.count("\n", 0, found.end()) + 1)
    raise ParseFindings(matches)


def _json(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        raise Unreadable(f"The file is not valid JSON: {error.msg}.", error.lineno) from None
    except cfn_json.JSONDecodeError as error:
        raise ParseFindings(error.matches) from None
    except (RecursionError, ValueError) as error:
        raise Unreadable(f"The file cannot be read as JSON: {error}.") from None
