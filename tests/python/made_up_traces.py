"""Recordings whose every time is chosen, so that the right answer is known. Times are in µs."""

import contextlib
import gzip
import json
import sqlite3

H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 85_018_279_936}
BF16 = "c10::BFloat16"


class Trace:
    """As torch.profiler writes one."""

    def __init__(self, device=H100, origin=1_000_000, **header):
        self.events, self.origin, self.launches = [], origin, 0
        self.header = ({"deviceProperties": [device]} if device else {}) | header

    def span(self, category, name, begin, end, thread=1, **arguments):
        times = {"ts": self.origin + begin, "dur": end - begin}
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": thread, "args": arguments} | times
        )
        return self

    def op(self, name, begin, end, *dims, dtype="float", values=None, sequence=None, thread=1):
        arguments = {"Input Dims": dims, "Input type": [dtype if each else "Scalar" for each in dims]} if dims else {}
        arguments |= {"Concrete Inputs": values} if values else {}
        arguments |= {} if sequence is None else {"Sequence number": sequence}
        return self.span("cpu_op", name, begin, end, thread, **arguments)

    def range(self, name, begin, end):
        return self.span("user_annotation", name, begin, end)

    def module(self, name, begin, end):
        return self.span("python_function", f"nn.Module: {name}", begin, end)

    def call(self, name, begin, end, thread=1):
        self.launches += 1
        return self.span("cuda_runtime", name, begin, end, thread, correlation=self.launches)

    def work(self, name, begin, end, category="kernel", grid=1, device=0, is_launched=True):
        """Of the last call."""
        link = self.launches if is_launched else 10**9
        sizes = {"grid": [grid, 1, 1], "block": [128, 1, 1]}
        return self.span(category, name, begin, end, 7, correlation=link, device=device, stream=7, **sizes)

    def kernel(self, name, launch, begin, end, thread=1, **how):
        """Its launch takes 1 µs."""
        return self.call("cudaLaunchKernel", launch, launch + 1, thread).work(name, begin, end, **how)

    def gemm(self, launch, begin, end, m, n, k, dtype=BF16, kernel="nvjet_tst"):
        self.op("aten::mm", launch - 1, launch + 2, [m, k], [k, n], dtype=dtype)
        return self.kernel(kernel, launch, begin, end, grid=n)

    def text(self):
        return json.dumps({"traceEvents": self.events} | self.header)

    def write(self, file):
        file.write_bytes(gzip.compress(self.text().encode()) if file.suffix == ".gz" else self.text().encode())
        return file


def two_blocks():
    trace = Trace().module("Net_0", 0, 100).range("step", 0, 300)
    for block in range(2):
        at = 50 * block
        trace.module(f"Block_{block}", at + 1, at + 49).module(f"Linear_{block}", at + 2, at + 40)
        trace.op("aten::linear", at + 3, at + 30, sequence=block).gemm(at + 10, at + 20, at + 25, 64, 32, 16)
    trace.range("backward", 100, 200).op(
        "autograd::engine::evaluate_function: MmBackward0", 110, 150, sequence=0, thread=2
    )
    trace.op("aten::mul", 115, 125, thread=2).kernel("times", 120, 130, 137, thread=2)
    return trace.range("Optimizer.step#SGD.step", 210, 250).op("aten::add_", 215, 225).kernel("plus", 220, 230, 232)


def write_export(file, tables):
    """As Nsight Systems exports one: each table is a list of rows."""
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        for table, rows in tables.items():
            columns = ", ".join(f'"{column}"' for column in rows[0])
            database.execute(f"CREATE TABLE {table} ({columns})")
            marks = ", ".join("?" * len(rows[0]))
            database.executemany(f"INSERT INTO {table} VALUES ({marks})", [list(row.values()) for row in rows])
    return file


def export_tables(launches, ranges=(), names=("cudaLaunchKernel_v7000", "void scale<(int)4>(float *)")):
    """`launches` are (pid, launch, begin, end), and `ranges` (pid, text, begin, end). Ids repeat between processes."""

    def times(begin, end):
        return {"start": int(1000 * begin), "end": int(1000 * end)}

    def thread_of(pid):
        return 1 << 48 | pid << 24 | 77

    sizes = dict(zip(("gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"), (1, 1, 1, 128, 1, 1), strict=True))
    calls, kernels = [], []
    for pid, launch, begin, end in launches:
        link = {"correlationId": sum(call["globalTid"] == thread_of(pid) for call in calls)}
        calls.append(times(launch, launch + 1) | link | {"globalTid": thread_of(pid), "nameId": 0})
        kernels.append(times(begin, end) | link | sizes | {"globalPid": thread_of(pid) - 77, "deviceId": 0})
        kernels[-1]["demangledName"] = 1
    nvtx = [
        times(begin, end) | {"eventType": 59, "globalTid": thread_of(pid), "text": text, "textId": None}
        for pid, text, begin, end in ranges
    ]
    tables = {
        "StringIds": [{"id": number, "value": name} for number, name in enumerate(names)],
        "CUPTI_ACTIVITY_KIND_RUNTIME": calls,
        "CUPTI_ACTIVITY_KIND_KERNEL": kernels,
        "NVTX_EVENTS": nvtx,
    }
    return {name: rows for name, rows in tables.items() if rows}


def by_name(rows):
    return {row["name"]: row for row in rows}


def remedies(result):
    return {advice["remedy"]: advice for advice in result["advice"]}
