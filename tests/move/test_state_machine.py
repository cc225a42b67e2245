"""The move's templates in random orders, with failures, cancels and stack deletion.

`SEQUENCES=2000 SEED=1 pytest tests/move/test_state_machine.py` is the long mode.
"""

import os
import random

import pytest

from cfn_settle.core.telemetry import Telemetry
from tests.move.machine import MISHAPS, WORLDS, Move
from tests.move.templates import STAGES

SEQUENCES = int(os.environ.get("SEQUENCES", "16"))
SEED = int(os.environ.get("SEED", "0"))


@pytest.mark.parametrize("number", range(SEQUENCES))
def test_no_order_harms_the_serving_service_or_leaves_one_behind(cloud, monkeypatch, number):
    for method in ("log", "outcome"):
        monkeypatch.setattr(Telemetry, method, lambda *_, **__: None)
    dice = random.Random(f"move-{SEED}-{number}")
    move = Move(cloud, **{name: dice.choice(values) for name, values in WORLDS.items()})
    try:
        if dice.random() < 0.6:
            move.deploy("native")
        for _ in range(6):
            take_a_step(move, dice)
            move.check()
        if move.stack.operations:
            move.delete()
    except AssertionError as error:
        error.add_note(f"{move.world}\n" + "\n".join(map(str, move.steps)))
        raise


def take_a_step(move, dice):
    if move.stack.operations and dice.random() < 0.1:
        move.delete()
        return
    stage = dice.choice([s for s in STAGES if s != "native" or move.can_return_to_native()])
    [mishap] = dice.choices(list(MISHAPS), [5, 2, 3, 1, 1])
    image = dice.choice(["web:1", "web:1", "web:2"])
    amount, rollback = dice.choice(MISHAPS[mishap]), dice.random() < 0.8
    # CloudFormation updates a stack that failed and was not rolled back only with rollback off.
    rollback &= not move.stack.record.status.endswith("_FAILED")
    move.deploy(stage, mishap, amount, image=image, rollback=rollback)
