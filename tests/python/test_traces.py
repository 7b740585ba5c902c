import json
import re
from collections import Counter, defaultdict

import pytest
from support import CPU, KINDS_OF_WORK, ONCE, TINY_BERT, TINY_GPT2, copy_with_config, passes_of

ON_DEVICE = ("kernel", "gpu_memcpy", "gpu_memset")
TICK_US = 0.125


class Trace:
    def __init__(self, program, folder, *arguments):
        self.folder = folder
        self.profile = program.document("profile", *arguments, *ONCE, "--trace", folder)
        [self.file] = folder.iterdir()
        self.document = json.loads(self.file.read_text("ascii"))
        self.events = self.document["traceEvents"]
        self.totals = self.document["floorline"]

    def of(self, *categories):
        return [event for event in self.events if event.get("cat") in categories]


def end_of(span):
    return span["ts"] + span["dur"]


def holds(outer, inner):
    return outer["ts"] <= inner["ts"] and end_of(inner) <= end_of(outer)


def check_nesting(events):
    """As Perfetto's importer takes them: by start, and at one start in the file's order."""
    stacks = defaultdict(list)
    for span in sorted((event for event in events if event["ph"] == "X"), key=lambda span: span["ts"]):
        assert span["ts"] >= 0 and span["dur"] >= 0
        stack = stacks[span["pid"], span["tid"]]
        while stack and not holds(stack[-1], span):
            assert end_of(stack.pop()) <= span["ts"], span
        stack.append(span)


def test_the_check_of_nesting_refuses_an_overlap():
    with pytest.raises(AssertionError):
        check_nesting([{"ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": 2} for start in (0, 1)])


@KINDS_OF_WORK
@pytest.mark.parametrize("options", ["", "--trace-for hta", "--probe events --fuse off"])
def test_spans_nest(either, tmp_path, work, options):
    assert_spans_nest(either, tmp_path, *work, *options.split())


@KINDS_OF_WORK
def test_spans_nest_in_a_graph(emulated, tmp_path, work):
    assert_spans_nest(emulated, tmp_path, *work, "--launch", "graph")


def assert_spans_nest(program, folder, *arguments):
    trace = Trace(program, folder, *arguments, "--schedule", "0,0,2,1")
    assert re.fullmatch(r".+_\d+\.\d+\.pt\.trace\.json", trace.file.name)
    assert len(trace.of("user_annotation")) == 2
    check_nesting(trace.events)


@KINDS_OF_WORK
def test_a_trace_and_its_table_agree(floorline, tmp_path, work):
    trace = Trace(floorline, tmp_path, *work, *CPU)
    in_table, in_trace, calls = Counter(), Counter(), Counter()
    for phase, passes in passes_of(trace.profile):
        for step in phase["steps"]:
            in_table[step["id"]] += passes * step["time_us"]
            calls[step["id"]] += passes
    for op in trace.of("cpu_op"):
        in_trace[op["name"]] += op["dur"] / 3
    assert trace.totals["step_us"] == pytest.approx(in_table)
    assert in_trace == {name: pytest.approx(us, abs=calls[name] * TICK_US) for name, us in in_table.items()}


def test_a_layer_has_its_shapes_stack_and_memory(floorline, tmp_path):
    trace = Trace(floorline, tmp_path, TINY_BERT, *CPU, "--seq", 8, "--fuse", "off")
    op = next(op for op in trace.of("cpu_op") if op["name"] == "bert.encoder.layer.1.intermediate.dense")
    assert (op["args"]["Input Dims"][0], op["args"]["Output Dims"]) == ([1, 8, 32], [1, 8, 40])
    assert op["args"]["Call stack"].split(";")[:3] == ["bert", "bert.encoder", "bert.encoder.layer"]

    changes = trace.of("cpu_instant_event")
    [taken] = (change["args"]["Bytes"] for change in changes if op["ts"] <= change["ts"] < end_of(op))
    assert taken == 8 * 48 * 4  # 8 rows of 40 floats, each padded to 48.
    assert sum(change["args"]["Bytes"] for change in changes) == 0
    assert max(change["args"]["Total Allocated"] for change in changes) <= trace.profile["peak_bytes"]


@pytest.mark.parametrize("launch", ["stream", "graph"])
def test_each_kernel_is_linked_to_its_launch(emulated, tmp_path, launch):
    trace = Trace(emulated, tmp_path, TINY_BERT, "--launch", launch)
    assert trace.totals["emulated"]
    ops = {op["args"]["External id"]: op for op in trace.of("cpu_op")}
    calls = {call["args"]["correlation"]: call for call in trace.of("cuda_runtime")}
    arrows = {(arrow["ph"], arrow["id"], arrow["tid"], arrow["ts"]) for arrow in trace.of("ac2g")}
    for kernel in trace.of(*ON_DEVICE):
        number = kernel["args"]["correlation"]
        call, op = calls[number], ops[kernel["args"]["External id"]]
        assert holds(op, call) and call["ts"] <= kernel["ts"]
        assert {("s", number, call["tid"], call["ts"]), ("f", number, kernel["tid"], kernel["ts"])} <= arrows
        assert op["name"] == kernel["args"]["layer"] or call["name"] == "cudaGraphLaunch"
    assert {kernel["args"]["layer"] for kernel in trace.of("kernel")} == {step["id"] for step in trace.profile["steps"]}


@pytest.mark.parametrize(
    ("schedule", "steps"),
    [
        ([], [[2, 3, 4]]),
        (["--schedule", "2,1,2,2"], [[3, 4], [8, 9]]),
        (["--schedule", "Active=1, wait = 0"], [[1]]),
        (["--schedule", "0,1,1,0", "--runs", 7], [[1], [3], [5]]),
    ],
)
def test_the_schedule_is_pytorchs(floorline, tmp_path, schedule, steps):
    files = floorline.document("profile", TINY_BERT, "--warmup", 0, "--trace", tmp_path, *schedule)["trace_files"]
    assert files == sorted(map(str, tmp_path.iterdir()))
    found = [re.findall(r"ProfilerStep#(\d+)", file.read_text()) for file in sorted(tmp_path.iterdir())]
    assert found == [[str(step) for step in cycle] for cycle in steps]


def test_any_label_or_path_gives_a_valid_trace(floorline, tmp_path):
    name = 'l\'été "東京" \\ 🙂'
    model = copy_with_config(TINY_BERT, tmp_path / name)
    trace = Trace(floorline, tmp_path / "new" / name, model, "--label", name + "\n</script>")
    assert (trace.totals["model"], trace.totals["label"]) == (str(model), name + "\n</script>")
    assert trace.profile["trace_files"] == [str(trace.file)]
    assert Trace(floorline, tmp_path / "latin", TINY_BERT, "--label", "caf\udce9").totals["label"] == "caf\ufffd"


@pytest.mark.parametrize("folder", ["/proc", "/proc/traces", "/dev/null"])
def test_an_unwritable_folder_is_refused_before_the_model_is_opened(floorline, folder):
    assert folder in floorline.error("profile", "./absent", "--trace", folder)


def test_a_trace_too_large_to_open_is_refused(floorline, tmp_path):
    work = [TINY_GPT2, "--max-new-tokens", 8, "--schedule", "active=10000"]
    assert "at most 200000" in floorline.error("profile", *work, "--trace", tmp_path)
    assert not list(tmp_path.iterdir())


def test_tensorboards_plugin_gives_our_totals(either, tmp_path):
    pytest.importorskip("torch_tb_profiler", reason="needs the readers of traces: scripts/test --references")
    from torch_tb_profiler.profiler.data import RunProfileData
    from torch_tb_profiler.profiler.run_generator import RunGenerator

    trace = Trace(either, tmp_path / "traces", TINY_BERT, "--trace-for", "tensorboard")
    data = RunProfileData.parse("worker", "span", str(trace.file), str(tmp_path))
    views = {view.name for view in RunGenerator("worker", "span", data).generate_run_profile().views}
    on_gpu = bool(trace.of("kernel"))
    assert views == {"overall", "operator", "trace", "memory", "module"} | ({"kernel"} if on_gpu else set())
    assert data.steps_names == ["2", "3", "4"]

    theirs = {op.name: op.self_device_duration if on_gpu else op.self_host_duration for op in data.op_list_groupby_name}
    for name, us in trace.totals["step_us"].items():
        assert theirs[name] / 3 == pytest.approx(us, abs=3 * TICK_US), name  # A step has up to three kernels.


def holistic_analysis_of(trace):
    module = pytest.importorskip("hta.trace_analysis", reason="needs the readers of traces: scripts/test --references")
    return module.TraceAnalysis(trace_dir=str(trace.folder), include_last_profiler_step=True)


def test_holistic_trace_analysis_gives_our_totals_on_the_cpu(floorline, tmp_path):
    trace = Trace(floorline, tmp_path, TINY_BERT, *CPU, "--trace-for", "hta")
    loaded = holistic_analysis_of(trace).t
    events, symbols = loaded.get_trace(0), loaded.symbol_table.get_sym_id_map()
    for step in trace.profile["steps"]:
        ops = events[(events["name"] == symbols[step["id"]]) & (events["cat"] == symbols["cpu_op"])]
        assert ops["dur"].mean() == pytest.approx(step["time_us"], abs=1), step["id"]


@pytest.mark.parametrize("launch", ["stream", "graph"])
def test_holistic_trace_analysis_gives_our_totals_for_a_gpu(emulated, tmp_path, launch):
    trace = Trace(emulated, tmp_path, TINY_BERT, "--trace-for", "hta", "--launch", launch)
    analysis = holistic_analysis_of(trace)
    kernels = len(trace.of("kernel"))
    expected = pytest.approx(3 * trace.totals["wall_us"]["kernels"], abs=kernels)  # Each is rounded to 1 µs.
    assert analysis.get_temporal_breakdown(visualize=False)["compute_time(us)"].item() == expected
    _, by_name = analysis.get_gpu_kernel_breakdown(visualize=False, include_memory_kernels=False)
    assert by_name["sum (us)"].sum() == expected
    if launch == "stream":
        assert not analysis.get_cuda_kernel_launch_stats(visualize=False)[0].empty
