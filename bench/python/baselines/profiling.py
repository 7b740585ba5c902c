"""What torch.profiler sees of a baseline. Its CUPTI stays in the process, so all this comes after the timing."""

import contextlib
import dataclasses
import functools
import json
import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile, record_function, schedule, tensorboard_trace_handler

from .attribution import BACKWARD, MODULE, RUN, Event, Run, Share, attribute
from .ranges import backward_ranges, marking_ranges, ranges_of
from .setting import CannotRun, Setting
from .versions import prepare_for_stacks

# Besides views, these only allocate, read a scalar, or pass their argument on.
BOOKKEEPING = frozenset(
    {
        *("empty", "empty_like", "empty_strided", "new_empty", "resize_", "as_strided_", "_unsafe_view", "detach_"),
        *("item", "_local_scalar_dense", "is_nonzero", "result_type", "dropout", "view_as", "squeeze_", "unsqueeze_"),
    }
)
MOST_EVENTS = 200_000  # Reading more takes longer than the timing did.
# CUPTI 12.6 to 13.0 may lose a session's first kernels, one more for each earlier session in the process. So a session
# opens with this many that nobody needs, and if that was too few, is repeated with the next number.
DECOY_KERNELS = (256, 8192)


@functools.cache
def computes(event_name: str) -> bool:
    name = event_name.removeprefix("aten::")
    op = getattr(torch.ops.aten, name, None)
    is_view = op is not None and any(getattr(op, overload).is_view for overload in op.overloads())
    return not is_view and name not in BOOKKEEPING


def activities_of(setting: Setting) -> list[Any]:
    return [ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * setting.on_gpu]


def read_events(records: list[Any]) -> tuple[list[Event], list[Event]]:
    """The running thread's spans, with those of any that runs its backward pass while it waits; and the GPU's."""
    origin = min(record.start_ns() for record in records)
    threads = {record.start_thread_id() for record in records if record.name().startswith((RUN, BACKWARD))}
    host, launches, queued = [], {}, []
    for record in records:
        begin_ns = record.start_ns() - origin
        event = Event(record.name(), begin_ns / 1e3, (begin_ns + record.duration_ns()) / 1e3)
        if record.device_type() != DeviceType.CPU:
            if not event.name.startswith((RUN, MODULE)):  # Our own marks are copied onto the GPU's track.
                queued.append((event, record.correlation_id()))
        elif event.name.startswith("cu"):
            launches[record.correlation_id()] = event.begin
        elif event.name.startswith(("aten::", RUN, MODULE, BACKWARD)) and record.start_thread_id() in threads:
            host.append(dataclasses.replace(event, sequence=record.sequence_nr()))
    return host, [dataclasses.replace(event, launched_at=launches.get(key, event.begin)) for event, key in queued]


def launch_decoys(setting: Setting, count: int) -> None:
    if setting.on_gpu:
        total = setting.place(torch.zeros(1))
        for _ in range(count):
            total.add_(1)
        setting.wait()


def record_session(run: Callable[[], object], setting: Setting, count: int, decoys: int) -> list[Run]:
    with profile(activities=activities_of(setting)) as profiler:
        launch_decoys(setting, decoys)
        for _ in range(count):
            with record_function(RUN):
                run()
                setting.wait()
    # The profiler's own events() takes seconds for one generation.
    host, device = read_events(profiler.profiler.kineto_results.events())
    return attribute(host, device if setting.on_gpu else None, computes)


def whole_runs(runs: list[Run]) -> list[Run]:
    """Every run launches the same kernels, so those with all their records have the longest list that any two share."""
    lists = [run.kernel_names for run in runs]
    whole = max((each for each in lists if each and lists.count(each) > 1), key=Counter.total, default=None)
    return [run for run in runs if run.kernel_names == whole]


def record_runs(run: Callable[[], object], setting: Setting, count: int) -> list[Run]:
    """From 1 to `count` runs. One more comes before them, which pays for starting the profiler."""
    for decoys in DECOY_KERNELS:
        runs = record_session(run, setting, count + 1, decoys)
        if kept := [each for each in (whole_runs(runs) if setting.on_gpu else runs) if each is not runs[0]]:
            return kept
    if not any(each.kernel_names for each in runs):
        raise CannotRun("its profiler saw no kernel, as happens where CUPTI is missing or not allowed.")
    raise CannotRun("its profiler saw other kernels in each run, so it is losing some. A newer PyTorch may not.")


@contextlib.contextmanager
def marking_modules(model: Any) -> Iterator[list[str]]:
    """Gives the names of the modules and ranges that are running, as they change."""
    marks: list[Any] = []
    names = [""]

    def enter(name: str, *_: object) -> None:
        names.append(name)
        marks.append(record_function(MODULE + name).__enter__())

    def leave(*_: object) -> None:
        marks.pop().__exit__(None, None, None)
        names.pop()

    @contextlib.contextmanager
    def in_range(name: str) -> Iterator[None]:
        enter(f"[{name}]")
        yield
        leave()

    with marking_ranges(model, in_range), contextlib.ExitStack() as hooks:
        for name, module in model.named_modules():
            if name:
                hooks.enter_context(module.register_forward_pre_hook(functools.partial(enter, name)))
                hooks.enter_context(module.register_forward_hook(leave))
        yield names


def saved_bytes_by_module(run: Callable[[], object], model: Any) -> Counter[str]:
    """What autograd keeps for the backward pass, each tensor under the first module that needs it."""
    seen = {tensor.untyped_storage().data_ptr() for tensor in [*model.parameters(), *model.buffers()]}
    saved: Counter[str] = Counter()

    def count(tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        saved[running[-1]] += 0 if storage.data_ptr() in seen else storage.nbytes()
        seen.add(storage.data_ptr())
        return tensor.detach()

    with marking_modules(model) as running, torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        run()
    return saved


def typical_share(runs: list[Run], module: str) -> dict[str, Any]:
    shares = [dataclasses.asdict(run.modules[module]) for run in runs]
    figures = {key: statistics.median_low(share[key] for share in shares) for key in vars(Share())}
    return {"name": module, "range": runs[0].ranges.get(module)} | figures


def profile_work(run: Callable[[], object], model: Any | None, setting: Setting, count: int) -> dict[str, Any]:
    """With a model, by module too. Marking modules takes time, so that is done in runs of its own."""
    [first] = record_runs(run, setting, 1)
    count = max(1, min(count, int(MOST_EVENTS / max(first.total("all_op_calls"), 1))))
    runs = [first, *record_runs(run, setting, count)]
    result: dict[str, Any] = {
        name: int(statistics.median_high(each.total(name) for each in runs))
        for name in ("op_calls", "all_op_calls", "kernels")
    }
    result["kernel_names"] = dict(runs[-1].kernel_names)
    result["outside_shares"] = [
        each.total("outside_us") / (each.total("outside_us") + each.total("compute_us")) for each in runs
    ]
    if model is not None:
        with marking_modules(model):
            runs = record_runs(run, setting, count)
        saved = saved_bytes_by_module(run, model) if torch.is_grad_enabled() else Counter()
        result["modules"] = [typical_share(runs, name) | {"saved_bytes": saved[name]} for name in list(runs[0].modules)]
    return result


def record_trace(run: Callable[[], object], setting: Setting, folder: str) -> None:
    prepare_for_stacks()
    with profile(
        activities=activities_of(setting),
        schedule=schedule(wait=1, warmup=1, active=3, repeat=1),
        on_trace_ready=tensorboard_trace_handler(folder),
        record_shapes=True,
        profile_memory=True,
        with_stack=True,
    ) as profiler:
        for step in range(5):
            if step == 1:  # The session starts with the warm-up.
                launch_decoys(setting, DECOY_KERNELS[-1])
            run()
            setting.wait()
            profiler.step()


def write_trace(run: Callable[[], object], model: Any | None, setting: Setting, folder: Path) -> None:
    """With a model, its named ranges are in the trace."""
    with tempfile.TemporaryDirectory(dir=setting.scratch) as scratch, marking_ranges(model, record_function):
        record_trace(run, setting, scratch)
        [file] = Path(scratch).iterdir()
        if ranges_of(model) and torch.is_grad_enabled():
            trace = json.loads(file.read_bytes())
            trace["traceEvents"] += backward_ranges(model, trace["traceEvents"])
            file.write_text(json.dumps(trace))
        folder.mkdir(parents=True, exist_ok=True)
        Path(shutil.move(file, folder / f"{file.name}.tmp")).replace(folder / file.name)
