"""How an estimate or an exact check is made, so that episodes.jsonl alone can give it again."""

from dataclasses import dataclass

from pytest_simgate.design.design import ONLY_LEVEL, Case

OVER_TIERS = ("mean_over_tiers", "difference_over_tiers")
NO_CHANGE = {
    "difference": 0.0,
    "unpaired_difference": 0.0,
    "difference_over_tiers": 0.0,
    "auroc_difference": 0.0,
    "ratio": 1.0,
}


def cell_name(experiment: str, arm: str, tier: str) -> str:
    return "/".join(level for level in (tier, arm) if level != ONLY_LEVEL) or experiment


@dataclass(frozen=True)
class Column:
    """One metric of one cell, over the first `seed_count` seeds of the design."""

    experiment: str
    metric: str
    arm: str
    tier: str
    seed_count: int
    cluster_by: str | None = None
    is_cut: bool = False  # short of the design's seeds, by a sequential rule

    @property
    def cell(self) -> str:
        return cell_name(self.experiment, self.arm, self.tier)

    def case(self, seed: int) -> Case:
        return Case(self.experiment, seed, self.arm, self.tier)


@dataclass(frozen=True)
class Recipe:
    operation: str
    columns: list[Column]

    @property
    def pairs(self) -> list[tuple[Column, Column]]:
        """Each cell that is compared seed by seed with another, and that other."""
        if self.operation not in ("difference", "ratio", "difference_over_tiers"):
            return []
        half = len(self.columns) // 2
        sides = zip(self.columns[:half], self.columns[half:], strict=True)
        return [(one, other) for one, other in sides if one.cell != other.cell]


@dataclass(frozen=True)
class IntervalRecipe(Recipe):
    confidence: float  # at this look, so above the estimate's own in a sequential experiment
