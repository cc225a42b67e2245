import ast
import re

import pytest

from tests import policy, reference
from tests.ecs_service.support import breaker
from tests.support import ROOT, service

DOCS = ROOT / "docs"


@pytest.mark.parametrize("table", reference.tables(), ids=lambda t: f"{t.page}-{t.name}")
def test_the_generated_tables_are_current(table):
    page = table.path.read_text("utf-8")
    assert page == table.written_into(page), "Run `make docs`."


def test_every_reason_in_the_troubleshooting_table_is_one_that_is_given():
    trees = (
        ast.parse(path.read_text("utf-8")) for path in (ROOT / "handlers/cfn_settle").rglob("*.py")
    )
    said = " ".join(
        str(n.value) for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant)
    )
    reasons = re.findall(r"^\| `(.+?)` \|", (DOCS / "troubleshooting.md").read_text("utf-8"), re.M)
    assert reasons
    assert [reason for reason in reasons if reason not in said] == []


def test_every_link_leads_to_a_file():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")):
        links = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text("utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == [], page.name


def test_the_reason_in_the_readme_is_the_one_that_is_given(aws, app):
    quoted = re.findall(r"(?:^> .*\n)+", (ROOT / "README.md").read_text("utf-8"), re.M)[0]
    app.given(service(**breaker()))
    aws.ecs.add_task_definition("web:2", "bad-image")
    reason = app.deploy(service(TaskDefinition="web:2", **breaker())).reason
    pieces = " ".join(quoted.replace("> ", "").split()).split("…")
    assert re.match(".*".join(map(re.escape, pieces)), reason), reason


def test_the_table_of_stack_parameters_has_them_all():
    page = (DOCS / "installing.md").read_text("utf-8")
    assert [name for name in policy.template()["Parameters"] if f"`{name}`" not in page] == []
