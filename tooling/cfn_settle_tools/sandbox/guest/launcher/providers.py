"""What creates, updates and deletes a resource of each type."""

import asyncio
import json
import os
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from typing import Any, Literal

from ministack.core.concurrency import run_reentrant
from ministack.core.responses import get_account_id, get_region
from ministack.services import lambda_svc
from ministack.services.cloudformation import custom_resource, provisioners, stacks

from .state import Json, Resource, StackState

_SERVICE = "AWS::ECS::Service"
_SERVICE_TIMEOUT = 3 * 3600
# Types that ministack lacks: what Ref gives, then the ARN if that differs. They only get an id,
# and the model creates an instance or a share when a handler first names it.
_ID_ONLY_TYPES = {
    "AWS::EC2::Instance": ("i-{hex}", "arn:aws:ec2:{place}:instance/i-{hex}"),
    "AWS::RAM::ResourceShare": ("arn:aws:ram:{place}:resource-share/{hex}",),
    "AWS::Route53Resolver::ResolverQueryLoggingConfig": (
        "rqlc-{hex}",
        "arn:aws:route53resolver:{place}:resolver-query-log-config/rqlc-{hex}",
    ),
    "AWS::ApplicationAutoScaling::ScalableTarget": ("target-{hex}",),
    "AWS::ApplicationAutoScaling::ScalingPolicy": ("arn:aws:autoscaling:{place}:policy/{hex}",),
    "AWS::EC2::EIP": ("eipalloc-{hex}",),
    "AWS::EC2::NatGateway": ("nat-{hex}",),
    "AWS::EC2::SecurityGroupEgress": ("sgr-{hex}",),
    "AWS::EC2::SecurityGroupIngress": ("sgr-{hex}",),
}


@dataclass
class Request:
    """The provider fills in `resource`. It calls `initiated` as soon as it knows the id."""

    action: Literal["Create", "Update", "Delete"]
    stack: StackState
    resource: Resource
    properties: Json
    old_properties: Json | None = None
    initiated: Callable[[str], None] = lambda _: None


def install() -> None:
    for type_name, forms in _ID_ONLY_TYPES.items():
        provisioners._RESOURCE_HANDLERS[type_name] = {
            "create": partial(_make_up_id, forms),
            "delete": lambda physical_id, properties: None,
        }
    provisioners._RESOURCE_HANDLERS[_SERVICE] = {"import": _import_service}


def is_custom(resource: Resource) -> bool:
    return resource.type.startswith(("Custom::", "AWS::CloudFormation::CustomResource"))


def may_fail_midway(resource: Resource) -> bool:
    """Whether a request that failed or was cancelled may have had an effect."""
    return is_custom(resource) or resource.type == _SERVICE


async def send(request: Request) -> None:
    if is_custom(request.resource):
        await _custom(request)
    elif request.resource.type == _SERVICE:
        await _service(request)
    elif stacks._runs_on_worker_thread(request.resource.type):
        await run_reentrant(_ministack, request)
    else:
        _ministack(request)


async def pause(seconds: float) -> None:
    """By the sandbox's clock."""
    end = time.time() + seconds
    while time.time() < end:
        await asyncio.sleep(0.04)


def _ministack(request: Request) -> None:
    resource, new, stack = request.resource, request.properties, request.stack.name
    # ministack knows an instance profile by its ARN. On AWS, Ref gives its name.
    is_profile = resource.type == "AWS::IAM::InstanceProfile"
    known_as = resource.attributes.get("Arn") if is_profile else resource.id
    if request.action == "Delete":
        provisioners._delete_resource(resource.type, known_as, new, stack, resource.name)
        _ask_model("deleted", resource.type, resource.id)
        return
    provisioners._NAME_SEED.set(resource.seed)
    # A replaced resource goes in the cleanup phase, and not at once.
    provisioners._RETAIN_REPLACED.set(True)
    if request.action == "Create":
        result = provisioners._provision_resource(resource.type, resource.name, new, stack)
    else:
        change = (request.old_properties, new, stack, resource.name, resource.attributes)
        result = provisioners._update_resource(resource.type, known_as, *change)
    resource.id, resource.attributes = result
    if is_profile:
        resource.id = resource.id.rpartition("/")[2]
    resource.seed = provisioners._NAME_SEED.get()
    _ask_model("made", resource.type, resource.attributes.get("Arn", resource.id), new)


def _make_up_id(
    forms: tuple[str, ...], logical_id: str, properties: Json, stack: str
) -> tuple[str, Json]:
    place, unique = f"{get_region()}:{get_account_id()}", uuid.uuid4().hex[:17]
    ids = [form.format(place=place, hex=unique) for form in forms]
    return ids[0], {"Arn": ids[-1], "AllocationId": ids[0], "Id": ids[0]}


async def _custom(request: Request) -> None:
    """The invocation is asynchronous, and the answer ends the wait even if the function runs on."""
    resource, request_id = request.resource, str(uuid.uuid4())
    function, config, _ = lambda_svc._get_func_record_for_ref(request.properties["ServiceToken"])
    if function is None:
        raise ValueError(f"Function not found: {request.properties['ServiceToken']}")
    answered = custom_resource.register_token(request_id)
    deadline = time.time() + int(request.properties.get("ServiceTimeout", 3600))
    lambda_svc.invoke_async_with_retry(function | {"config": config}, _event(request, request_id))
    while not answered.is_set():
        if time.time() > deadline:
            raise TimeoutError(
                "CloudFormation did not receive a response from your Custom Resource. "
                f"Please check your logs for requestId [{request_id}]."
            )
        await pause(0.1)
    answer = custom_resource._pending.pop(request_id)["result"]
    await pause(1)
    request.initiated(answer["PhysicalResourceId"])
    await pause(0.3)
    if answer["Status"] != "SUCCESS":
        raise ValueError(
            "Received response status [FAILED] from custom resource. "
            f"Message returned: {answer['Reason']} (RequestId: {request_id})"
        )
    resource.attributes = answer.get("Data") or {}


def _event(request: Request, request_id: str) -> Json:
    signed_at = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time()))
    event = {
        "RequestType": request.action,
        "RequestId": request_id,
        "ResponseURL": f"{custom_resource._response_url(request_id)}?X-Amz-Date={signed_at}",
        "StackId": request.stack.id,
        "ResourceType": request.resource.type,
        "LogicalResourceId": request.resource.name,
        "PhysicalResourceId": request.resource.id or None,
        "ServiceToken": request.properties["ServiceToken"],
        "ServiceTimeout": request.properties.get("ServiceTimeout"),
        "ResourceProperties": request.properties,
        "OldResourceProperties": request.old_properties,
    }
    given = {key: value for key, value in event.items() if value is not None}
    return dict(custom_resource._normalise_resource_properties(given))


async def _service(request: Request) -> None:
    resource, prefix = request.resource, f"{request.stack.name}-{request.resource.name}"
    arguments = {
        "Create": (prefix, request.properties),
        "Update": (prefix, request.properties, resource.id, request.old_properties),
        "Delete": (resource.id,),
    }[request.action]
    # Not on a thread, so that a cancel cannot lose the id of a new service.
    arn, awaited = _ask_model(request.action.lower(), *arguments)
    request.initiated(arn)
    resource.attributes = _service_attributes(arn)
    deadline = time.time() + _SERVICE_TIMEOUT
    while not _ask_model("is_stable", arn, awaited):
        if time.time() > deadline:
            raise TimeoutError('Resource handler returned message: "Exceeded attempts to wait"')
        await pause(3)


def _import_service(identifier: Json) -> tuple[str, Json]:
    arn = _ask_model("find", identifier["ServiceArn"])
    return arn, _service_attributes(arn)


def _service_attributes(arn: str) -> Json:
    return {"ServiceArn": arn, "Name": arn.rpartition("/")[2]}


def _ask_model(method: str, *arguments: object) -> Any:
    """sandbox/native.py answers, in the process that holds the model."""
    connection = HTTPConnection(os.environ["CFN_SETTLE_MODEL_ADDRESS"])
    with closing(connection):
        connection.request("POST", "/native", json.dumps([method, *arguments]))
        answer = json.load(connection.getresponse())
    if "error" in answer:
        raise ValueError(f'Resource handler returned message: "{answer["error"]}"')
    return answer["result"]
