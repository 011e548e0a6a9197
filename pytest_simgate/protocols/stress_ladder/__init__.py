"""Does a policy keep working in a heavier, lighter or more slippery world?"""

from pytest_simgate.protocols.stress_ladder.climb import stress_ladder
from pytest_simgate.protocols.stress_ladder.edges import breaking_point, stress_map

__all__ = ["breaking_point", "stress_ladder", "stress_map"]
