"""Route 53 Resolver learns of a shared resource after RAM lists it, and until then refuses it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.run import Run
from cfn_settle.ram_accepter.rules import RESOLVER

# A share lets its receiver list all three, but not get a query log config.
_COLLECTIONS = {
    "firewall-rule-group": "FirewallRuleGroups",
    "resolver-query-log-config": "ResolverQueryLogConfigs",
    "resolver-rule": "ResolverRules",
}


def wait_until_listed(run: Run, arns: Iterable[str]) -> None:
    """ARNs of other services are ignored."""
    wanted = defaultdict(set)
    for text in arns:
        arn = Arn.parse(text)
        if collection := _COLLECTIONS.get(arn.resource.partition("/")[0]):
            wanted[arn.region, collection].add(text)
    for (region, collection), group in wanted.items():
        try:
            run.until(partial(_require_listed, run, region, collection, group))
        except AwsError as error:
            if not error.denied:
                raise
            run.note(f"IAM denied {error.operation}, so Resolver may not know {min(group)} yet.")


def _require_listed(run: Run, region: str, collection: str, arns: set[str]) -> None:
    rows = run.api("route53resolver", region).items(f"List{collection}", collection)
    if missing := arns - {row["Arn"] for row in rows}:
        state = f"RAM lists {min(missing)}, and Route 53 Resolver does not."
        raise NotYet(RESOLVER, state, more_time_helps=True)
