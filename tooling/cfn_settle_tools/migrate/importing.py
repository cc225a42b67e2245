"""The AWS CLI commands that import a template's services into their native resources."""

import json
import re
from collections.abc import Iterator, Mapping
from shlex import quote

from cfn_settle.core.request import Json
from cfn_settle_tools.migrate.services import NATIVE
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.references import maps_in
from cfn_settle_tools.template.replacement import NESTED_STACKS

_MAX_BODY = 51_200
_STACK = '--stack-name "${STACK:?}"'
_CHANGE_SET = f'{_STACK} --change-set-name "$CHANGE_SET"'
_MAY_HOLD_IAM = re.compile(r"AWS::(IAM|Serverless)::|.*::MODULE$")
# Where `aws cloudformation package` takes a local path.
_ARTIFACT = re.compile(
    r"Code|Content|Location|TemplateURL|(Code|Content|Definition)Uri|.*S3Location"
)


def script(template: Json, native_ids: Mapping[str, str], filename: str, body: bytes) -> list[str]:
    """One shell command, a line at a time. It stops at the first part that fails."""
    commands = [
        f"ARN{n}=$(aws cloudformation describe-stack-resource {_STACK} "
        f"--logical-resource-id {quote(name)} "
        "--query StackResourceDetail.PhysicalResourceId --output text)"
        for n, name in enumerate(native_ids, 1)
    ]
    preparation, source = _source(template, filename, body)
    options = [
        f"{_CHANGE_SET} --change-set-type IMPORT",
        source,
        *_capabilities(template),
        *_previous_values(template),
        f"--resources-to-import {_resources(list(native_ids.values()))}",
    ]
    commands += [
        *preparation,
        # A change set that failed stays on the stack, and keeps its name.
        "CHANGE_SET=cfn-settle-import-$(date +%s)",
        " \\\n  ".join(["aws cloudformation create-change-set", *options]),
        f"aws cloudformation wait change-set-create-complete {_CHANGE_SET}",
        f"aws cloudformation execute-change-set {_CHANGE_SET}",
        f"aws cloudformation wait stack-import-complete {_STACK}",
    ]
    return " &&\n".join(commands).split("\n")


def _source(template: Json, filename: str, body: bytes) -> tuple[list[str], str]:
    """The commands that get the template to CloudFormation, and the option that names it."""
    commands, size = [], len(body)
    if b"\0" in body:  # The AWS CLI does not read UTF-16.
        commands += [f"iconv -f UTF-16 -t UTF-8 <{quote(filename)} >{quote(f'{filename}.utf8')}"]
        filename += ".utf8"
    if _has_local_artifacts(template):
        commands += [
            f"aws cloudformation package --template-file {quote(filename)} "
            f'--s3-bucket "${{BUCKET:?}}" --output-template-file {quote(f"{filename}.packaged")}'
        ]
        filename += ".packaged"
    elif size <= _MAX_BODY:
        return commands, f"--template-body {quote(f'file://{filename}')}"
    location = '"s3://${BUCKET:?}/cfn-settle-import/$STACK"'
    commands += [
        f"aws s3 cp {quote(filename)} {location}",
        # The AWS CLI knows the endpoint of the bucket's partition. The signature is not needed.
        f"URL=$(aws s3 presign {location})",
    ]
    return commands, '--template-url "${URL%%\\?*}"'


def _has_local_artifacts(template: Json) -> bool:
    holders = [section(each, "Properties") for each in section(template, "Resources").values()]
    holders += map(section, section(template, "Globals").values())
    holders += (section(found, "Fn::Transform", "Parameters") for _, found in maps_in(template))
    return any(
        _ARTIFACT.fullmatch(str(key)) and re.fullmatch(r"[\w./\\ -]+", value)
        for holder in holders
        for key, value in holder.items()
        if isinstance(value, str)
    )


def _capabilities(template: Json) -> Iterator[str]:
    maps = [found for _, found in maps_in(template)]
    types = {str(found.get("Type")) for found in maps}
    has_macro = "Transform" in template or any("Fn::Transform" in found for found in maps)
    if has_macro or types.intersection(NESTED_STACKS):
        yield "--capabilities CAPABILITY_IAM CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND"
    elif any(map(_MAY_HOLD_IAM.match, types)):
        yield "--capabilities CAPABILITY_IAM CAPABILITY_NAMED_IAM"


def _previous_values(template: Json) -> Iterator[str]:
    for index, name in enumerate(section(template, "Parameters")):
        option = "  " if index else "--parameters "
        yield option + quote(f"ParameterKey={name},UsePreviousValue=true")


def _resources(native_ids: list[str]) -> str:
    """JSON in the shell's quotes. A service's ARN ends in service/<cluster>/<name>."""
    resources = [
        {
            "ResourceType": NATIVE,
            "LogicalResourceId": name,
            "ResourceIdentifier": {"ServiceArn": f"<ARN{n}>", "Cluster": f"<CLUSTER{n}>"},
        }
        for n, name in enumerate(native_ids, 1)
    ]
    text = re.sub(r"<ARN(\d+)>", r"""'"$ARN\1"'""", quote(json.dumps(resources)))
    return re.sub(r"<CLUSTER(\d+)>", r"""'"$(echo "$ARN\1" | cut -d/ -f2)"'""", text)
