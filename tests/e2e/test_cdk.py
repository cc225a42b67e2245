"""The packages that `make cdk` builds, each installed in a fresh app outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cfn_settle import __version__
from cfn_settle.core.properties import COMMON
from cfn_settle.core.schema import Boolean, Choice, Integer, ListOf
from cfn_settle.ecs_service import properties as service
from cfn_settle.ecs_task import properties as task
from tests.e2e.commands import CFN_SETTLE, run
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("cdk")

PACKAGE = ROOT / "cdk"
NPM_INSTALL = ("npm", "install", "--no-audit", "--no-fund", "--prefer-offline")
QUIET = {"CDK_DISABLE_CLI_TELEMETRY": "true", "CDK_DISABLE_VERSION_CHECK": "true"}
STEPS = ("native", "adopt", "finish")


def fresh_app(tmp_path_factory, language):
    app = tmp_path_factory.mktemp(language)
    shutil.copytree(ROOT / "examples/cdk" / language, app, dirs_exist_ok=True)
    return app


@pytest.fixture(scope="module")
def typescript(tmp_path_factory):
    app = fresh_app(tmp_path_factory, "typescript")
    run(*NPM_INSTALL, *PACKAGE.glob("dist/js/*.tgz"), cwd=app)
    run("npm", "run", "build", cwd=app)
    run("node", "app.js", cwd=app, CDK_OUTDIR="new")
    for step in STEPS:
        given = {"CDK_OUTDIR": step, "CDK_CONTEXT_JSON": json.dumps({"move": step})}
        run("node", "app.js", cwd=app, CDK_VALIDATION="false", **given)
    return app


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    app = fresh_app(tmp_path_factory, "python")
    run(sys.executable, "-m", "venv", "--without-pip", app / "venv")
    pip = (sys.executable, "-m", "pip", "--python", app / "venv/bin/python", "install")
    run(*pip, "--no-compile", "-r", "requirements.txt", *PACKAGE.glob("dist/python/*.whl"), cwd=app)
    return app


def run_python(app, script, **variables):
    """Its stdout alone: jsii writes notices about Node's version to stderr."""
    variables |= {"JSII_RUNTIME_PACKAGE_CACHE_ROOT": app / "jsii"}
    command = ["env", *(f"{name}={value}" for name, value in variables.items())]
    return subprocess.check_output([*command, app / "venv/bin/python", script], cwd=app, text=True)


def template(app, out):
    return json.loads((app / out / "Web.template.json").read_text())


def of_type(template, type_name):
    return [each for each in template["Resources"].values() if each["Type"] == type_name]


def test_the_example_is_on_the_pack_and_passes_check(typescript):
    [web] = of_type(template(typescript, "new"), "Custom::EcsService")
    assert web["Properties"]["PropagateTags"] == "SERVICE"
    assert web["Properties"]["Tags"] == [{"Key": "team", "Value": "shop"}]
    run(CFN_SETTLE, "check", "new", "adopt", "finish", cwd=typescript)


def test_python_synthesizes_what_typescript_does(python, typescript):
    run_python(python, Path(__file__).with_name("cdk") / "every_step.py", CDK_VALIDATION="false")
    for step in ("new", *STEPS):
        assert template(python, step) == template(typescript, step)


def test_the_move_is_the_one_that_migrate_writes(typescript, tmp_path):
    moved = Path(shutil.copy(typescript / "native/Web.template.json", tmp_path))
    for step in ("adopt", "finish"):
        run(CFN_SETTLE, "migrate", step, "--write", moved)
        synthesized = template(typescript, step)
        [web] = of_type(synthesized, "Custom::EcsService")
        del web["Properties"]["ServiceTimeout"]
        assert synthesized["Resources"] == json.loads(moved.read_text())["Resources"]


def test_adopt_has_the_exports_of_the_deploys_before_and_after_it(typescript):
    outputs = [template(typescript, step)["Outputs"].values() for step in STEPS]
    native, adopt, finish = ({o["Export"]["Name"] for o in of if "Export" in o} for of in outputs)
    assert native
    assert native | finish <= adopt


def test_an_app_that_copied_settle_py_keeps_its_logical_ids(python):
    script = Path(__file__).with_name("cdk") / "beside_released.py"
    for released, package in json.loads(
        run_python(python, script, CDK_VALIDATION="false")
    ).values():
        types = [{id: r["Type"] for id, r in t["Resources"].items()} for t in (released, package)]
        assert types[0] == types[1]
        assert released["Outputs"].keys() <= package["Outputs"].keys()


def test_cdk_deploy_completes(typescript, local):
    local.install_pack(EcsRoleArns="*", EcsTaskDefinitionArns="*")
    cdk = (typescript / "node_modules/.bin/cdk", "--no-notices", "--app", "new")
    run(*cdk, "bootstrap", cwd=typescript, **QUIET)
    run(*cdk, "deploy", "--all", "--require-approval", "never", cwd=typescript, **QUIET)
    [arn] = local.aws.ecs.active()
    assert local.aws.ecs.find(arn).primary["rolloutState"] == "COMPLETED"
    assert [call.operation for call in local.aws.calls if not call.error].count("RunTask") == 1


@pytest.fixture(scope="module")
def assembly():
    return json.loads((PACKAGE / ".jsii").read_text())


def members(assembly, name):
    declared = assembly["types"][f"cfn-settle-cdk.{name}"]
    own = {p["name"][0].upper() + p["name"][1:]: p["type"] for p in declared["properties"]}
    return own | (members(assembly, "CommonExtras") if declared.get("interfaces") else {})


def shape_in_cdk(assembly, declared):
    match declared:
        case {"collection": {"kind": "array", "elementtype": item}}:
            return [shape_in_cdk(assembly, item)]
        case {"collection": {"kind": "map"}}:
            return ["pair"]
        case {"fqn": "aws-cdk-lib.Duration"}:
            return "number"
        case {"fqn": enum}:
            source = (PACKAGE / assembly["types"][enum]["locationInModule"]["filename"]).read_text()
            body = re.search(rf"enum {enum.split('.')[1]} {{(.*?)}}", source, re.DOTALL)[1]
            return set(re.findall(r'= "(\w+)"', body))
    return declared["primitive"]


def shape_in_handler(kind):
    if isinstance(kind, ListOf):
        return ["pair" if hasattr(kind.item, "members") else shape_in_handler(kind.item)]
    if isinstance(kind, Choice):
        return set(kind.values)
    return {Integer: "number", Boolean: "boolean"}.get(type(kind), "string")


@pytest.mark.parametrize(
    ("struct", "extras", "set_by_the_package"),
    [
        ("ServiceExtras", service.EXTRAS, {"AdoptFrom", "MovedFrom"}),
        ("TaskExtras", task.EXTRAS, set()),
    ],
)
def test_the_extras_are_those_of_the_handler(assembly, struct, extras, set_by_the_package):
    typed = {name: shape_in_cdk(assembly, t) for name, t in members(assembly, struct).items()}
    taken = {name: shape_in_handler(member.type) for name, member in (COMMON | extras).items()}
    assert typed == {name: shape for name, shape in taken.items() if name not in set_by_the_package}


def test_the_package_has_the_version_of_the_pack(assembly):
    assert assembly["version"] == __version__
