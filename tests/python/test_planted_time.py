"""Where a baseline's time is booked, by a clock that jumps and by planted events. The benchmark has real delays."""

import pytest
from baselines.attribution import MODULE, RUN, Event, attribute
from support import TINY_BERT

# Compiling takes an hour by the clock, at the first call as it does in PyTorch. The pooler's hook only allocates.
START_UP = """
import time, torch
skipped_ns, real_ns = [], time.perf_counter_ns
time.perf_counter_ns = lambda: real_ns() + sum(skipped_ns)
time.perf_counter = lambda: time.perf_counter_ns() / 1e9
def compile_slowly(module, **options):
    def call(*arguments):
        skipped_ns[:] = [3600 * 10**9]
        return module(*arguments)
    return call
torch.compile = compile_slowly
def hook(module, arguments, output):
    for _ in range(1000 * (type(module).__name__ == "BertPooler")):
        torch.empty(0)
torch.nn.modules.module.register_module_forward_hook(hook)
"""


@pytest.fixture(scope="module")
def result(floorline, compare, tmp_path_factory):
    folder = tmp_path_factory.mktemp("start-up")
    (folder / "sitecustomize.py").write_text(START_UP)
    arguments = [*compare, TINY_BERT, "--against", "eager,compile"]
    return floorline.document(*arguments, env={"PYTHONPATH": str(folder)})["results"][0]


def test_compiling_is_timed_apart_from_the_runs(result):
    compiled = result["baselines"][1]
    assert compiled["latency_us"]["max"] < 3600e6 <= compiled["compile_us"]


def test_a_hooks_calls_are_in_its_layer_and_are_no_kernels(result):
    pooler = next(layer for layer in result["ladder"]["layers"] if layer["name"] == "bert.pooler")
    assert pooler["kernels"] < 1000 < pooler["op_calls"]


def test_time_in_a_hook_is_the_frameworks_in_that_layer():
    events = [Event(RUN, 0, 50_100), Event(MODULE + "pooler", 10, 50_050), Event("aten::addmm", 10, 50)]
    [run] = attribute(events, None, lambda name: True)
    times = {name: (share.compute_us, share.outside_us) for name, share in run.modules.items()}
    assert times == {"": (0, 60), "pooler": (40, 50_000)}
