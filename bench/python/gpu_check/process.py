"""A step's process, and all that it starts."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

PR_SET_PDEATHSIG = 1
GRACE_SECONDS = 2
POLL_SECONDS = 0.02


def lead_a_group() -> None:
    os.setpgid(0, 0)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # For a pass that is killed, and so can end nothing.


class Process:
    def __init__(self, command: Sequence[str], variables: Mapping[str, str], stdout: Path, stderr: Path) -> None:
        with open(stdout, "ab") as out, open(stderr, "ab") as errors:
            self.child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, env=variables, preexec_fn=lead_a_group
            )

    def has_ended(self) -> bool:
        """It is left to be reaped, so that its number cannot pass to another process group."""
        return os.waitid(os.P_PID, self.child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)


def end_all(processes: Sequence[Process]) -> list[int | None]:
    """Returns their statuses. One that is stuck in the driver has none, and is not waited for.

    SIGTERM comes first, since floorline then ends its workers, which have groups of their own."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            process.signal_group(number)
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline and not all(process.has_ended() for process in processes):
            time.sleep(POLL_SECONDS)
    return [process.child.poll() for process in processes]
