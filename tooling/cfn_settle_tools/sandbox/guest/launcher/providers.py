"""What creates, updates and deletes a resource of each type.

A provider fills in the resource, whose status says which request is under way. It gets the
properties to apply, and in an update the old ones.
"""

import asyncio
import json
import os
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.request import urlopen

from ministack.core.responses import get_account_id, get_region
from ministack.services import lambda_svc
from ministack.services.cloudformation import custom_resource, provisioners

from .state import Json, Resource, Stack

_SERVICE = "AWS::ECS::Service"
_SERVICE_TIMEOUT = 3 * 3600
_CUSTOM = ("Custom::", "AWS::CloudFormation::CustomResource")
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


def install() -> None:
    for type_name, forms in _ID_ONLY_TYPES.items():
        handlers = {"create": partial(_make_up_id, forms), "delete": lambda *_: None}
        provisioners._RESOURCE_HANDLERS[type_name] = handlers
    provisioners._RESOURCE_HANDLERS[_SERVICE] = {"import": _import_service}


def may_fail_midway(resource: Resource) -> bool:
    """Whether a request that failed or was cancelled may have had an effect."""
    return resource.type.startswith(_CUSTOM) or resource.type == _SERVICE


async def send(
    stack: Stack, verb: str, resource: Resource, new: Json, old: Json | None = None
) -> bool:
    """One CREATE, UPDATE or DELETE, with its events. Returns whether it succeeded."""
    is_custom = resource.type.startswith(_CUSTOM)
    provider = _custom if is_custom else _service if resource.type == _SERVICE else _ministack
    stack.record(resource, f"{verb}_IN_PROGRESS")
    try:
        await provider(stack, verb, resource, new, old)
    except (Exception, asyncio.CancelledError) as error:
        if is_custom and not resource.id:
            resource.id = f"{stack.name}-{resource.name}-{uuid.uuid4().hex[:12].upper()}"
        cancelled = f"Resource {'creation' if verb == 'CREATE' else 'update'} cancelled"
        stack.record(resource, f"{verb}_FAILED", str(error) or cancelled)
        return False
    stack.record(resource, f"{verb}_COMPLETE")
    return True


async def pause(seconds: float) -> None:
    """By the sandbox's clock."""
    end = time.time() + seconds
    while time.time() < end:
        await asyncio.sleep(0.04)


async def _custom(stack: Stack, verb: str, resource: Resource, new: Json, old: Json | None) -> None:
    """The invocation is asynchronous, and the answer ends the wait even if the function runs on."""
    function, config, _ = lambda_svc._get_func_record_for_ref(new["ServiceToken"])
    if function is None:
        raise ValueError(f"Function not found: {new['ServiceToken']}")
    request_id = str(uuid.uuid4())
    signed_at = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time()))
    members = {
        "RequestType": verb.title(),
        "RequestId": request_id,
        "ResponseURL": f"{custom_resource._response_url(request_id)}?X-Amz-Date={signed_at}",
        "StackId": stack.id,
        "ResourceType": resource.type,
        "LogicalResourceId": resource.name,
        "PhysicalResourceId": resource.id,
        "ServiceToken": new["ServiceToken"],
        "ServiceTimeout": new.get("ServiceTimeout"),
        "ResourceProperties": new,
        "OldResourceProperties": old,
    }
    event = custom_resource._normalise_resource_properties({k: v for k, v in members.items() if v})
    answered = custom_resource.register_token(request_id)
    lambda_svc.invoke_async_with_retry(function | {"config": config}, event)
    if not await _wait(answered.is_set, 0.1, int(new.get("ServiceTimeout", 3600))):
        raise TimeoutError(
            "CloudFormation did not receive a response from your Custom Resource. "
            f"Please check your logs for requestId [{request_id}]."
        )
    answer = custom_resource._pending.pop(request_id)["result"]
    await pause(1)
    stack.identify(resource, answer["PhysicalResourceId"])
    await pause(0.3)
    if answer["Status"] != "SUCCESS":
        raise ValueError(
            "Received response status [FAILED] from custom resource. "
            f"Message returned: {answer['Reason']} (RequestId: {request_id})"
        )
    resource.attributes = answer.get("Data") or {}


async def _service(
    stack: Stack, verb: str, resource: Resource, new: Json, old: Json | None
) -> None:
    # Not on a thread, so that a cancel cannot lose the id of a new service.
    if verb == "DELETE":
        _ask_model("delete", resource.id)
        is_done = partial(_ask_model, "is_deleted", resource.id)
    else:
        arn, deployment = _ask_model("put", f"{stack.name}-{resource.name}", resource.id, new, old)
        stack.identify(resource, arn)
        resource.attributes = _attributes(arn)
        is_done = partial(_ask_model, "is_stable", arn, deployment)
    if not await _wait(is_done, 3, _SERVICE_TIMEOUT):
        raise TimeoutError('Resource handler returned message: "Exceeded attempts to wait"')


async def _ministack(
    stack: Stack, verb: str, resource: Resource, new: Json, old: Json | None
) -> None:
    kind, name = resource.type, resource.name
    # ministack knows an instance profile by its ARN. On AWS, Ref gives its name.
    is_profile = kind == "AWS::IAM::InstanceProfile"
    known_as = resource.attributes.get("Arn") if is_profile else resource.id
    if verb == "DELETE":
        provisioners._delete_resource(kind, known_as, new, stack.name, name)
        _ask_model("deleted", kind, resource.id)
        return
    provisioners._NAME_SEED.set(resource.seed)
    # A replaced resource goes in the cleanup phase, and not at once.
    provisioners._RETAIN_REPLACED.set(True)
    if verb == "CREATE":
        made, attributes = provisioners._provision_resource(kind, name, new, stack.name)
    else:
        change = (old, new, stack.name, name, resource.attributes)
        made, attributes = provisioners._update_resource(kind, known_as, *change)
    resource.id = made.rpartition("/")[2] if is_profile else made
    resource.attributes, resource.seed = attributes, provisioners._NAME_SEED.get()
    _ask_model("made", kind, attributes.get("Arn", made), new)


def _make_up_id(forms: tuple[str, ...], *_: object) -> tuple[str, Json]:
    place, unique = f"{get_region()}:{get_account_id()}", uuid.uuid4().hex[:17]
    ids = [form.format(place=place, hex=unique) for form in forms]
    return ids[0], {"Arn": ids[-1], "AllocationId": ids[0], "Id": ids[0]}


def _import_service(identifier: Json) -> tuple[str, Json]:
    arn = _ask_model("find", identifier["ServiceArn"])
    return arn, _attributes(arn)


def _attributes(service_arn: str) -> Json:
    return {"ServiceArn": service_arn, "Name": service_arn.rpartition("/")[2]}


async def _wait(is_done: Callable[[], bool], interval: float, timeout: float) -> bool:
    deadline = time.time() + timeout
    while not (done := is_done()) and time.time() < deadline:
        await pause(interval)
    return done


def _ask_model(method: str, *arguments: object) -> Any:
    """sandbox/native.py answers, in the process that holds the model."""
    request = json.dumps([method, *arguments]).encode()
    with urlopen(f"{os.environ['AWS_ENDPOINT_URL_ECS']}/native", request) as response:
        answer = json.load(response)
    if "error" in answer:
        raise ValueError(f'Resource handler returned message: "{answer["error"]}"')
    return answer["result"]
