"""Edits a document's text by position, so that every other character stays as it is."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from itertools import pairwise

from cfn_settle_tools.template.document import Document, Entry, Node
from cfn_settle_tools.template.evaluation import call_in

_TAG_AND_ANCHOR = re.compile(r"(?:[!&]\S*\s+)*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_BLOCK_HEADER = re.compile(r"[|>][-+0-9]*")
_COMMA = re.compile(r"(?:\s|#[^\r\n]*)*,\s*")
_BLANK_LINES = re.compile(r"\s*[\r\n]")

# The start and end of the old text, and the new text.
_Edit = tuple[int, int, str]


class Editor:
    """Edits are collected and then made together, so they may not overlap."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._text = document.text
        self._edits: list[_Edit] = []

    def result(self) -> Document:
        if not self._edits:
            return self._document
        result = Document(_spliced(self._text, self._edits, 0, len(self._text)))
        if result.unterminated and not self._document.unterminated:
            return Document(result.text + result.newline)  # It is part of that scalar's value.
        return result

    def substitute(self, scalar: Node, change: Callable[[str], str]) -> None:
        """Change a scalar as it is written, with whatever quotes it has."""
        start = _past(_TAG_AND_ANCHOR, self._text, scalar.start)
        self._edits.append((start, scalar.end, change(self._text[start : scalar.end])))

    def replace(self, node: Node, value: object) -> None:
        anchor = f"&{node.anchor} " if node.anchor else ""
        space = " " if node.start == node.end else ""
        written = json.dumps(value) if node.follows_tag else self._written(value)
        self._edits.append((node.start, node.end, space + anchor + written))

    def rename(self, scalar: Node, new: str) -> None:
        self._edits.append((scalar.start, scalar.end, self._quoted_like(scalar, new)))

    def prepend(self, owner: Entry, members: Mapping[str, object]) -> None:
        """Add members at the top of the map that `owner` holds."""
        first = owner.value.entries[0]
        if owner.value.flow:
            self._precede(first, members)
        else:
            lines = [self._gap(first) + line for line in self._members(first, members)]
            self._insert(_past(_REST_OF_LINE, self._text, owner.key.end), "".join(lines))

    def append(self, after: Entry, members: Mapping[str, object], spaced: bool = False) -> None:
        for line in self._members(after, members):
            self._follow(after, line, spaced)

    def insert_before(self, entry: Entry, members: Mapping[str, object]) -> None:
        """The comments above `entry` stay with it, unless it is the first."""
        spaced = self._is_spaced(entry.parent)
        if index := entry.parent.entries.index(entry):
            self.append(entry.parent.entries[index - 1], members, spaced)
        else:
            self._precede(entry, members, spaced)

    def duplicate(self, resource: Entry, first: str, second: str) -> None:
        """Write a resource twice, under two logical ids. Its anchors stay in the first."""
        in_copy = [self._without_anchor(n) for n in resource.value.descendants() if n.anchor]
        last = self._document.unterminated
        if last and last.end == resource.value.end:
            # A line break will follow the first copy, and must not become part of its value.
            in_both = self._without_final_break(last)
            self._edits.append(in_both)
            in_copy.append(in_both)
        copy = _spliced(self._text, in_copy, resource.key.end, self._end(resource))
        self.rename(resource.key, first)
        spaced = self._is_spaced(resource.parent)
        self._follow(resource, self._quoted_like(resource.key, second) + copy, spaced)

    def remove(self, mapping: Node, names: Collection[str], *, blank_lines: bool = False) -> None:
        """`blank_lines` also removes those that set an entry apart. One entry must remain."""
        kept = [entry for entry in mapping.entries if entry.name not in names]
        previous = None
        for entry in mapping.entries:
            if entry.name in names:
                leads = entry.key.start < kept[0].key.start
                if mapping.flow:
                    span = self._flow_span(entry, None if leads else previous)
                else:
                    span = self._block_span(entry, blank_lines, leads)
                self._edits.append((*span, ""))
            previous = entry

    def _quoted_like(self, scalar: Node, text: str) -> str:
        last = self._text[scalar.end - 1]
        return f"{last}{text}{last}" if last in "'\"" else text

    def _without_anchor(self, node: Node) -> _Edit:
        at = self._text.index(f"&{node.anchor}", node.start)
        start = at - 1 if self._text[at - 1] == " " else at
        return start, at + len(f"&{node.anchor}"), ""

    def _without_final_break(self, block: Node) -> _Edit:
        """Makes a block scalar's `|` or `|+` into `|-`."""
        header = _BLOCK_HEADER.match(self._text, _past(_TAG_AND_ANCHOR, self._text, block.start))
        assert header is not None
        return header.start(), header.end(), re.sub("[-+]", "", header[0]) + "-"

    def _flow_span(self, entry: Entry, previous: Entry | None) -> tuple[int, int]:
        if previous:
            return previous.value.end, entry.value.end
        return entry.key.start, _past(_COMMA, self._text, entry.value.end)

    def _block_span(self, entry: Entry, blank_lines: bool, leads: bool) -> tuple[int, int]:
        text = self._text
        start, end = self._line_start(entry.key), self._end(entry)
        if blank_lines and leads:
            return start, _past(_BLANK_LINES, text, end)
        if blank_lines:
            return _past(_REST_OF_LINE, text, len(text[:start].rstrip())), end
        # The line break before it goes, as the file's last line may have none after it.
        return start - (2 if text.endswith("\r\n", 0, start) else 1), end

    def _precede(self, entry: Entry, members: Mapping[str, object], spaced: bool = False) -> None:
        for member in self._members(entry, members):
            self._insert(entry.key.start, member + self._separator(entry, spaced))

    def _follow(self, entry: Entry, text: str, spaced: bool = False) -> None:
        self._insert(self._end(entry), self._separator(entry, spaced) + text)

    def _separator(self, entry: Entry, spaced: bool) -> str:
        comma = "," if entry.parent.flow else ""
        blank = self._document.newline if spaced and self._starts_line(entry) else ""
        return f"{comma}{blank}{self._gap(entry)}"

    def _insert(self, at: int, text: str) -> None:
        self._edits.append((at, at, text))

    def _end(self, entry: Entry) -> int:
        """In a block, an entry has the rest of its last line, and comments indented under it."""
        if entry.parent.flow:
            return entry.value.end
        indent = len(self._before(entry))
        comments = re.compile(rf"[^\r\n]*(?:\s*[\r\n] {{{indent + 1},}}#[^\r\n]*)*")
        return _past(comments, self._text, entry.value.end)

    def _gap(self, entry: Entry) -> str:
        """What goes between this entry and a new neighbour."""
        if self._starts_line(entry):
            return self._document.newline + self._before(entry)
        return "" if self._is_minified(entry) else " "

    def _is_spaced(self, mapping: Node) -> bool:
        """Whether blank lines set its entries apart."""
        between = (self._text[a.value.end : b.key.start] for a, b in pairwise(mapping.entries))
        return any(not line.strip() for text in between for line in text.splitlines()[1:-1])

    def _is_minified(self, entry: Entry) -> bool:
        return self._document.is_json and self._text[entry.key.end : entry.value.start] == ":"

    def _starts_line(self, entry: Entry) -> bool:
        return not self._before(entry).strip()

    def _before(self, entry: Entry) -> str:
        return self._text[self._line_start(entry.key) : entry.key.start]

    def _line_start(self, node: Node) -> int:
        return max(self._text.rfind(mark, 0, node.start) for mark in "\r\n") + 1

    def _members(self, like: Entry, members: Mapping[str, object]) -> list[str]:
        """Each member's text, in the layout of the map that `like` is in."""
        if not like.parent.flow:
            return [self._block(name, value, self._gap(like)) for name, value in members.items()]
        colon = ":" if self._is_minified(like) else ": "
        return [f"{self._written(k)}{colon}{self._written(v)}" for k, v in members.items()]

    def _block(self, name: str, value: object, gap: str) -> str:
        if not isinstance(value, dict) or call_in(value)[0]:
            return f"{name}: {self._written(value)}"
        first = self._document.resources.entries[0]
        gap += self._before(first) if self._starts_line(first) else "  "
        return f"{name}:" + "".join(gap + self._block(*member, gap) for member in value.items())

    def _written(self, value: object) -> str:
        """On one line. JSON is YAML too, and serves for whatever has no plainer form."""
        function, arguments = call_in(value)
        match None if self._document.is_json else value:
            case str(text) if _is_plain(text):
                return text
            case str(text) if '"' in text and text.isprintable():
                return "'" + text.replace("'", "''") + "'"
            case dict() if function and self._document.has_short_form and not call_in(arguments)[0]:
                return f"!{function.removeprefix('Fn::')} {self._written(arguments)}"
            case dict(members):
                pairs = (f"{self._written(k)}: {self._written(v)}" for k, v in members.items())
                return f"{{{', '.join(pairs)}}}"
            case list(items):
                return f"[{', '.join(map(self._written, items))}]"
        return json.dumps(value, default=str)


def _is_plain(text: str) -> bool:
    """Whether YAML reads it as this same text without quotes."""
    return bool(re.fullmatch(r"(?i)(?!(yes|no|on|off|true|false|null)$)[a-z](::\w|[\w-])*", text))


def _past(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _spliced(text: str, edits: list[_Edit], start: int, end: int) -> str:
    pieces = []
    for begin, finish, new in sorted(edits, key=lambda edit: edit[:2]):
        assert begin >= start, "overlapping edits"
        pieces += [text[start:begin], new]
        start = finish
    return "".join(pieces) + text[start:end]
