"""The function works in its own account and region only."""

from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json


def require_at_home(home: Arn, properties: Json, *names: str) -> None:
    """Raises Failure if one of these properties is an ARN of another account or region."""
    for name in names:
        arn = Arn.parse(properties.get(name, ""))
        if arn.service and (arn.region, arn.account) != (home.region, home.account):
            raise Failure(
                f"{name} must be in account {home.account} and region {home.region}, "
                f"and {properties[name]} is not."
            )
