"""Services that `plan` and `status` only look things up in: STS, ECR, Secrets Manager and SSM."""

from typing import NamedTuple

from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused


class Sts(NamedTuple):
    account: Account

    def get_caller_identity(self, call: Call) -> Json:
        partition, number = self.account.partition, self.account.number
        return {"Account": number, "Arn": f"arn:{partition}:sts::{number}:assumed-role/caller/cli"}


class Ecr:
    """`repositories` holds each one's tags and digests."""

    def __init__(self) -> None:
        self.repositories: dict[str, set[str]] = {}
        self.cached_prefixes: list[str] = []

    def describe_pull_through_cache_rules(self, call: Call) -> Json:
        rules = [{"ecrRepositoryPrefix": prefix} for prefix in self.cached_prefixes]
        return {"pullThroughCacheRules": rules}

    def describe_images(self, call: Call) -> Json:
        name = call.params["repositoryName"]
        if name not in self.repositories:
            message = f"The repository with name '{name}' does not exist in the registry"
            raise Refused("RepositoryNotFoundException", message)
        for image in call.params["imageIds"]:
            if not self.repositories[name] & {*image.values()}:
                message = f"The image with imageId {image} does not exist within the repository"
                raise Refused("ImageNotFoundException", message)
        return {"imageDetails": [{"repositoryName": name} for _ in call.params["imageIds"]]}


class SecretsManager:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._secrets: list[Json] = []

    def add_secret(self, name: str, *, deleted: bool = False) -> str:
        """A deleted secret can still be described until its recovery window ends."""
        arn = self._account.arn("secretsmanager", f"secret:{name}-AbCdEf")
        marked = {"DeletedDate": self._account.now} if deleted else {}
        self._secrets.append({"ARN": arn, "Name": name} | marked)
        return arn

    def describe_secret(self, call: Call) -> Json:
        for secret in self._secrets:
            if call.params["SecretId"] in {secret["Name"], secret["ARN"], secret["ARN"][:-7]}:
                return secret
        raise Refused(
            "ResourceNotFoundException", "Secrets Manager can't find the specified secret."
        )


class Ssm:
    def __init__(self) -> None:
        self.parameters: dict[str, str] = {}

    def describe_parameters(self, call: Call) -> Json:
        [wanted] = call.params["ParameterFilters"]
        names = [name for name in wanted["Values"] if name in self.parameters]
        return {"Parameters": [{"Name": name} for name in names]}

    def get_parameter(self, call: Call) -> Json:
        name = call.params["Name"]
        if name not in self.parameters:
            raise Refused("ParameterNotFound", "")
        return {"Parameter": {"Name": name, "Type": "String", "Value": self.parameters[name]}}
