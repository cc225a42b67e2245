"""What the rules have in common."""

from collections.abc import Iterable

from cfnlint.rules import CloudFormationLintRule, RuleMatch
from cfnlint.template import Template

from cfn_settle.core.resource import Resource
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.lint.branches import Branch, Finding, search
from cfn_settle_tools.text import printable


class Rule(CloudFormationLintRule):
    """A rule has either a `kind` and `in_branch`, or a `find` of its own."""

    tags = ["cfn-settle"]
    kind: type[Resource]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return [RuleMatch(list(path), printable(message)) for path, message in self.find(cfn)]

    def find(self, cfn: Template) -> Iterable[Finding]:
        return search(cfn, pack.of_kind(cfn.template, self.kind), self.in_branch)

    def in_branch(self, branch: Branch, logical_id: str, /) -> Iterable[Finding]:
        """The mistakes of one resource of its kind, for one way that the conditions can fall."""
        raise NotImplementedError
