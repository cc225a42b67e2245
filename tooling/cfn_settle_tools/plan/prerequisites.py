"""Looks for the things that a template names and does not create. It reads no secret's value.

A value that is open is left alone: it comes from something that the deploy makes.
"""

import re
from typing import Any

import jmespath

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle_tools.plan import declared
from cfn_settle_tools.plan.request import Request
from cfn_settle_tools.plan.values import CannotTell, is_open, known, readable
from cfn_settle_tools.template.values import sources_of

_ECR_IMAGE = re.compile(
    r"(?P<registry>\d{12})\.dkr[.-]ecr(-fips)?\.(?P<region>[a-z0-9-]+)\.[\w.]+/"
    r"(?P<repository>[^:@]+)(:(?P<tag>[^@]+))?(@(?P<digest>.+))?"
)
_SECRETS = """[
    secrets[].valueFrom,
    logConfiguration.secretOptions[].valueFrom,
    repositoryCredentials.credentialsParameter
][]"""


def exports(request: Request) -> None:
    """Every export that exists has been filled in, so one that is still open is missing."""
    sources = sources_of([value for name, value in request.new.items() if name != "ServiceToken"])
    for source in sorted(each for each in sources if each.startswith("export ")):
        with request.checking(f"The {source}"):
            request.deploy.stacks.all()  # Raises if the exports could not be listed.
            if len(request.deploy.templates) > 1:
                raise CannotTell("It does not exist yet. A nested stack may create it.")
            request.fail(f"There is no {source} in {request.reader.place}.")


def in_template(request: Request, kind: declared.Native, given: str, name: str) -> Json | None:
    """The properties of the resource that `given` stands for. None if the account must have it."""
    template = request.declared
    if logical_id := template.find(kind, given) or template.named(kind, name):
        return template.properties(logical_id)
    if request.deploy.creates(kind, name):
        raise CannotTell("Another stack of this deploy creates it.")
    return None


def cluster(request: Request, given: str) -> None:
    request.need("EcsClusterArns", given)
    name = name_in(given)
    if is_open(given) or request.deploy.creates(declared.CLUSTER, name):
        return
    arn, reader = Arn.parse(given), request.reader
    if arn.service and f"{arn.account}, {arn.region}" != reader.place:
        request.fail(f"Cluster must be in {reader.place}, and {given} is not.")
        return
    with request.checking(f"Cluster {name}"):
        found = reader.read("ecs", "DescribeClusters", clusters=[given])["clusters"]
        if all(each["status"] == "INACTIVE" for each in found):
            request.missing("Cluster", name)


def target_group(request: Request, arn: str) -> None:
    if is_open(arn):
        return
    asked: Json = {"TargetGroupArns": [arn], "absent": "TargetGroupNotFound"}
    with request.checking(f"Target group {arn}"):
        if not request.reader.find("elbv2", "DescribeTargetGroups", **asked):
            request.missing("Target group", arn)


def task_definition(request: Request, given: str, *, starts_tasks: bool = True) -> Json:
    """In the API's spelling, from the template or from ECS. Empty if it cannot be had."""
    definition: Json = {}
    with request.checking("The task definition, its roles and its images"):
        definition = _task_definition(request, given)
    request.need("EcsRoleArns", definition.get("taskRoleArn"), definition.get("executionRoleArn"))
    if not starts_tasks:
        return definition
    if definition.get("status", "ACTIVE") != "ACTIVE":
        name = name_in(definition["taskDefinitionArn"])
        request.fail(f'Task definition "{name}" is deregistered. Use an active revision.')
    for container in jmespath.search("containerDefinitions[]", definition) or ():
        _image(request, str(jmespath.search("image", container)))
        for secret in jmespath.search(_SECRETS, container):
            _secret(request, str(secret))
    return definition


def _task_definition(request: Request, given: str) -> Json:
    family = name_in(given).partition(":")[0]
    if (properties := in_template(request, declared.TASK_DEFINITION, given, family)) is not None:
        return dict(_in_api_spelling(properties))
    asked = {"taskDefinition": known(given), "absent": "Unable to describe task definition"}
    if found := request.reader.find("ecs", "DescribeTaskDefinition", **asked):
        return dict(found["taskDefinition"])
    request.missing("Task definition", name_in(given))
    return {}


def _in_api_spelling(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _in_api_spelling(item) for key, item in value.items()}
    return list(map(_in_api_spelling, value)) if isinstance(value, list) else value


def _image(request: Request, image: str) -> None:
    reader = request.reader
    found = _ECR_IMAGE.fullmatch(image)
    if not found or request.deploy.creates(declared.REPOSITORY, found["repository"]):
        return
    registry, region, repository = found.group("registry", "region", "repository")
    digest, tag = found.group("digest", "tag")
    image_id = {"imageDigest": digest} if digest else {"imageTag": tag or "latest"}
    asked = {"registryId": registry, "repositoryName": repository, "imageIds": [image_id]}
    with request.checking(f"Image {readable(image)}"):
        known(image)  # Raises if the tag is open.
        if reader.find("ecr", "DescribeImages", region, absent="NotFound", **asked):
            return
        operation, key = "DescribePullThroughCacheRules", "pullThroughCacheRules"
        for rule in reader.items("ecr", operation, key, region, registryId=registry):
            prefix = rule["ecrRepositoryPrefix"]
            if prefix == "ROOT" or repository.startswith(f"{prefix}/"):
                raise CannotTell("A pull through cache fetches it on first use.")
        request.missing("Image", image.partition("/")[2], f"{registry}, {region}")


def _secret(request: Request, given: str) -> None:
    if not given or is_open(given):
        return
    with request.checking(f"Secret {given}"):
        if Arn.parse(given).service == "secretsmanager":
            # A JSON key, a stage and a version may follow the secret's own ARN.
            _managed_secret(request, ":".join(given.split(":")[:7]))
        else:
            _ssm_parameter(request, Arn.parse(given))


def _managed_secret(request: Request, given: str) -> None:
    arn = Arn.parse(given)
    name = arn.resource.removeprefix("secret:")
    if request.deploy.creates(declared.SECRET, name):
        return
    asked = {"SecretId": given, "absent": "ResourceNotFoundException"}
    found = request.reader.find("secretsmanager", "DescribeSecret", arn.region, **asked)
    if found is None:
        request.missing("Secret", name, f"{arn.account}, {arn.region}")
    elif "DeletedDate" in found:
        request.fail(f'Secret "{name}" is marked for deletion. Restore it.')


def _ssm_parameter(request: Request, arn: Arn) -> None:
    reader = request.reader
    if arn.account not in {"", reader.account} or "/aws/" in f"/{arn.resource}":
        raise CannotTell("It is not this account's.")
    # An ARN does not show whether the name starts with a slash.
    path = arn.resource.removeprefix("parameter") if arn.service else arn.resource
    name = path.partition(":")[0]
    names = sorted({name.lstrip("/"), f"/{name.lstrip('/')}"})
    if request.deploy.creates(declared.SSM_PARAMETER, *names):
        return
    asked = {"ParameterFilters": [{"Key": "Name", "Option": "Equals", "Values": names}]}
    if not any(reader.items("ssm", "DescribeParameters", "Parameters", arn.region, **asked)):
        request.missing("SSM parameter", name, f"{reader.account}, {arn.region or reader.region}")
