"""What any comparison of wrist feeds must prove about the cells of a stage."""

from pytest_simgate import Results
from pytest_simgate.protocols.wrist_screen.arms import T1, W0, W2, W3, FeedProtocol


def test_spawns_are_paired_and_untouched(_: FeedProtocol, results: Results) -> None:
    """Every arm starts from the same bits, with no strike during reset that the task reports."""
    design = results.design
    baseline = results.starts(arm=W0, tier=design.tiers[0])
    for arm, tier in results.cells:
        assert results.starts(arm=arm, tier=tier).identical_to(baseline)
        if "touched_at_reset" in results.metrics(design.seeds[0], arm=arm, tier=tier):
            assert results.sample("touched_at_reset", arm=arm, tier=tier).none()


def test_each_feed_reached_the_policy(_: FeedProtocol, results: Results) -> None:
    """On every seed a feed changed its own camera's pixels, and left the other cameras alone."""
    for arm, tier in (cell for cell in results.cells if cell[0] != W0):
        on_wrist = arm != T1 or results.sample("control_is_wrist", arm=arm, tier=tier).values.all()
        treated, spared = ("wrist", "others") if on_wrist else ("others", "wrist")
        handed, normal = (
            results.sample(f"first_{spared}_crc", arm=a, tier=tier) for a in (arm, W0)
        )
        assert handed.identical_to(normal)
        handed, normal = (
            results.sample(f"first_{treated}_crc", arm=a, tier=tier) for a in (arm, W0)
        )
        if arm == W2:
            assert handed.identical_to(normal)
            assert results.sample("distinct_wrist_frames", arm=arm, tier=tier).values.max() == 1
        elif arm == W3:  # the arm may come into view only later
            assert results.sample("blurred", arm=arm, tier=tier).all()
        else:
            assert (handed.values != normal.values).all(), f"{arm} left a first frame unchanged"
