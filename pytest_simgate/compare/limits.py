"""How much is read, so that an input too large for memory is refused before it is loaded."""

from pytest_simgate.compare.sheet import ResultsError

MAX_BYTES = 2**30
MAX_CELLS = 50_000_000  # where compression hides the size
MAX_COUNTED_TRIALS = 2_000_000


def check_size(source: object, *, size_bytes: int = 0, cells: int = 0) -> None:
    if size_bytes > MAX_BYTES or cells > MAX_CELLS:
        limit = f"{MAX_CELLS:,} cells" if cells > MAX_CELLS else f"{MAX_BYTES >> 30} GiB"
        raise ResultsError(f"{source} holds over {limit}: keep only the rows and columns needed")
