"""A template's text, with the position of every value in it. PyYAML parses both YAML and JSON."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import yaml

from cfn_settle.core.request import Json
from cfn_settle.core.schema import Path
from cfn_settle_tools.template import loading
from cfn_settle_tools.template.files import LINE_BREAK

# A line number and a reason.
Problem = tuple[int, str]


class CannotEdit(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = sorted(set(problems))

    @classmethod
    def if_any(cls, problems: Iterable[Problem]) -> None:
        if found := list(problems):
            raise cls(*found)


@dataclass(eq=False)
class Node:
    """`start` is before its tag and anchor. An alias shares the children of its `source`."""

    start: int
    end: int
    tag: str = ""
    anchor: str = ""
    flow: bool = False  # In braces or brackets, and not by indentation.
    scalar: str | None = None
    items: list["Node"] = field(default_factory=list)
    entries: list["Entry"] = field(default_factory=list)
    source: "Node | None" = None
    aliased: bool = False  # An alias elsewhere refers to it.
    follows_tag: bool = False  # It is the argument of a short form such as !Base64.

    @property
    def is_shared(self) -> bool:
        return self.aliased or self.source is not None

    def members(self) -> dict[str, "Entry"]:
        """Its entries by name, with those that a merge key brings in."""
        merged: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.name == "<<":
                for source in entry.value.items or [entry.value]:
                    merged = source.members() | merged
        return merged | {entry.name: entry for entry in self.entries if entry.name != "<<"}

    def get(self, name: str) -> "Node":
        """An empty node if there is no such member."""
        entry = self.members().get(name)
        return entry.value if entry else Node(self.start, self.start)

    def descendants(self) -> Iterator["Node"]:
        """Itself and all that is written inside it. Aliases are not followed."""
        yield self
        if self.source is None:
            for entry in self.entries:
                yield entry.key
                yield from entry.value.descendants()
            for item in self.items:
                yield from item.descendants()


@dataclass(eq=False)
class Entry:
    key: Node
    value: Node
    parent: Node

    @property
    def name(self) -> str:
        return self.key.scalar or ""


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.values: Json = loading.parse(text)
        self.is_json = bool(re.match(r'\s*\{\s*"', text))
        self.newline = found[0] if (found := LINE_BREAK.search(text)) else "\n"
        self.has_short_form = False
        # A block scalar that ends the file has no line break at the end of its value.
        self.unterminated: Node | None = None
        self._anchors: dict[str, Node] = {}
        # PyYAML rejects tabs between tokens, which CloudFormation allows. Positions stay the same.
        self._events = yaml.parse(text.replace("\t", " "), yaml.SafeLoader)
        try:
            self.root = self._node(next(e for e in self._events if isinstance(e, yaml.NodeEvent)))
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = self.line(mark.index if mark else getattr(error, "position", 0))
            cause = getattr(error, "problem", None) or getattr(error, "reason", "")
            raise CannotEdit((line, f"This line cannot be edited in place: {cause}.")) from None

    @property
    def resources(self) -> Node:
        return self.root.get("Resources")

    def at(self, path: Path) -> Node:
        """The node at a path in `values`. For an alias, it is the node that has the anchor."""
        *_, (node, past_tag) = self._along(path)
        node = node.source or node
        if not (past_tag and node.entries):
            return node
        # YAML allows one tag, so `!Base64` is followed by a long form such as `Fn::Sub`.
        start = self.text.index("{", node.start) if node.flow else node.entries[0].key.start
        return replace(node, start=start, tag="", anchor="", follows_tag=True)

    def is_shared(self, path: Path) -> bool:
        """Whether an anchor would carry an edit at this path to another place."""
        nodes = [node for node, _ in self._along(path)]
        # What a merge key brings in is written outside the map that has it.
        merged = any(
            not outer.start <= inner.start <= outer.end for outer, inner in pairwise(nodes)
        )
        return merged or any(node.is_shared for node in (*nodes, *nodes[-1].descendants()))

    def _along(self, path: Path) -> Iterator[tuple[Node, bool]]:
        """In `values`, `!GetAtt Web.Name` is a map that holds a list. Here it is one node."""
        node, past_tag = self.root, False
        yield node, past_tag
        for step in path:
            if node.tag and not past_tag:
                past_tag = True
            elif node.scalar is None:
                node = node.items[int(step)] if node.items else node.get(str(step))
                past_tag = False
            yield node, past_tag

    def line(self, offset: int) -> int:
        return len(LINE_BREAK.findall(self.text, 0, offset)) + 1

    def problem(self, node: Node, reason: str) -> Problem:
        return self.line(node.start), reason

    def _node(self, event: yaml.NodeEvent) -> Node:
        node = Node(*_span(event), anchor=event.anchor or "")
        if isinstance(event, yaml.AliasEvent):
            source = self._anchors[node.anchor]
            source.aliased = True
            return replace(source, start=node.start, end=node.end, anchor="", source=source)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        node.tag = event.tag if event.tag and event.tag.startswith("!") else ""
        self.has_short_form |= bool(node.tag)
        if isinstance(event, yaml.ScalarEvent):
            node.scalar = event.value
            # A block scalar's end is past the blank lines that follow it.
            node.end = node.start + len(self.text[node.start : node.end].rstrip())
            if event.style in {"|", ">"} and node.end == len(self.text.rstrip(" \t")):
                self.unterminated = node
        else:
            self._fill(node, event)
        if node.anchor:
            self._anchors[node.anchor] = node
        return node

    def _fill(self, node: Node, opening: yaml.CollectionStartEvent) -> None:
        children = []
        while isinstance(event := next(self._events), yaml.NodeEvent):
            children.append(self._node(event))
        node.flow = bool(opening.flow_style)
        # A block's closing event comes after the comments of whatever follows it.
        node.end = _span(event)[1] if node.flow else children[-1].end
        if isinstance(opening, yaml.SequenceStartEvent):
            node.items = children
        else:
            pairs = zip(children[::2], children[1::2], strict=True)
            node.entries = [Entry(key, value, node) for key, value in pairs]


def _span(event: yaml.Event) -> tuple[int, int]:
    assert event.start_mark is not None
    assert event.end_mark is not None
    return event.start_mark.index, event.end_mark.index
