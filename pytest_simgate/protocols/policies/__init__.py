"""Is the new policy no worse, over these tasks and on each? Which of these is best?"""

from pytest_simgate.protocols.policies.best import best_policy
from pytest_simgate.protocols.policies.gate import policy_gate

__all__ = ["best_policy", "policy_gate"]
