"""Values for what a template gets from elsewhere, in the form that their place of use needs."""

import re
from zlib import crc32

from cfn_settle_tools.local_aws.base import Account, Json
from cfn_settle_tools.template.evaluation import is_list

# By a pattern of `<resource type> <property>`; the first match holds. ministack has the default
# VPC and its subnets.
_FORMS = {
    " InstanceId$": "i-{hex}",
    "RamShareAccepter ResourceShareArn$": "arn:aws:ram:{theirs}:resource-share/{hex}",
    " ExpectedResources$": "arn:aws:ec2:{theirs}:transit-gateway/tgw-{hex}",
    " ResourceShareArn$": "arn:aws:ram:{ours}:resource-share/{hex}",
    " ResourceArn$": "arn:aws:route53resolver:{ours}:resolver-query-log-config/rqlc-{hex}",
    "TargetGroupArn$": "arn:aws:elasticloadbalancing:{ours}:targetgroup/{name}/{hex}",
    " RegistryArn$": "arn:aws:servicediscovery:{ours}:service/srv-{hex}",
    " CertificateArn$": "arn:aws:acm:{ours}:certificate/{hex}",
    "RoleArn$": "arn:aws:iam::{account}:role/{name}",
    " (Vpc|VpcId|VPCId)$": "vpc-00000001",
    " Subnet(s|Id)$": "subnet-0000000{number}",
    "SecurityGroup(s|Id)$": "sg-{hex}",
    " CidrIp$| CidrBlock$": "10.{number}.0.0/16",
    "(Count|Port|Priority|Seconds)$": "{number}",
    "": "{name}",
}


class Placeholders:
    """`values` records each one, by the name of what it stands for."""

    def __init__(self, account: Account, sender: str) -> None:
        self.values: dict[str, str] = {}
        ours, theirs = f"{account.region}:{account.number}", f"{account.region}:{sender}"
        self._fields = {"account": account.number, "ours": ours, "theirs": theirs}

    def value(self, source: str, place: str, separator: str = "") -> str:
        """With a separator, a list of three."""
        form = next(form for pattern, form in _FORMS.items() if re.search(pattern, place))
        name = re.sub("[^a-z0-9]+", "-", source.lower()).strip("-")[:32]
        self.values[source] = separator.join(
            form.format(
                name=name, hex=f"{crc32(source.encode()):016x}{n}", number=n, **self._fields
            )
            for n in ((1, 2, 3) if separator else (1,))
        )
        return self.values[source]

    def parameter(self, name: str, declared: Json, place: str) -> str:
        """A value that the parameter's declaration allows."""
        kind, allowed = str(declared.get("Type")), declared.get("AllowedValues")
        if allowed or kind in {"Number", "List<Number>"}:
            chosen = (
                allowed[0] if allowed else declared.get("MinValue", declared.get("MaxValue", 1))
            )
            return self.values.setdefault(name, str(chosen))
        if typed := re.search(r"AWS::EC2::(\w+)::Id", kind):
            place = f" {typed[1]}Id"
        return self.value(name, place, "," if is_list(declared) else "")
