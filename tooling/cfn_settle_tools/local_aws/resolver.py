"""Route 53 Resolver's own idea of what is shared, which trails RAM's."""

from collections.abc import Iterable

from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused, last

KINDS = {
    "resolver-query-log-config": "ResolverQueryLogConfig",
    "resolver-rule": "ResolverRule",
    "firewall-rule-group": "FirewallRuleGroup",
}


def _kind(arn: str) -> str | None:
    return KINDS.get(arn.split(":")[-1].split("/")[0])


class Resolver:
    """`received` holds when Resolver begins to list each resource that another account shares."""

    def __init__(self, account: Account) -> None:
        self.lag = 10.0
        self.share_status: dict[str, str] = {}
        self.received: dict[str, float] = {}
        self._account = account

    def add(self, kind: str = "resolver-query-log-config") -> str:
        name = f"rslvr-{self._account.serial():017x}"
        self.share_status[name] = "NOT_SHARED"
        return self._account.arn("route53resolver", f"{kind}/{name}")

    def authorize_sharing(self, call: Call, arn: str) -> None:
        """RAM writes the resource's policy with the caller's permissions."""
        kind = _kind(arn)
        for verb in ("Get", "Put") if kind else ():
            self._account.authorize(call, f"route53resolver:{verb}{kind}Policy", arn)

    def learn(self, arn: str, *, shared: bool) -> None:
        def note() -> None:
            if last(arn) in self.share_status:
                self.share_status[last(arn)] = "SHARED_BY_ME" if shared else "NOT_SHARED"

        self._account.after(0 if shared else self.lag, note)

    def receive(self, arns: Iterable[str], *, long_ago: bool = False) -> None:
        """RAM lists a resource first (hashicorp/terraform-provider-aws#12729)."""
        for arn in arns:
            self.received.setdefault(arn, 0 if long_ago else self._account.now + self.lag)

    def _list(self, call: Call) -> Json:
        kinds = call.operation.removeprefix("List")
        rows = [
            {"Arn": arn, "Id": last(arn), "ShareStatus": "SHARED_WITH_ME"}
            for arn, since in self.received.items()
            if f"{_kind(arn)}s" == kinds
            and f":{call.region}:" in arn
            and since <= self._account.now
        ]
        return {kinds: rows}

    def _get(self, call: Call) -> Json:
        [(parameter, name)] = call.params.items()
        kind = parameter.removesuffix("Id")
        if name not in self.share_status:
            raise Refused("ResourceNotFoundException", f'{kind} with ID "{name}" does not exist.')
        return {kind: {"Id": name, "ShareStatus": self.share_status[name]}}

    list_resolver_query_log_configs = list_firewall_rule_groups = list_resolver_rules = _list
    get_resolver_query_log_config = get_firewall_rule_group = get_resolver_rule = _get

    def delete_resolver_query_log_config(self, call: Call) -> Json:
        found = self._get(call)
        if found["ResolverQueryLogConfig"]["ShareStatus"] != "NOT_SHARED":
            raise Refused(
                "InvalidRequestException",
                "[RSLVR-01203] You cannot delete a query logging configuration that is currently "
                "shared.",
                lag="Resolver still counts it as shared",
            )
        del self.share_status[call.params["ResolverQueryLogConfigId"]]
        return found
