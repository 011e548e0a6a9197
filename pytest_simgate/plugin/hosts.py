"""A host that workers reach by ssh, and the evidence that tells its loss from a worker's death."""

import os
import subprocess
import threading
from collections import Counter
from typing import Any

from pytest_simgate.results.describe import counted
from pytest_simgate.results.provenance import KERNEL_CHOICES

# ssh keeps the first value that it is given, so options in the user's --tx win over these.
_LIMITS = "-o ConnectTimeout=10 -o ServerAliveInterval=5 -o ServerAliveCountMax=6"
# With a trap set, the host's shell outlives the worker and reports a signal as an exit status.
_REPORT_DEATHS = "trap : EXIT;"
_NO_STATUS = 255  # ssh's own exit status when the host gave it none
_SSH_EXIT_S = 2
_LOGIN_S = 60  # for a host that answers ssh and then hangs, as on a dead network disk


class Host:
    def __init__(self, name: str, ssh_config: str | None) -> None:
        self.name = name
        self.why_lost = ""
        self.moved: Counter[str] = Counter()  # what it held and others then ran, by noun
        self._ssh = ["ssh", *(["-F", ssh_config] if ssh_config else []), *name.split()]
        self._one_at_a_time = threading.Lock()  # sshd turns away a crowd

    def prepare(self, spec: Any) -> None:
        """Make a worker's connection end when the host is silent, and say how the worker ended."""
        spec.ssh = f"{self.name} {_LIMITS}"
        spec.python = f"{_REPORT_DEATHS} {spec.python or 'python'}"
        # An ssh login lacks this shell's settings, and would then be another machine type.
        spec.env = {name: os.environ[name] for name in KERNEL_CHOICES if os.getenv(name)} | spec.env

    def took_down(self, ssh: "subprocess.Popen[bytes]") -> bool:
        """Whether a worker went with its host: no word of its death came, and the host is gone.

        Anything less may be an episode that killed its worker, which must not get a second try.
        """
        try:
            is_unexplained = ssh.wait(_SSH_EXIT_S) == _NO_STATUS
        except subprocess.TimeoutExpired:  # still connected
            is_unexplained = False
        with self._one_at_a_time:
            self.why_lost = self.why_lost or self._try_to_reach()
        return is_unexplained and bool(self.why_lost)

    def _try_to_reach(self) -> str:
        try:
            tried = subprocess.run(
                [*self._ssh, *_LIMITS.split(), "true"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_LOGIN_S,
            )
        except subprocess.TimeoutExpired:
            return f"no login within {_LOGIN_S} s"
        said = tried.stderr.strip().rpartition("\n")[2] or "ssh failed"
        return said if tried.returncode == _NO_STATUS else ""

    @property
    def notice(self) -> str:
        moved = ", ".join(counted(count, noun) for noun, count in sorted(self.moved.items()))
        return (
            f"LOST HOST: {self.name}. Of the work that it held, {moved or 'nothing'} moved to "
            f"other hosts and ran there from the start. It could not be reached: {self.why_lost}"
        )
