"""One metric of one arm in each of several tiers, such as tasks, and the mean over them."""

from collections.abc import Iterator, Mapping

from pytest_simgate.errors import DesignError, hide_our_frames, unknown
from pytest_simgate.results.evidence import Evidence
from pytest_simgate.results.sample import Sample
from pytest_simgate.stats.base import checked_confidence
from pytest_simgate.stats.estimate import Estimate
from pytest_simgate.stats.uncalled import methods_have_no_truth

__tracebackhide__ = hide_our_frames


@methods_have_no_truth
class ByTier(Mapping[str, Sample]):
    """A sample for each tier. In a mean over them each tier weighs the same."""

    def __init__(self, samples: dict[str, Sample], evidence: Evidence) -> None:
        self._samples, self._evidence = samples, evidence

    def __getitem__(self, tier: str) -> Sample:
        return self._samples[tier]

    def __iter__(self) -> Iterator[str]:
        return iter(self._samples)

    def __len__(self) -> int:
        return len(self._samples)

    def mean(self, *, confidence: float = 0.95) -> Estimate:
        """The mean over the tiers."""
        if len(self) == 1:
            return next(iter(self.values())).mean(confidence=confidence)
        return self._estimate("mean_over_tiers", [self], confidence)

    def difference(self, other: "ByTier", *, confidence: float = 0.95) -> Estimate:
        """The mean over the tiers of this arm minus `other`, paired by seed within each."""
        self._require_same_tiers(other)
        if len(self) == 1:
            return next(iter(self.differences(other, confidence=confidence).values()))
        return self._estimate("difference_over_tiers", [self, other], confidence)

    def differences(self, other: "ByTier", *, confidence: float = 0.95) -> dict[str, Estimate]:
        """The same, tier by tier."""
        self._require_same_tiers(other)
        return {tier: self[tier].difference(other[tier], confidence=confidence) for tier in self}

    def _require_same_tiers(self, other: "ByTier") -> None:
        if not isinstance(other, ByTier):
            raise DesignError("compare by_tier(...) with another by_tier(...)")
        for tier in self.keys() ^ other.keys():
            raise unknown("tier", tier, self.keys() & other.keys())

    def _estimate(self, operation: str, sides: list["ByTier"], confidence: float) -> Estimate:
        samples = Sample.aligned([side[tier] for side in sides for tier in self])
        for one, other in zip(samples, samples[len(self) :], strict=False):
            one.require_pairs_with(other)
        columns = [each.column for each in samples]
        arms = " − ".join(column.arm for column in columns[:: len(self)])
        label = f"{columns[0].metric}: {arms}, mean of {len(self)} tiers"
        return self._evidence.estimate(operation, columns, label, checked_confidence(confidence))
