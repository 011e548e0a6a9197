"""The sizes that verdicts open with, in a newcomer's words."""

from pytest_simgate import Estimate, Sample

_UNITS = ("mm", "cm", "m", "ms", "s", "rad", "deg")


def unit_of(metric: str) -> str:
    """From its name, as in `progress_cm`."""
    suffix = metric.rpartition("_")[2]
    return f" {suffix}" if suffix in _UNITS else ""


def words_for(metric: str) -> str:
    return (metric.rpartition("_")[0] if unit_of(metric) else metric).replace("_", " ") or metric


def levels(metric: str, mean: float, baseline_mean: float) -> str:
    """To follow the policy's name: "succeeds 68% of the time, against 13%"."""
    if metric == "success":
        return f"succeeds {mean:.0%} of the time, against {baseline_mean:.0%}"
    means = (f"{each:.3g}{unit_of(metric)}" for each in (mean, baseline_mean))
    return f"has a mean {words_for(metric)} of {', against '.join(means)}"


def against(sample: Sample, baseline: Sample) -> str:
    means = (float(each.values.mean()) for each in Sample.aligned([sample, baseline]))
    return levels(sample.column.metric, *means)


def amount(metric: str, size: float) -> str:
    return f"{100 * size:g} points" if metric == "success" else f"{size:g}{unit_of(metric)}"


def change(metric: str, difference: Estimate) -> str:
    """As in "+2.43 cm (95% interval +1.05 to +3.77)"."""
    is_rate = metric == "success"
    point, low, high = (
        f"{100 * each:+.0f}" if is_rate else f"{each:+.3g}"
        for each in (difference.point, difference.low, difference.high)
    )
    unit = " points" if is_rate else unit_of(metric)
    return f"{point}{unit} ({100 * difference.confidence:.4g}% interval {low} to {high})"
