from types import SimpleNamespace

import pytest

from pytest_simgate.protocols.wrist_screen.arms import W0, W3, W4
from pytest_simgate.protocols.wrist_screen.honesty import can_order_looks


class Scores(float):
    def difference(self, other):
        return SimpleNamespace(low=self - other - 0.005)


@pytest.mark.parametrize(
    ("distances", "orders"),
    [
        ({W3: 0.36, W0: 0.35, W4: 0.34}, True),
        ({W0: 0.35, W4: 0.34}, True),
        ({W3: 0.34, W0: 0.35, W4: 0.33}, False),
        ({W3: 0.36, W0: 0.35, W4: 0.349}, False),
        ({W3: 0.37, W0: 0.35, W4: 0.36}, False),
    ],
)
def test_saturated_footage_orders_the_looks_only_where_each_step_is_shown(distances, orders):
    screen = SimpleNamespace(
        honesty=True,
        arms=distances,
        is_saturated=lambda *_: True,
        can_blur=lambda _: True,
        scores=lambda _, arm: Scores(distances[arm]),
    )
    assert can_order_looks(screen, None) == orders
