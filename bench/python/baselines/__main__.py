"""Answers requests, one JSON object a line, on the socket that floorline has left open."""

import contextlib
import json
import os
import socket
import traceback
from typing import Any

from .forking import CHANNEL, fork_worker


def lacks_memory(error: Exception) -> bool:
    """PyTorch's CPU allocator and ONNX Runtime tell it only in words."""
    return isinstance(error, MemoryError) or "out of memory" in str(error) or "can't allocate memory" in str(error)


def reason_of(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if type(error).__name__ == "CannotRun":
        return lines[0]
    if type(error).__name__ == "RecompileError":
        return "torch.compile compiled again while it was being timed, so the times are void."
    if lacks_memory(error):
        return f"out of memory: {lines[0] if lines else 'in Python'}"
    while error.__cause__ and isinstance(error.__cause__, Exception):  # Compilers wrap it in pages of advice.
        error = error.__cause__
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"


def receive(link: socket.socket) -> tuple[bytes, list[int]]:
    """A request, and any descriptor that came with it. Each is answered before the next is sent."""
    line, descriptors = b"", []
    while not line.endswith(b"\n"):
        part, passed, _, _ = socket.recv_fds(link, 1 << 16, 1)
        if not part:
            return b"", []
        line += part
        descriptors += passed
    return line, descriptors


def main() -> None:
    os.set_inheritable(CHANNEL, False)  # A compiler's process would hold it open after a crash.
    with socket.socket(fileno=CHANNEL) as link, contextlib.ExitStack() as lifetime:
        baseline = None
        while (received := receive(link))[0]:
            request, descriptors = json.loads(received[0]), received[1]
            try:
                if request["do"] == "fork":
                    reply: dict[str, Any] = {"process": fork_worker(request, *descriptors)}
                    if reply["process"] == 0:
                        continue  # This is the copy, and `link` now leads to its own requests.
                else:
                    from .baseline import Baseline  # Here, so that a broken PyTorch is a reason like any other.

                    baseline = baseline or Baseline(lifetime)
                    reply = getattr(baseline, request["do"])(request)
            except Exception as error:
                traceback.print_exc()
                reply = {"error": reason_of(error), "error_kind": "too_large" if lacks_memory(error) else "failure"}
            link.sendall(json.dumps(reply).encode() + b"\n")


main()
