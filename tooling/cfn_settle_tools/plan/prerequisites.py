"""Looks for the things that a template names and does not create. It reads no secret's value."""

import re
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle_tools.plan import declared as types
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.result import CannotTell
from cfn_settle_tools.plan.update import Context
from cfn_settle_tools.plan.values import is_open, known, readable
from cfn_settle_tools.template.values import sources_of

_ECR_IMAGE = re.compile(
    r"(?P<registry>\d{12})\.dkr[.-]ecr(-fips)?\.(?P<region>[a-z0-9-]+)\.[\w.]+/"
    r"(?P<repository>[^:@]+)(:(?P<tag>[^@]+))?(@(?P<digest>.+))?"
)
_ELSEWHERE = "Another stack of this deploy creates it."


class Prerequisites:
    """A value that is open is left alone: it comes from something that the deploy makes."""

    def __init__(self, context: Context, declared: Declared, subject: str) -> None:
        self._reader = context.reader
        self._stacks = context.stacks
        self._plan = context.plan
        self._declared = declared
        self._templates = context.templates
        self._subject = subject

    def exports(self, properties: Json) -> None:
        """Every export that exists has been filled in, so one that is still open is missing."""
        sources = sources_of([v for name, v in properties.items() if name != "ServiceToken"])
        for source in sorted(each for each in sources if each.startswith("export ")):
            with self._plan.checking(self._subject, f"The {source}"):
                self._stacks.all()  # Raises if the exports could not be listed.
                if len(self._templates) > 1:
                    raise CannotTell("It does not exist yet. A nested stack may create it.")
                self._plan.fail(self._subject, f"There is no {source} in {self._reader.place}.")

    def cluster(self, given: str) -> None:
        name, arn, place = name_in(given), Arn.parse(given), self._reader.place
        if is_open(given) or self._is_created(types.CLUSTER, name):
            return
        if arn.service and f"{arn.account}, {arn.region}" != place:
            self._plan.fail(self._subject, f"Cluster must be in {place}, and {given} is not.")
            return
        with self._plan.checking(self._subject, f"Cluster {name}"):
            found = self._reader.read("ecs", "DescribeClusters", clusters=[given])["clusters"]
            if all(cluster["status"] == "INACTIVE" for cluster in found):
                self.missing("Cluster", name)

    def target_group(self, arn: str) -> None:
        if is_open(arn):
            return
        with self._plan.checking(self._subject, f"Target group {arn}"):
            asked: Json = {"TargetGroupArns": [arn], "absent": "TargetGroupNotFound"}
            if not self._reader.find("elbv2", "DescribeTargetGroups", **asked):
                self.missing("Target group", arn)

    def task_definition(self, given: str) -> Json:
        """In the API's spelling, from the template or from ECS. Empty if it cannot be had."""
        family = name_in(given).partition(":")[0]
        logical_id = self._declared.find(types.TASK_DEFINITION, given)
        if logical_id := logical_id or self._declared.named(types.TASK_DEFINITION, family):
            return dict(_in_api_spelling(self._declared.properties(logical_id)))
        with self._plan.checking(self._subject, "The task definition, its roles and its images"):
            if self._is_created(types.TASK_DEFINITION, family):
                raise CannotTell(_ELSEWHERE)
            asked = {"taskDefinition": known(given), "absent": "Unable to describe task definition"}
            if found := self._reader.find("ecs", "DescribeTaskDefinition", **asked):
                return dict(found["taskDefinition"])
            self.missing("Task definition", name_in(given))
        return {}

    def containers(self, task_definition: Json) -> None:
        """What new tasks need: an active revision, its images and its secrets."""
        if task_definition.get("status", "ACTIVE") != "ACTIVE":
            name = name_in(task_definition["taskDefinitionArn"])
            text = f'Task definition "{name}" is deregistered. Use an active revision.'
            self._plan.fail(self._subject, text)
        for container in maps(task_definition.get("containerDefinitions")):
            self._image(str(container.get("image", "")))
            secrets = maps(container.get("secrets"))
            for logging in maps([container.get("logConfiguration")]):
                secrets += maps(logging.get("secretOptions"))
            for secret in secrets:
                self._secret(str(secret.get("valueFrom", "")))
            for login in maps([container.get("repositoryCredentials")]):
                self._secret(str(login.get("credentialsParameter", "")))

    def roles_of_profile(self, given: str) -> list[Any]:
        logical_id = self._declared.find(types.PROFILE, given)
        if logical_id := logical_id or self._declared.named(types.PROFILE, name_in(given)):
            roles = self._declared.properties(logical_id).get("Roles", [])
            return [*roles] if isinstance(roles, list) else [roles]
        with self._plan.checking(self._subject, "The instance profile and its role"):
            if self._is_created(types.PROFILE, name_in(given)):
                raise CannotTell(_ELSEWHERE)
            if found := self._profile(known(given)):
                return [role["Arn"] for role in found["Roles"]]
            self.missing("Instance profile", name_in(given))
        return []

    def roles_in_iam(self, profile: str) -> list[Any]:
        """Empty for a profile that has been deleted, which IAM allows while it is attached."""
        with self._plan.checking(self._subject, f"The role of instance profile {profile}"):
            return [role["Arn"] for role in self._profile(profile).get("Roles", [])]
        return []

    def missing(self, kind: str, name: str, place: str = "") -> None:
        text = f'{kind} "{name}" does not exist in {place or self._reader.place}.'
        self._plan.fail(self._subject, text)

    def _profile(self, given: str) -> Json:
        asked = {"InstanceProfileName": name_in(given), "absent": "NoSuchEntity"}
        found = self._reader.find("iam", "GetInstanceProfile", **asked) if given else None
        return dict(found["InstanceProfile"]) if found else {}

    def _is_created(self, kind: str, *names: str) -> bool:
        """By this stack, or by another that the same deploy makes."""
        return any(template.named(kind, *names) for template in self._templates)

    def _image(self, image: str) -> None:
        found = _ECR_IMAGE.fullmatch(image)
        if not found or self._is_created(types.REPOSITORY, found["repository"]):
            return
        registry, region, repository = found.group("registry", "region", "repository")
        digest, tag = found.group("digest", "tag")
        with self._plan.checking(self._subject, f"Image {readable(image)}"):
            known(image)
            asked = {
                "registryId": registry,
                "repositoryName": repository,
                "imageIds": [{"imageDigest": digest} if digest else {"imageTag": tag or "latest"}],
            }
            if self._reader.find("ecr", "DescribeImages", region, absent="NotFound", **asked):
                return
            operation, key = "DescribePullThroughCacheRules", "pullThroughCacheRules"
            for rule in self._reader.items("ecr", operation, key, region, registryId=registry):
                if rule["ecrRepositoryPrefix"] in {"ROOT", *_folders(repository)}:
                    raise CannotTell("A pull through cache fetches it on first use.")
            self.missing("Image", image.partition("/")[2], f"{registry}, {region}")

    def _secret(self, given: str) -> None:
        if not given or is_open(given):
            return
        arn = Arn.parse(given)
        with self._plan.checking(self._subject, f"Secret {given}"):
            if arn.service == "secretsmanager":
                # A JSON key, a stage and a version may follow the secret's own ARN.
                self._managed_secret(":".join(given.split(":")[:7]))
            else:
                self._ssm_parameter(arn)

    def _managed_secret(self, given: str) -> None:
        arn = Arn.parse(given)
        name = arn.resource.removeprefix("secret:")
        if self._is_created(types.SECRET, name):
            return
        asked = {"SecretId": given, "absent": "ResourceNotFoundException"}
        found = self._reader.find("secretsmanager", "DescribeSecret", arn.region, **asked)
        if found is None:
            self.missing("Secret", name, f"{arn.account}, {arn.region}")
        elif "DeletedDate" in found:
            self._plan.fail(self._subject, f'Secret "{name}" is marked for deletion. Restore it.')

    def _ssm_parameter(self, arn: Arn) -> None:
        if arn.account not in {"", self._reader.account} or "/aws/" in f"/{arn.resource}":
            raise CannotTell("It is not this account's.")
        # An ARN does not show whether the name starts with a slash.
        path = arn.resource.removeprefix("parameter") if arn.service else arn.resource
        name = path.partition(":")[0]
        names = sorted({name.lstrip("/"), f"/{name.lstrip('/')}"})
        if self._is_created(types.SSM_PARAMETER, *names):
            return
        asked = {"ParameterFilters": [{"Key": "Name", "Option": "Equals", "Values": names}]}
        if not any(
            self._reader.items("ssm", "DescribeParameters", "Parameters", arn.region, **asked)
        ):
            place = f"{self._reader.account}, {arn.region or self._reader.region}"
            self.missing("SSM parameter", name, place)


def maps(items: Any) -> list[Json]:
    """The maps in a list. A list or an item that is open has none to look at."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _folders(repository: str) -> list[str]:
    parts = repository.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def _in_api_spelling(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _in_api_spelling(item) for key, item in value.items()}
    return list(map(_in_api_spelling, value)) if isinstance(value, list) else value
