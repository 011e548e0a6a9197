from types import SimpleNamespace

import pytest

from pytest_simgate.honesty.scale import why_auroc_cannot_measure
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
        why_by_distance=lambda *_: True,
        can_blur=lambda _: W3 in distances,
        scores=lambda _, arm: Scores(distances[arm]),
    )
    assert can_order_looks(screen, None) == orders


@pytest.mark.parametrize(
    ("baseline", "calibration", "why"),
    [(0.7, 0.5, ""), (0.99, 0.5, "SATURATED"), (0.005, 0.4, "DRIFT"), (0.6, 0.1, "DRIFT")],
)
def test_an_auroc_with_no_room_or_no_footing_gives_way_to_distances(baseline, calibration, why):
    assert why_auroc_cannot_measure(baseline, calibration).partition(":")[0] == why
