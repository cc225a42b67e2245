"""Whatever ECS would complete succeeds, and the rollback after any failure does too."""

import pytest

from tests.rollout import draws

# Stale reads after a second deployment, a replacement in its grace period on a full cluster, a
# drain that ends during a hand-off, and a breaker that trips on an image that is a minute late.
ONCE_FAILED = (518, 1223, 5321, 6353)


@pytest.mark.parametrize("seed", [*range(14), *ONCE_FAILED])
def test_a_drawn_release_ends_no_worse_than_ecs_would_end_it(cloud, seed):
    draws.check(cloud, seed)
