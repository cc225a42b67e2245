"""The one place where a command calls an account. It makes the listed read calls only."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock
from typing import Any, ClassVar, TypeVar

import boto3
from botocore import exceptions, xform_name
from botocore.config import Config

from cfn_settle import __version__
from cfn_settle.core.arn import Arn
from cfn_settle.core.aws import paged
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import log_options

T = TypeVar("T")
R = TypeVar("R")

READS = {
    "cloudformation": {
        "DescribeStackEvents",
        "DescribeStackResources",
        "DescribeStacks",
        "GetTemplate",
        "ListStackResources",
        "ListStacks",
    },
    "ec2": {"DescribeIamInstanceProfileAssociations", "DescribeInstances"},
    "ecr": {"DescribeImages", "DescribePullThroughCacheRules"},
    "ecs": {
        "DescribeClusters",
        "DescribeServiceDeployments",
        "DescribeServiceRevisions",
        "DescribeServices",
        "DescribeTaskDefinition",
        "DescribeTasks",
        "ListServiceDeployments",
        "ListTasks",
    },
    "elbv2": {"DescribeTargetGroups", "DescribeTargetHealth"},
    "iam": {"GetInstanceProfile"},
    "logs": {"FilterLogEvents", "GetLogEvents"},
    "ram": {
        "GetResourceShareAssociations",
        "GetResourceShareInvitations",
        "GetResourceShares",
        "ListResources",
    },
    "resourcegroupstaggingapi": {"GetResources"},
    "secretsmanager": {"DescribeSecret"},
    "ssm": {"DescribeParameters", "GetParameter"},
    "sts": {"GetCallerIdentity"},
}
_IAM_PREFIXES = {"elbv2": "elasticloadbalancing", "resourcegroupstaggingapi": "tag"}
_WORKERS = 8
_CONFIG = Config(
    # A large region outlasts the retries of the standard mode. This one lowers its rate instead.
    retries={"mode": "adaptive", "total_max_attempts": 8},
    connect_timeout=5,
    read_timeout=30,
    user_agent_extra=f"cfn-settle-cli/{__version__}",
)
_EXPIRED = {"ExpiredToken", "ExpiredTokenException", "RequestExpired"}
_INVALID = {"InvalidClientTokenId", "SignatureDoesNotMatch", "UnrecognizedClientException"}


class CannotRun(Exception):
    """Ends the command. The message is the one line that the user sees."""


def iam_action(service: str, operation: str) -> str:
    return f"{_IAM_PREFIXES.get(service, service)}:{operation}"


class Reader:
    """A refusal by AWS is an AwsError. Trouble with the credentials or the network is CannotRun."""

    allowed: ClassVar[Mapping[str, set[str]]] = READS

    def __init__(self, profile: str | None, region: str | None) -> None:
        try:
            self._session = boto3.Session(profile_name=profile, region_name=region)
            self.region: str = self._session.region_name
        except exceptions.BotoCoreError as error:
            raise CannotRun(_sentence(error)) from None
        if not self.region:
            raise CannotRun("No region is set. Give --region, or set AWS_REGION.")
        self._clients: dict[tuple[str, str], Any] = {}
        self._option_values: set[str] = set()
        self._lock = Lock()
        caller = Arn.parse(self.read("sts", "GetCallerIdentity")["Arn"])
        self.partition, self.account = caller.partition, caller.account

    @property
    def place(self) -> str:
        return f"{self.account}, {self.region}"

    def arn(self, service: str, resource: str) -> str:
        region = "" if service == "iam" else self.region
        return f"arn:{self.partition}:{service}:{region}:{self.account}:{resource}"

    def read(self, service: str, operation: str, region: str = "", /, **params: Any) -> Json:
        if operation not in self.allowed[service]:
            raise ValueError(f"{service} {operation} is not among the read calls.")
        try:
            client = self._client(service, region or self.region)
            response: Json = getattr(client, xform_name(operation))(**params)
        except exceptions.ClientError as error:
            raise _refusal(iam_action(service, operation), error) from None
        except exceptions.NoCredentialsError:
            raise CannotRun("No AWS credentials were found. Sign in, or give --profile.") from None
        except exceptions.ParamValidationError as error:
            raise AwsError(operation, "InvalidParameter", _sentence(error)) from None
        except exceptions.BotoCoreError as error:
            raise CannotRun(_sentence(error)) from None
        if service == "ecs":
            self.conceal(response)
            response = log_options.concealed_in(response, self._option_values)
        return response

    def find(
        self, service: str, operation: str, region: str = "", /, *, absent: str, **params: Any
    ) -> Json | None:
        """None if AWS refuses with a code or a message that holds `absent`."""
        try:
            return self.read(service, operation, region, **params)
        except AwsError as error:
            if absent in error.detail:
                return None
            raise

    def items(
        self, service: str, operation: str, key: str, region: str = "", /, **params: Any
    ) -> Iterator[Any]:
        return paged(partial(self.read, service, operation, region), key, **params)

    def tagged(self, key: str, *types: str) -> Iterator[Json]:
        """The resources of these types that have the tag. The list lags behind their services."""
        return self.items(
            "resourcegroupstaggingapi",
            "GetResources",
            "ResourceTagMappingList",
            TagFilters=[{"Key": key}],
            ResourceTypeFilters=list(types),
            ResourcesPerPage=100,
        )

    def conceal(self, holder: Json) -> None:
        """Masks, in ECS's answers, each log driver's option value that `holder` has. A service's
        events and its tasks' stop reasons may quote one."""
        with self._lock:
            self._option_values = self._option_values | log_options.values_in(holder)

    def _client(self, service: str, region: str) -> Any:
        # Clients can be shared between threads, and the session that makes them cannot.
        with self._lock:
            if (service, region) not in self._clients:
                self._clients[service, region] = self._session.client(
                    service, region_name=region, config=_CONFIG
                )
            return self._clients[service, region]


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_WORKERS) as pool:
        return list(pool.map(work, items))


def _sentence(error: Exception) -> str:
    return f"{' '.join(str(error).split()).rstrip('.')}."


def _refusal(action: str, error: Any) -> Exception:
    code, message = (error.response["Error"].get(key) or "" for key in ("Code", "Message"))
    if code in _EXPIRED:
        return CannotRun("The AWS credentials have expired. Sign in again.")
    if code in _INVALID:
        return CannotRun(f"AWS does not accept the credentials in this region ({code}).")
    refusal = AwsError(action.partition(":")[2], code, message)
    if refusal.operation != error.operation_name:
        # botocore makes calls of its own to get a profile's credentials.
        return CannotRun(f"Could not get credentials: {error}")
    # One call may need two permissions: listing the stacks takes ListStacks as well.
    if named := re.search(r"to perform: (\w+:\w+)", message):
        action = named[1]
    refusal.advise(f"Access to {action} was denied." if refusal.denied else f"{action} failed.")
    return refusal
