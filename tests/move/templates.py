"""One service's templates at each stage of a move, as `migrate` writes them."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

from cfn_settle_tools.cli import main
from cfn_settle_tools.template import loading
from cfn_settle_tools.template.versions import Before, Version
from tests.move.native import NATIVE
from tests.simulation.stack import Declared

HERE = Path(__file__).parent
STAGES = ("native", "adopt", "finish", "per-stack-adopt", "per-stack-finish")


def migrated(text, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "app.yaml")
        path.write_text(text)
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as said:
            status = main(["migrate", *arguments, "--write", str(path)])
        assert status == 0, said.getvalue()
        return path.read_text()


@cache
def text_of(stage):
    """A `released-` stage is what version 0.2.0 wrote."""
    match stage:
        case "native" | "released-adopt" | "released-finish":
            return (HERE / f"{stage}.yaml").read_text()
        case "adopt":
            return migrated(text_of("native"), "adopt")
        case "finish":
            return migrated(text_of("adopt"), "finish")
        case "per-stack":
            return migrated(text_of("native"), "adopt", "--per-stack")
        case "finish-of-released":
            return migrated(text_of("released-adopt"), "finish")
    return text_of("per-stack")


@cache
def _parsed(stage):
    return json.loads(json.dumps(loading.parse(text_of(stage))))


class Template(Mapping):
    """For Stack.deploy. Each resource is evaluated when it is reached, so that Ref is current."""

    def __init__(self, stack, stage, **parameters):
        if stage.startswith("per-stack-"):
            parameters["CfnSettleMove"] = stage.removeprefix("per-stack-")
        self._stack = stack
        self._document = _parsed(stage)
        defaults = {name: each["Default"] for name, each in self._document["Parameters"].items()}
        self._parameters = defaults | parameters

    def __getitem__(self, name):
        resource = self._document["Resources"][name]
        properties = dict(self._evaluator().properties(name))
        properties.pop("ServiceToken", None)
        return Declared(resource["Type"], properties, deletion_policy=_policy(resource))

    def __iter__(self):
        resources, exists = self._document["Resources"], self._evaluator().exists
        natives_first = sorted(resources, key=lambda name: resources[name]["Type"] != NATIVE)
        return (name for name in natives_first if exists(name))

    def __len__(self):
        return len([*self])

    def _evaluator(self):
        refs = {name: each.physical_id for name, each in self._stack.resources.items()}
        return Before(Version(self._document, self._parameters, refs=refs))


def _policy(resource):
    policy = resource.get("DeletionPolicy", "Delete")
    return "" if policy == "Delete" else policy
