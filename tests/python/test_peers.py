"""What the baselines are given: their versions, processors, settings and named ranges."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from support import BUILD, ROOT, TINY_BERT, TINY_DISTILBERT, TINY_GPT2

RANGES = {"conv1": ["conv1", "bn1"], "conv2": ["conv2", "bn2"], "head": ["fc1", "fc2"]}
PROCESSORS = sorted(os.sched_getaffinity(0))
BINDINGS = [
    {"OMP_PROC_BIND": "true"},
    {"OMP_PLACES": f"{{{PROCESSORS[-1]}}}"},
    {"GOMP_CPU_AFFINITY": str(PROCESSORS[0])},
]


@pytest.mark.parametrize(("torch", "transformers"), [("2.3.1+cpu", "4.45.0"), ("2.10.0a0", "4.9.2")])
@pytest.mark.parametrize("is_named", [True, False])
def test_an_older_package_is_refused_by_name(floorline, tmp_path, torch, transformers, is_named):
    for name, version in {"torch": torch, "transformers": transformers}.items():
        (tmp_path / f"{name}.py").touch()
        (tmp_path / f"{name}-{version}.dist-info").mkdir()
        (tmp_path / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    env = {"PYTHONPATH": str(tmp_path), "VIRTUAL_ENV": sys.prefix}
    message = floorline.error("compare", TINY_BERT, *["--python", sys.executable] * is_named, env=env)
    old = "torch 2.3.1+cpu" if transformers == "4.45.0" else "transformers 4.9.2"
    assert f"has {old}, and the oldest that work are torch 2.4 and transformers 4.45" in message


def test_the_package_allows_the_oldest_pair_that_is_tested():
    tested = re.findall(
        r"^(torch|transformers)==(\d+\.\d+)", (ROOT / "tests/requirements-oldest.txt").read_text(), re.M
    )
    assert re.findall(r'"(torch|transformers)>=([\d.]+)', (ROOT / "pyproject.toml").read_text()) == tested


@pytest.mark.parametrize("binding", BINDINGS, ids=lambda binding: next(iter(binding)))
def test_the_program_gets_the_processors_of_a_caller_that_openmp_has_pinned(tmp_path, binding):
    program = tmp_path / "floorline"
    program.write_text(f"#!{sys.executable}\nimport os, sys\nsys.exit(str(sorted(os.sched_getaffinity(0))))\n")
    program.chmod(0o755)
    code = """import ctypes, os
ctypes.CDLL("libgomp.so.1")  # As importing PyTorch does.
pinned = os.sched_getaffinity(0)
import floorline
try:
    floorline.bench("preset:mnist")
except floorline.FloorlineError as error:
    print(error, os.sched_getaffinity(0) == pinned)
"""
    env = os.environ | binding | {"PYTHONPATH": str(BUILD / "python"), "FLOORLINE_PROGRAM": str(program)}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == f"{PROCESSORS} True\n"


@pytest.fixture(scope="module")
def mnist(floorline, compare, tmp_path_factory):
    """A training step under every kind of binding. Each of eager's layers notes its threads' processors."""
    folder = tmp_path_factory.mktemp("mnist")
    (folder / "sitecustomize.py").write_text(f"""import os, torch
def note(module, *_):
    if isinstance(module, torch.nn.Linear):
        with open({str(folder / "processors")!r}, "a") as file:
            for thread in os.listdir("/proc/self/task"):
                print(sorted(os.sched_getaffinity(int(thread))), file=file)
torch.nn.modules.module.register_module_forward_hook(note)
""")
    env = {"PYTHONPATH": str(folder)} | BINDINGS[0] | BINDINGS[1] | BINDINGS[2]
    options = ["--batch", 2, "--backward", "--threads", 2, "--trace", folder, "--output", folder / "result.json"]
    text = floorline.text(*compare, "preset:mnist", *options, env=env)
    return folder, text, json.loads((folder / "result.json").read_text())["results"][0]


def test_every_thread_of_a_baseline_has_all_the_processors(mnist):
    assert set((mnist[0] / "processors").read_text().splitlines()) == {str(PROCESSORS)}


def test_named_ranges_have_pytorchs_ops(mnist):
    _, text, result = mnist
    layers = {(layer["kind"], layer["name"]): layer for layer in result["ladder"]["layers"]}
    for name, modules in RANGES.items():
        whole, parts = layers["range", name], [layers["module", module] for module in modules]
        assert [part["range"] for part in parts] == [name, name]
        for figure in ("op_calls", "pytorch_forward_us", "pytorch_backward_us"):  # A ReLU is in no module.
            assert whole[figure] > sum(part[figure] for part in parts) > 0
        assert whole["floorline_us"] > 0
        assert len(re.findall(rf"^\[{name}\] +\d.*\n  {modules[0]} ", text, re.M)) == 2  # The ladder's, and training's.
    outside = layers["module", ""]["kernels"] - sum(layers["range", name]["kernels"] for name in RANGES)
    assert outside == 3  # The loss, its gradient, and the 1 that this starts from.


def test_the_page_is_told_which_layers_are_ranges(floorline, mnist):
    floorline.text("report", mnist[0] / "result.json", "--output", page := mnist[0] / "page.html")
    [point] = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.DOTALL)[1])["results"]
    [timeline] = next(part["parts"] for part in point["parts"] if part and part.get("id") == "timeline")
    ranges = {node["name"]: [child["name"] for child in node["children"]] for node in timeline["model"]["children"]}
    assert "fc1" in ranges["[head]"]


def ops_in_ranges(folder):
    """For each span of a range in eager's trace, in order, its name and the names of the ops in it."""
    [file] = (folder / "eager").iterdir()
    events = sorted(
        (each for each in json.loads(file.read_text())["traceEvents"] if "dur" in each), key=lambda e: e["ts"]
    )
    ops = [event for event in events if event["cat"] == "cpu_op"]
    return [
        (span["name"], {op["name"] for op in ops if 0 <= op["ts"] - span["ts"] < span["dur"]})
        for span in events
        if span["name"] in RANGES and span["cat"] == "user_annotation"
    ]


def test_named_ranges_are_in_pytorchs_trace_both_ways(mnist):
    spans = ops_in_ranges(mnist[0])
    assert [name for name, _ in spans] == [*RANGES, *reversed(RANGES)] * 3
    assert {"aten::max_pool2d", "aten::linear", "aten::log_softmax"} <= spans[2][1]
    assert {"LogSoftmaxBackward0", "MaxPool2DWithIndicesBackward0"} <= spans[3][1]
    assert all({"ReluBackward0", "ConvolutionBackward0"} <= ops for _, ops in spans[4:6])
    assert not any("nll" in op.lower() for _, ops in spans for op in ops)


@pytest.mark.parametrize(
    ("folder", "is_masked", "new_tokens"),
    [(TINY_BERT, False, 0), (TINY_DISTILBERT, True, 0), (TINY_GPT2, False, 0), (TINY_GPT2, True, 2)],
    ids=["bert", "masked distilbert", "gpt2", "decoding"],
)
def test_onnx_runtime_runs_attention_as_one_op(transformers, monkeypatch, tmp_path, folder, is_masked, new_tokens):
    import onnx
    import onnxruntime
    import torch
    from baselines.modes import MODES
    from baselines.setting import Setting

    graphs = []

    def keeping_the_graph(file, options, real=onnxruntime.InferenceSession, **rest):
        options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
        session = real(file, options, **rest)
        nodes = onnx.load(options.optimized_model_filepath, load_external_data=False).graph.node
        graphs.append(Counter(node.op_type.removeprefix("MultiHead") for node in nodes))
        return session

    monkeypatch.setattr(onnxruntime, "InferenceSession", keeping_the_graph)
    model_class = transformers.AutoModelForCausalLM if new_tokens else transformers.AutoModel
    model, setting = model_class.from_pretrained(folder), Setting("cpu", "fp32", 1, str(tmp_path))
    model.config.use_cache = False
    inputs = {"input_ids": torch.tensor([[5, 6, 7], [8, 9, 1]])}
    inputs |= {"attention_mask": torch.tensor([[1, 1, 1], [1, 1, 0]])} if is_masked else {}
    request = {"new_tokens": new_tokens, "backward": False, "outputs": ["last_hidden_state"]}
    with torch.no_grad():
        found, expected = (
            MODES[name].prepare(setting, model, inputs, request).run()[0] for name in ("onnxruntime", "eager")
        )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    counts = [(ops["Attention"], ops["Softmax"], ops["IsNaN"]) for ops in graphs]
    assert (counts, setting.remarks) == ([(model.config.num_hidden_layers, 0, 0)] * max(new_tokens, 1), set())
    if folder != TINY_GPT2:
        [ops], layers = graphs, model.config.num_hidden_layers
        assert ops["BiasGelu"] == layers
        assert ops["SkipLayerNormalization"] >= 2 * layers


@pytest.mark.parametrize("trains", [False, True])
def test_converted_modes_get_pytorchs_advice_and_eager_stays_as_it_comes(transformers, monkeypatch, trains):
    import torch
    from baselines.modes import MODES
    from baselines.setting import Setting
    from torch._inductor import config
    from train_mnist import Net

    def settings_of(mode):
        monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
        net, request = Net().eval(), {"new_tokens": 0, "backward": trains, "outputs": ["logits", "loss"]}
        with torch.set_grad_enabled(trains), config.patch(freezing=False):
            MODES[mode].prepare(Setting("cpu", "fp32", 1, ""), net, {"pixel_values": torch.ones(1, 1, 28, 28)}, request)
            is_channels_last = net.conv2.weight.is_contiguous(memory_format=torch.channels_last)
            return config.freezing, torch.backends.cudnn.benchmark, is_channels_last

    assert settings_of("eager") == (False, False, False)
    assert settings_of("torchscript") == (False, True, True)
    assert settings_of("compile") == (not trains, True, False)
