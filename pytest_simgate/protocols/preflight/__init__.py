"""Is a simulator's plumbing sound, and what does an episode cost?"""

from pytest_simgate.protocols.preflight.declaration import preflight
from pytest_simgate.protocols.preflight.subject import Subject

__all__ = ["Subject", "preflight"]
