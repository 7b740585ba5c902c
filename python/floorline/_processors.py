"""The processors that this process was given. Under OMP_PROC_BIND, OMP_PLACES or GOMP_CPU_AFFINITY, libgomp pins the
thread that loads it, as importing PyTorch does, and a program started from that thread would inherit the pin."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def unpinned() -> Iterator[None]:
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, pinned.union(*map(_before_binding, _loaded_libgomps())))
    try:
        yield
    finally:
        os.sched_setaffinity(0, pinned)


def _loaded_libgomps() -> list[ctypes.CDLL]:
    """A wheel may carry its own, beside the system's."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return [ctypes.CDLL(file) for file in set(re.findall(r" (/.*/libgomp[\w.-]*)$", maps, re.MULTILINE))]


def _before_binding(libgomp: ctypes.CDLL) -> set[int]:
    processors: set[int] = set()
    for place in range(libgomp.omp_get_num_places()):
        ids = (ctypes.c_int * libgomp.omp_get_place_num_procs(place))()
        libgomp.omp_get_place_proc_ids(place, ids)
        processors.update(ids)
    if not processors:
        return processors
    # Places may name only some. Of the rest libgomp keeps just the count, and the parent is where they came from.
    missing = max(libgomp.omp_get_num_procs() - len(processors), 0)
    return processors.union(sorted(os.sched_getaffinity(os.getppid()) - processors)[:missing])
