"""One process imports the packages, and each baseline is a copy of it. Running them in that process would be unfair:
PyTorch's profiler leaves CUPTI attached, which slows every later launch."""

import ctypes
import importlib
import os
import select
import signal
import sys
import traceback
from typing import Any

CHANNEL = 3
PR_SET_PDEATHSIG, PR_SET_NAME = 1, 15
CUDA_ERROR_NOT_INITIALIZED = 3


def import_packages(model_type: str) -> None:
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # Else asking whether there is a GPU starts CUDA.
    importlib.import_module(".baseline", __package__)
    importlib.import_module(".models", __package__).import_classes(model_type)
    del os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"]


def has_started_cuda() -> bool:
    """To be asked before a fork: in the copy, the driver says that it has not been started either way."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != CUDA_ERROR_NOT_INITIALIZED)


def become_worker(mode: str, channel: int, log_file: str, is_cuda_lost: bool) -> None:
    with open(log_file, "wb") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    os.dup2(channel, CHANNEL)
    select.select([CHANNEL], [], [])  # By its first request it is floorline's child, and so can end with floorline.
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    prctl(PR_SET_NAME, mode.encode())  # For ps to show.
    if is_cuda_lost:  # Some package started it as it was imported, and CUDA does not survive a fork.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:-1], mode])
    os.set_inheritable(CHANNEL, False)


def fork_orphan() -> int:
    """As os.fork(), but the copy leads a process group, and its parent has ended, so that floorline adopts it."""
    reading, writing = os.pipe()
    if parent := os.fork():
        os.close(writing)
        os.waitpid(parent, 0)
        with open(reading, "rb") as pipe:
            return int(pipe.read())
    try:
        if copy := os.fork():
            os.setpgid(copy, copy)
            os.write(writing, b"%d" % copy)
            os._exit(0)
    except OSError:
        traceback.print_exc()
        os._exit(1)
    os.close(reading)
    os.close(writing)
    return 0


def fork_worker(request: dict[str, Any], channel: int) -> int:
    """Returns the copy's process, or in the copy 0."""
    try:
        import_packages(request["config"]["model_type"])
        sys.stdout.flush()
        is_cuda_lost = has_started_cuda()
        if (process := fork_orphan()) == 0:
            become_worker(request["mode"], channel, request["log"], is_cuda_lost)
        return process
    finally:
        os.close(channel)
