"""HTTP requests to calls, and results to HTTP responses, by botocore's service models."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.sax.saxutils import escape

from botocore.session import Session

from cfn_settle_tools.local_aws.base import Call, Json, Refused

_MODELS = {"elasticloadbalancing": "elbv2", "tagging": "resourcegroupstaggingapi"}
_JSON = {"content-type": "application/x-amz-json-1.1"}
_XML = {"content-type": "text/xml"}
# One for all services, as each session lists botocore's hundreds of models anew.
_SESSION = Session()


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


@cache
def model_of(service: str) -> Any:
    return _SESSION.get_service_model(_MODELS.get(service, service))


def decode(url: str, headers: Mapping[str, str], body: bytes) -> Call:
    """Header names are in lower case. The signature's scope gives the region and the service."""
    _, _, region, service, *_ = headers["authorization"].split("/")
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
    form = _nested(body.decode())
    shape = model.operation_model(form["Action"]).input_shape
    params = _from_form(shape, form, ec2=service == "ec2") if shape else {}
    return Call(service, form["Action"], params, region)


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
    xml = f"<{call.operation}Response>{xml}</{call.operation}Response>"
    return Response(200, _XML, xml.encode())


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


def _nested(query: str) -> Json:
    """`Filter.1.Name=x` becomes {"Filter": {"1": {"Name": "x"}}}."""
    form: Json = {}
    for key, value in parse_qsl(query, keep_blank_values=True):
        *path, name = key.split(".")
        node = form
        for step in path:
            node = node.setdefault(step, {})
        node[name] = value
    return form


def _from_form(shape: Any, node: Any, *, ec2: bool) -> Any:
    if shape.type_name == "list":
        items = node["member"] if node and not ec2 else node
        return [_from_form(shape.member, items[n], ec2=ec2) for n in sorted(items, key=int)]
    if shape.type_name != "structure":
        return node
    members = {}
    for name, member in shape.members.items():
        key = member.serialization.get("name", name)
        if ec2:
            key = member.serialization.get("queryName", key[0].upper() + key[1:])
        if key in node:
            members[name] = _from_form(member, node[key], ec2=ec2)
    return members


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
