"""The real Terraform and its AWS provider as a contender."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from botocore import xform_name

from benchmarks.harness.scenarios import PROFILE, Template
from benchmarks.harness.stage import Stage
from benchmarks.harness.terraform_reads import IMAGE, INSTANCE_TYPE
from benchmarks.harness.trial import Apply, Outcome
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.local_aws.server import Server
from tests.simulation.cloud import DUMMY_ENVIRONMENT

_PROVIDER = {
    "skip_credentials_validation": True,
    "skip_requesting_account_id": True,
    "skip_metadata_api_check": True,
}


@dataclass(frozen=True)
class Terraform:
    """`provider` is the provider's own executable, which is named for its version."""

    program: str
    provider: Path

    @contextmanager
    def __call__(self, stage: Stage, server: Server) -> Iterator["Workspace"]:
        with TemporaryDirectory() as folder:
            # An installed provider is hashed at every command: a gigabyte, and seconds of CPU.
            override = f'dev_overrides {{ "hashicorp/aws" = "{self.provider.parent}" }}'
            settings = f"provider_installation {{\n{override}\n}}\n"
            Path(folder, ".terraformrc").write_text(settings)
            yield Workspace(self.program, Path(folder), stage, server.url)

    def versions(self) -> dict[str, str]:
        command = [self.program, "version", "-json"]
        found = json.loads(subprocess.check_output(command, env={"CHECKPOINT_DISABLE": "1"}))
        provider = self.provider.name.split("_")[1].removeprefix("v")
        return {"Terraform": found["terraform_version"], "terraform-provider-aws": provider}


class Workspace:
    def __init__(self, program: str, folder: Path, stage: Stage, endpoint: str) -> None:
        self._program = program
        self._folder = folder
        self._stage = stage
        self._environment = DUMMY_ENVIRONMENT | {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": stage.account.region,
            "CHECKPOINT_DISABLE": "1",
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
        }

    def plan(self, template: Template) -> Apply:
        self.configure(template)
        self.terraform("plan", "-input=false", "-out=plan")
        return self._apply

    def configure(self, template: Template) -> None:
        configuration: Json = {"provider": {"aws": _PROVIDER}}
        if template and self._stage.scenario.type == PROFILE:
            instances = {name: _instance(given) for name, given in template.items()}
            configuration["resource"] = {"aws_instance": instances}
            configuration["import"] = [{"to": f"aws_instance.{n}", "id": n} for n in template]
        elif template:
            services = {name: _service(given) for name, given in template.items()}
            configuration["resource"] = {"aws_ecs_service": services}
        (self._folder / "main.tf.json").write_text(json.dumps(configuration))

    def terraform(self, *arguments: str, may_fail: bool = False) -> str:
        done = subprocess.run(
            [self._program, *arguments],
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        if done.returncode and not may_fail:
            raise RuntimeError(f"terraform {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def _apply(self) -> dict[str, Outcome]:
        """A resource ends at the last call about it, so Terraform's own overhead is left out."""
        stage = self._stage
        # The default of 10 at a time would hold Terraform back.
        parallelism = f"-parallelism={len(stage.template)}"
        output = self.terraform("apply", "-json", parallelism, "plan", may_fail=True)
        completed, errors = set(), {}
        for message in map(json.loads, output.splitlines()):
            if message["type"] == "apply_complete":
                completed.add(message["hook"]["resource"]["resource_name"])
            elif message["type"] == "diagnostic" and message["@level"] == "error":
                said = message["diagnostic"]
                name = said.get("address", "").partition(".")[2]
                errors[name] = f"{said['summary']} {said['detail']}".strip()
        if stage.template.keys() != completed | errors.keys():
            raise RuntimeError(f"terraform apply did not reach every resource: {errors}")
        ended = {stage.subject(call): call.at for call in stage.calls}
        return {
            name: Outcome(name not in errors, ended[name], errors.get(name, ""))
            for name in stage.template
        }


def _service(properties: Json) -> Json:
    configuration = dict(properties.get("DeploymentConfiguration", {}))
    return {
        "name": properties["ServiceName"],
        "cluster": properties["Cluster"],
        "task_definition": properties["TaskDefinition"],
        "desired_count": properties["DesiredCount"],
        "health_check_grace_period_seconds": properties.get("HealthCheckGracePeriodSeconds"),
        "load_balancer": [_block(each) for each in properties.get("LoadBalancers", [])],
        "deployment_minimum_healthy_percent": configuration.pop("MinimumHealthyPercent", None),
        "deployment_maximum_percent": configuration.pop("MaximumPercent", None),
        "deployment_circuit_breaker": _block(configuration.pop("DeploymentCircuitBreaker", {}))
        or [],
        "deployment_configuration": _block(configuration) or [],
        # Terraform follows the deployment itself only if ECS reports this controller.
        "deployment_controller": {"type": "ECS"},
        "wait_for_steady_state": True,
    }


def _block(members: Json) -> Json:
    return {xform_name(name): value for name, value in members.items()}


def _instance(properties: Json) -> Json:
    return {
        "ami": IMAGE,
        "instance_type": INSTANCE_TYPE,
        "iam_instance_profile": properties["InstanceProfile"],
    }
