"""What a monitor is, so that a team can bring its own."""

from dataclasses import dataclass
from typing import Protocol

from pytest_simgate.rollout.observation import Array


@dataclass(frozen=True)
class Decision:
    permitted: bool
    rule: str = ""
    detail: str = ""


# Permission is a value, so a check that forgets to return permits nothing.
PERMIT = Decision(True)


def refuse(rule: str, detail: str = "") -> Decision:
    """A monitor's answer that a command breaks this rule. The other answer is `PERMIT`."""
    return Decision(False, rule, detail)


class Monitor(Protocol):
    """A safety layer. Call `reset` once with the arm's angles, and `check` before each command."""

    def reset(self, target_rad: Array) -> None:
        """Forget any refusal, and judge the next setpoint as a move from this one."""

    def check(self, target_rad: Array) -> Decision:
        """Judge a setpoint before it is executed."""
