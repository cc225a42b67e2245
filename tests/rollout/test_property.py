"""Whatever ECS would complete succeeds, and the rollback after any failure does too."""

import pytest

from tests.rollout import draws


@pytest.mark.parametrize("seed", range(16))
def test_a_drawn_release_ends_no_worse_than_ecs_would_end_it(cloud, seed):
    draws.check(cloud, seed)
