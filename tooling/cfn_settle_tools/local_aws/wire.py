"""HTTP requests to calls, and results to HTTP responses, by botocore's service models."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.sax.saxutils import escape

import botocore.session

from cfn_settle_tools.local_aws.base import Call, Json, Refused

_MODELS = {"elasticloadbalancing": "elbv2", "tagging": "resourcegroupstaggingapi"}


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


@cache
def model_of(service: str) -> Any:
    return botocore.session.get_session().get_service_model(_MODELS.get(service, service))


def scope(headers: Mapping[str, str]) -> tuple[str, str]:
    """The service and region that a request is signed for. Header names are in lower case."""
    found = re.search(r"Credential=[^/]*/\d+/([^/]+)/([^/]+)/", headers.get("authorization", ""))
    return (found[2], found[1]) if found else ("", "")


def decode(url: str, headers: Mapping[str, str], body: bytes) -> Call:
    service, region = scope(headers)
    model, path = model_of(service), urlsplit(url).path
    if model.resolved_protocol == "json":
        return Call(service, headers["x-amz-target"].split(".")[-1], json.loads(body), region)
    if service == "lambda":
        params = {
            "FunctionName": unquote(path.split("/")[3]),
            "InvocationType": headers.get("x-amz-invocation-type"),
            "Payload": body,
        }
        return Call(service, "Invoke", params, region)
    if model.resolved_protocol == "rest-json":
        name = next((n for n in model.operation_names if n.lower() == path[1:].lower()), path)
        return Call(service, name, json.loads(body or "{}"), region)
    form = dict(parse_qsl(body.decode(), keep_blank_values=True))
    shape = model.operation_model(form["Action"]).input_shape
    params = _from_form(shape, form, "", ec2=service == "ec2") if shape else {}
    return Call(service, form["Action"], params or {}, region)


def encode(call: Call, result: Json) -> Response:
    model = model_of(call.service)
    if call.service == "lambda":
        return Response(202, {}, b"")
    if "json" in model.resolved_protocol:
        return Response(200, _JSON, json.dumps(result).encode())
    shape = model.operation_model(call.operation).output_shape
    xml = _to_xml(shape, result) if shape else ""
    if call.service != "ec2":
        xml = f"<{call.operation}Result>{xml}</{call.operation}Result>"
    return Response(
        200, _XML, f"<{call.operation}Response>{xml}</{call.operation}Response>".encode()
    )


def encode_error(call: Call, error: Refused) -> Response:
    if "json" in model_of(call.service).resolved_protocol:
        body = json.dumps({"__type": error.code, "message": error.message} | error.fields)
        return Response(error.status, _JSON | {"x-amzn-errortype": error.code}, body.encode())
    xml = f"<Error><Code>{error.code}</Code><Message>{escape(error.message)}</Message></Error>"
    if call.service == "ec2":
        xml = f"<Response><Errors>{xml}</Errors><RequestID>0</RequestID></Response>"
    else:
        xml = f"<ErrorResponse>{xml}</ErrorResponse>"
    return Response(error.status, _XML, xml.encode())


_JSON = {"content-type": "application/x-amz-json-1.1"}
_XML = {"content-type": "text/xml"}


def _from_form(shape: Any, form: dict[str, str], prefix: str, *, ec2: bool) -> Any:
    if prefix and not any(key == prefix or key.startswith(f"{prefix}.") for key in form):
        return None
    if shape.type_name == "structure":
        members = {}
        for name, member in shape.members.items():
            wire = member.serialization.get("name", name)
            if ec2:
                wire = member.serialization.get("queryName", wire[0].upper() + wire[1:])
            members[name] = _from_form(member, form, f"{prefix}.{wire}".lstrip("."), ec2=ec2)
        return {name: value for name, value in members.items() if value is not None}
    if shape.type_name == "list":
        items: list[Any] = []
        stem = prefix if ec2 else f"{prefix}.member"
        while (
            item := _from_form(shape.member, form, f"{stem}.{len(items) + 1}", ec2=ec2)
        ) is not None:
            items.append(item)
        return items
    return form.get(prefix)


def _to_xml(shape: Any, value: Any) -> str:
    def element(member: Any, default_name: str, item: Any) -> str:
        name = member.serialization.get("name", default_name)
        return f"<{name}>{_to_xml(member, item)}</{name}>"

    match shape.type_name:
        case "structure":
            return "".join(element(shape.members[name], name, item) for name, item in value.items())
        case "list":
            return "".join(element(shape.member, "member", item) for item in value)
        case "timestamp":
            return datetime.fromtimestamp(value, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
        case "boolean":
            return json.dumps(value)
    # IAM's policy documents travel as percent-encoded JSON.
    return quote(json.dumps(value)) if isinstance(value, dict) else escape(str(value))
