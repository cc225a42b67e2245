"""No template of selftest's has met AWS, so each is held against cfn-lint's schemas."""

import json

from cfnlint.api import lint

from cfn_settle_tools import cli
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.selftest import associations, scenarios, services, templates
from cfn_settle_tools.selftest.run import Run

HOME = "us-east-1:111122223333"
BASE = {
    "Cluster": "main",
    "Web": f"arn:aws:ecs:{HOME}:task-definition/web:1",
    "Group": "sg-0a1b2c3d4e5f60718",
    "Subnet0": "subnet-0a1b2c3d4e5f60718",
    "Subnet1": "subnet-0a1b2c3d4e5f60719",
    "Targets": f"arn:aws:elasticloadbalancing:{HOME}:targetgroup/web/73e2d6bc24d8a067",
}
TOKENS = {f"arn:aws:lambda:{HOME}:function:{name[8:]}": name for name in TYPES}
RUN = Run(None, None, Pack("cfn-settle", "", {}, TOKENS))
RUN.base = BASE


def test_the_native_resources_are_valid():
    resources = scenarios.base_of(scenarios.SCENARIOS)
    resources |= templates.listener(BASE) | associations.sharing(RUN)["Resources"]
    native = services.move_templates(RUN)["native"]["Resources"]
    resources |= {
        "Scaling": native["Scaling"],
        "Definition": resources["Web"],
        "Web": native["Web"],
    }
    found = lint(json.dumps(templates.template(**resources)), regions=["us-east-1"])
    assert [str(each) for each in found if each.rule.id.startswith("E")] == []


def test_the_move_is_the_one_that_migrate_writes(tmp_path):
    steps, file = services.move_templates(RUN), tmp_path / "app.json"
    file.write_text(json.dumps(steps["native"], indent=2))

    def comparable(template):
        for resource in template["Resources"].values():
            for name in ("ServiceToken", "ServiceTimeout"):
                resource["Properties"].pop(name, None)
        return template

    for step, command in {"adopt": [], "finish": [], "import": ["--stage", "import"]}.items():
        assert (
            cli.main(["migrate", "native" if command else step, *command, "--write", str(file)])
            == 0
        )
        assert comparable(json.loads(file.read_text())) == comparable(steps[step])
