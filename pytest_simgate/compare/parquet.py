"""Parquet files."""

from importlib.util import find_spec
from pathlib import Path

from pytest_simgate.compare.limits import check_size
from pytest_simgate.compare.sheet import ResultsError, Sheet


def read_parquet(path: Path) -> Sheet:
    if not find_spec("pyarrow"):
        raise ResultsError(f"reading {path} needs: pip install 'pytest-simgate[parquet]'")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = [each.column(n) for each in groups for n in range(each.num_columns)]
            check_size(
                path,
                size_bytes=sum(chunk.total_uncompressed_size for chunk in chunks),
                cells=sum(chunk.num_values for chunk in chunks),
            )
            table = file.read()
        fields = table.to_pydict()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise ResultsError(f"cannot read {path} as Parquet ({error}): export it again") from None
    return Sheet.from_fields(str(path), fields, range(1, table.num_rows + 1), "row")
