"""Corrections for asking several questions and reporting whichever answers yes."""

from collections.abc import Sequence


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm-adjusted p-values, in the order given. Any below 0.05 may be claimed."""
    from statsmodels.stats.multitest import multipletests  # slow to import

    return list(map(float, multipletests(p_values, method="holm")[1])) if p_values else []
