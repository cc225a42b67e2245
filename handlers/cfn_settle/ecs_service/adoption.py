"""The former entry of `creating`, until `plan` has moved."""

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import creating


def refusal(
    new: Json, arn: str, live: Json | None, manager: str | None, *, beside_native: bool
) -> str | None:
    new = new | ({"AdoptFrom": arn} if beside_native else {"AdoptExisting": True})
    _, step, why = creating.decide(creating.Creation(new, arn, live=live, manager=manager))
    return why if step is creating.Step.REFUSE else None
