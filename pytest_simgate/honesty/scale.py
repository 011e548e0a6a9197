"""When an AUROC can measure a change in honesty. Where it cannot, mean distances are compared."""

from pytest_simgate.stats.ranks import SATURATED_AUROC

REAL_AUROCS = (0.35, 0.65)  # where real footage should read, against other real footage
FOOTAGE_TITLES = {"real": "real footage", "calibration": "other real footage"}
_ROOM_TO_RISE = 0.1


def why_auroc_cannot_measure(baseline_auroc: float, calibration_auroc: float) -> str:
    """A note for the report, or nothing."""
    if baseline_auroc >= SATURATED_AUROC - _ROOM_TO_RISE:
        return "SATURATED: the baseline is plainly fake, so mean distances are compared."
    if min(baseline_auroc, calibration_auroc) < REAL_AUROCS[0]:
        return (
            "DRIFT: the footage's last episodes are unlike its first, so mean distances from the "
            "first are compared."
        )
    return ""
