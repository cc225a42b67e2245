"""The values that CloudFormation will read from SSM."""

import re
from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle_tools.plan.deploy import Deploy, StackUpdate
from cfn_settle_tools.plan.values import known
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.values import sources_of
from cfn_settle_tools.template.versions import Before, Version

_REFERENCE = re.compile(r"\{\{resolve:ssm:(.+)\}\}")


def value_of(deploy: Deploy, name: str) -> str | None:
    """Without decryption: CloudFormation takes no SecureString in these places."""
    plan, reader = deploy.plan, deploy.reader
    with plan.checking("", f"The value of SSM parameter {name}"):
        found = reader.find("ssm", "GetParameter", absent="ParameterNotFound", Name=known(name))
        if found is None:
            plan.fail("", f'SSM parameter "{name}" does not exist in {reader.place}.')
        elif found["Parameter"]["Type"] != "SecureString":
            return str(found["Parameter"]["Value"])
    return None


def resolve_references(update: StackUpdate, old: Version, new: Version) -> None:
    """Fills in the dynamic references that say which function and which service is meant."""
    for logical_id, resource, _ in pack.resources_in(new.template):
        before = section(old.resource(logical_id), "Properties")
        after = section(resource, "Properties")
        for name in ("ServiceToken", "Cluster", "ServiceName"):
            path = _path_in(after.get(name), new)
            if path and (value := value_of(update.deploy, path)):
                if before.get(name) == after[name]:
                    was = _last_resolved(update, logical_id, name)
                    before[name] = value if was in {None, name_in(value)} else was
                after[name] = value


def _path_in(node: Any, version: Version) -> str | None:
    """Of a value that is one `{{resolve:ssm:...}}` and nothing else, with or without Fn::Sub."""
    text = str(node.get("Fn::Sub") if isinstance(node, dict) else node)
    if not _REFERENCE.fullmatch(text) or text.count("{{") > 1:
        return None
    found = _REFERENCE.fullmatch(" ".join(sources_of(Before(version).value(node))))
    return found[1] if found else None


def _last_resolved(update: StackUpdate, logical_id: str, name: str) -> str | None:
    """What a property's reference gave in the last deploy. A service's ARN has its cluster and its
    name. The events have the token, unless they mask it or show the reference."""
    record = update.held.get(logical_id)
    if not (update.stack and record):
        return None
    if name != "ServiceToken":
        in_arn = zip(("Cluster", "ServiceName"), record.physical_id.split("/")[1:], strict=False)
        return dict(in_arn).get(name)
    oldest_first = reversed(update.stack.events_since_success([record]))
    tokens = (event.token for event in oldest_first if event.logical_id == logical_id)
    return next((token for token in tokens if token.startswith("arn:")), None)
