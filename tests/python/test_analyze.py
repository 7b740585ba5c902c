"""How `analyze` splits the time, on recordings whose answers are known."""

import random

import pytest
from made_up_traces import Trace, by_name


def causes_of(result):
    return {cause: us for cause, us in result["idle_by_cause_us"].items() if us}


def test_idle_time_goes_to_what_the_host_was_doing(analyze):
    trace = Trace().kernel("first", 0, 5, 10)
    trace.op("aten::item", 8, 20).call("cudaStreamSynchronize", 9, 13)
    trace.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 31, 70).op("aten::stack", 40, 50)
    trace.op("aten::add", 70, 90).kernel("second", 75, 81, 100).kernel("third", 85, 102, 110)
    result = analyze(trace)
    assert causes_of(result) == {
        "sync": 3,
        "framework": 7 + 5,
        "outside_ops": 11,
        "data_loader": 39,
        "launch": 6,
        "queued": 2,
    }
    assert [result[key] for key in ("kernel_count", "busy_us", "idle_us", "span_us")] == [3, 32, 73, 105]


def test_overlap_counts_once_and_only_exposed_communication_counts(analyze):
    trace = Trace().kernel("a", 0, 10, 30).kernel("b", 1, 20, 40).kernel("ncclDevKernel_AllReduce", 2, 35, 60)
    trace.kernel("multimem_all_reduce_kernel<float>", 3, 60, 62)
    trace.kernel("Memcpy DtoD (Device -> Device)", 4, 55, 70, category="gpu_memcpy")
    result = analyze(trace)
    assert [result[key] for key in ("compute_us", "communication_us", "copies_us", "idle_us")] == [30, 22, 8, 0]
    assert (result["kernel_us"], result["total"]["time_us"]) == (67, 82)


def test_work_from_before_the_recording_is_set_apart(analyze):
    trace = Trace().work("early", -50, -20, is_launched=False).kernel("a", 0, 10, 20)
    result = analyze(trace.work("between", 22, 27, is_launched=False).kernel("b", 1, 30, 40))
    assert result["unlaunched"] == {"kernel_count": 2, "busy_us": 35, "kernel_us": 35}
    assert (result["kernel_count"], result["span_us"], causes_of(result)) == (2, 30, {"unlaunched": 5, "queued": 5})


@pytest.mark.parametrize("seed", range(20))
def test_the_sum_closes_for_each_step_and_equals_a_count_of_microseconds(analyze, seed):
    seeded, trace = random.Random(seed), Trace()
    kinds = {"compute_us": ("gemm", "kernel"), "communication_us": ("nccl", "kernel"), "copies_us": ("m", "gpu_memset")}
    covered = {key: set() for key in kinds}
    for step in range(3):
        trace.range(f"ProfilerStep#{step}", 300 * step, 300 * step + 299)
    for launch in range(2, 890, 10):
        if seeded.random() < 0.5:
            trace.op("aten::mul", launch - seeded.randrange(3), launch + seeded.randrange(1, 8))
        key, begin = seeded.choice(list(kinds)), launch + seeded.randrange(1, 40)
        end = begin + seeded.randrange(15)
        trace.kernel(kinds[key][0], launch, begin, end, category=kinds[key][1], thread=seeded.choice([1, 2]))
        covered[key] |= set(range(begin, end))
    seeded.shuffle(trace.events)
    result, counted = analyze(trace), set()
    for key, microseconds in covered.items():
        assert result[key] == len(microseconds - counted)
        counted |= microseconds
    work = [event for event in trace.events if event["tid"] == 7]
    assert result["span_us"] == max(each["ts"] + each["dur"] for each in work) - min(each["ts"] for each in work)
    for key in ("span_us", "kernel_count", *kinds):
        assert sum(step[key] for step in result["profiler_steps"]) == result[key]
    for each in (result, *result["profiler_steps"]):
        assert sum(each["idle_by_cause_us"].values()) == each["idle_us"] == each["span_us"] - each["busy_us"]
    for table in ("ops", "kernels"):
        assert sum(row["time_us"] for row in result[table]) == result["total"]["time_us"]
    assert result["total"]["host_us"] == result["idle_us"]


def test_work_belongs_to_the_step_that_launched_it(analyze):
    trace = Trace().range("ProfilerStep#1", 0, 10).range("ProfilerStep#2", 10, 20)
    trace.span("gpu_user_annotation", "ProfilerStep#1", 15, 40, 7)
    steps = analyze(trace.kernel("a", 5, 15, 40).kernel("b", 12, 41, 44).kernel("c", 30, 44, 45))["profiler_steps"]
    assert [(step["name"], step["host_us"], step["busy_us"]) for step in steps] == [
        ("ProfilerStep#1", 10, 25),
        ("ProfilerStep#2", 10, 3),
        ("(outside the steps)", None, 1),
    ]


def test_on_a_cpu_only_ops_that_compute_are_busy(analyze):
    trace = Trace(None).module("Net_0", 0, 100).op("aten::linear", 10, 60).op("aten::t", 12, 15)
    trace.op("aten::addmm", 20, 58, [8], [4, 16], [16, 8]).op("aten::copy_", 21, 25, [4, 8], [4, 8])
    trace.op("aten::cumprod", 70, 90).op("aten::empty", 71, 73)
    result = analyze(trace, "--peaks", "measured", "--threads", 1)
    assert (result["device"], result["kernel_count"], result["peaks"]["origin"]) == ("cpu", 0, "measured")
    assert (result["busy_us"], causes_of(result)) == (38 + 18, {"framework": 12 + 2, "outside_ops": 30})
    assert [(op["name"], op["calls"], op["flops"]) for op in result["ops"]] == [
        ("aten::addmm", 1, 2 * 4 * 8 * 16),
        ("aten::cumprod", 1, None),
    ]
    assert (result["total"]["time_us"], result["total"]["host_us"]) == (100, 44)
    assert analyze(trace)["floor_us"] is None


def test_on_a_gpu_the_profilers_cost_comes_off_the_hosts_time_and_not_off_a_hook(analyze):
    """As floorline.analyze records it. The second call is nearer to the latency, and the host has 6 stretches in it."""
    trace = Trace(floorline_call={"name": "Net", "latency_us": [5100] * 5}).kernel("decoy", 0, 2, 3)
    for at, hook in ((100, 9000), (20_000, 5000)):
        trace.op("floorline::run", at, at + hook + 120).op("floorline::module head", at + 10, at + hook + 100)
        trace.op("aten::mm", at + 20, at + 40).kernel("gemm", at + 30, at + 36, at + 96)
    result = analyze(trace)
    assert (result["kernel_count"], result["busy_us"], result["profiler"]["cost_us"]) == (1, 60, 20)
    assert result["span_us"] == pytest.approx(5100)
    assert result["idle_by_cause_us"]["framework"] == pytest.approx(10 - 20 / 6)
    assert by_name(result["layers"])["head"]["host_us"] == pytest.approx(10 + 10 + 6 + 5004 - 4 * 20 / 6)
