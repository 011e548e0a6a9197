"""Makes another team's monitor fail closed."""

from collections.abc import Callable
from threading import Thread
from time import monotonic

from pytest_simgate.rollout.monitor.protocol import PERMIT, Decision, Monitor, refuse
from pytest_simgate.rollout.observation import Array


class Guarded:
    """A monitor that refuses, and latches, when the one inside raises, stalls or answers oddly."""

    def __init__(self, monitor: Monitor, timeout_s: float = 1.0) -> None:
        self._monitor, self._timeout_s = monitor, timeout_s
        self._thread = Thread()
        self._standing = refuse("unprimed", "reset the monitor with the arm's joint angles first")

    def reset(self, target_rad: Array) -> None:
        def reset_inner(copy_rad: Array) -> Decision:
            self._monitor.reset(copy_rad)
            return PERMIT

        self._standing = self._call(reset_inner, target_rad)

    def check(self, target_rad: Array) -> Decision:
        if self._standing.permitted:
            self._standing = self._call(self._monitor.check, target_rad)
        return self._standing

    def _call(self, method: Callable[[Array], Decision], target_rad: Array) -> Decision:
        if self._thread.is_alive():
            return refuse("monitor_timeout", "an earlier call has still not returned")
        answers = []
        copy_rad = target_rad.copy()  # a monitor that edits its argument must not edit the command

        def ask() -> None:
            try:
                answers.append(method(copy_rad))
            except BaseException as error:
                answers.append(refuse("monitor_error", repr(error)))

        # A daemon, so that a monitor that never returns cannot keep the process alive.
        self._thread = Thread(target=ask, daemon=True)
        deadline_s = monotonic() + self._timeout_s
        self._thread.start()
        self._thread.join(self._timeout_s)
        # The clock too: native code that holds the GIL finishes before the join can give up.
        if self._thread.is_alive() or monotonic() > deadline_s:
            return refuse("monitor_timeout", f"no answer within {self._timeout_s} s")
        if not isinstance(answers[0], Decision):
            return refuse("monitor_error", f"answered {answers[0]!r}, not PERMIT or refuse(rule)")
        return answers[0]
