"""What the user has said about their files."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_simgate.compare.headers import column_name

NONE = ["none"]


@dataclass(frozen=True)
class Options:
    """Each field is the command-line option of that name."""

    metric: str | None = None
    success: Sequence[str] = ()
    task_failures: Sequence[str] = ()
    decimal: str | None = None
    arms: Sequence[str] = ()
    arm_column: str | None = None
    where: Sequence[tuple[str, str]] = ()
    task_column: Sequence[str] = ()
    start_column: Sequence[str] = ()
    pair_by: Sequence[str] = ()
    cluster_by: Sequence[str] = ()

    @property
    def named_columns(self) -> set[str]:
        """Columns that the user says are about episodes, and so not about policies."""
        named = *self.task_column, *self.start_column, *self.pair_by, *self.cluster_by
        return set(map(column_name, named))
