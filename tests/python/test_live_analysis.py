"""floorline.analyze on models that floorline's engine knows nothing of."""

import copy
import os
import subprocess
import sys
import time

import floorline
import pytest
from made_up_traces import Trace, by_name, remedies
from support import TINY_BERT, needs_checkpoints

torch = pytest.importorskip("torch", reason="needs PyTorch: scripts/test --references")
nn = torch.nn


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    from floorline import _live_call

    for name in ("WARMUP_SECONDS", "TIMING_SECONDS", "PROFILING_SECONDS"):
        monkeypatch.setattr(_live_call, name, 0.1)
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def analyzed(model, *args, **kwargs):
    return floorline.analyze(model, *args, **kwargs)["results"][0]


def counted_by_pytorch(call):
    """The counter has no formula for the CPU's fused attention, or the encoder's fast path, so those are turned off."""
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        call()
    return counter.get_total_flops()


def ids(length):
    return torch.arange(length)[None] + 5


@needs_checkpoints
@pytest.mark.parametrize(
    ("name", "kind", "attention", "module"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM", "sdpa", "model.layers.29.mlp.down_proj"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM", "eager", "lm_head"),
        ("google-t5/t5-small", "AutoModelForSeq2SeqLM", None, "decoder.block.5.layer.1.EncDecAttention.q"),
        ("google/vit-base-patch16-224", "AutoModelForImageClassification", "sdpa", "classifier"),
        ("microsoft/resnet-50", "AutoModelForImageClassification", None, "resnet.embedder.embedder.convolution"),
    ],
)
def test_flops_are_those_of_pytorchs_counter(transformers, name, kind, attention, module):
    model = getattr(transformers, kind).from_pretrained(name, dtype=torch.float32, attn_implementation=attention)
    inputs = {"pixel_values": torch.randn(1, 3, 224, 224)} if "Image" in kind else {"input_ids": ids(13)}
    inputs |= {"decoder_input_ids": ids(5)} if "Seq2Seq" in kind else {}
    result = analyzed(model, **inputs)
    assert result["total"]["flops"] == sum(op["flops"] or 0 for op in result["ops"])
    assert result["total"]["flops"] == counted_by_pytorch(lambda: model(**inputs))
    assert result["total"]["params"] == sum(weight.numel() for weight in model.parameters())
    assert by_name(result["layers"])[module]["flops"] > 0
    assert result["can_compare"] == (model.config.model_type == "llama")


class HandMade(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Conv2d(4, 6, (3, 5), stride=2, padding=(1, 0), dilation=(1, 2), groups=2)
        self.up = nn.ConvTranspose2d(6, 8, 3, stride=2, padding=1, output_padding=1)
        self.line = nn.Conv1d(8, 16, 3, padding="same")
        self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
        self.encoder = nn.TransformerEncoderLayer(16, 4, 24, dropout=0, batch_first=True)
        self.mix = nn.Parameter(torch.randn(16, 7))

    def forward(self, image):
        x = self.line(self.up(self.down(image)).flatten(2)).transpose(1, 2)
        x = self.encoder(self.attention(x, x, x, need_weights=False)[0])
        q = x.unflatten(2, (4, 4)).transpose(1, 2)
        x = nn.functional.scaled_dot_product_attention(q, q[:, :2, :5], q[:, :2, :5], enable_gqa=True)
        return torch.einsum("bhtd,hdo->bto", x, self.mix.view(4, 4, 7))


def test_a_hand_made_module_with_attention_in_every_form():
    model, image = HandMade().eval(), torch.randn(2, 4, 9, 17)
    result = analyzed(model, image)
    assert result["total"]["flops"] == counted_by_pytorch(lambda: copy.deepcopy(model).train()(image))
    assert {"gemm", "conv", "attention"} <= {op["kind"] for op in result["ops"]}


def test_a_training_step_has_its_gradients_in_their_modules():
    model, image = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Conv2d(4, 5, 3), nn.Linear(4, 9)), torch.randn(2, 3, 8, 8)
    with torch.enable_grad():
        result = analyzed(lambda: model(image).sum().backward())
        assert all(weight.grad is None for weight in model.parameters())
        assert result["total"]["flops"] == counted_by_pytorch(lambda: model(image).sum().backward())
    layer = by_name(result["layers"])["2"]
    assert layer["flops"] == 3 * 2 * (2 * 5 * 4) * 4 * 9 and 0 < layer["backward_us"] < layer["time_us"]


def two_blocks():
    return nn.Sequential(*(nn.Sequential(nn.Linear(64, 64), nn.GELU()) for _ in range(2)))


@pytest.mark.alone
@pytest.mark.parametrize("hook", ["register_forward_hook", "register_forward_pre_hook"])
def test_a_planted_hook_is_host_time_in_its_module(hook):
    def spin(*_):
        end = time.perf_counter() + 0.005
        while time.perf_counter() < end:
            pass

    model = two_blocks()
    getattr(model[1], hook)(spin)
    result = analyzed(model, torch.randn(8, 64))
    layers = by_name(result["layers"])
    assert layers["1"]["host_us"] == pytest.approx(5000, rel=0.1)
    assert max(layers[name]["host_us"] for name in ("0", "1.0", "1.1")) < 500
    assert result["advice"] == []  # No compiler takes it away.


def test_the_profilers_cost_is_stated_and_left_out():
    model = nn.Sequential(*(nn.Linear(4, 4) for _ in range(100)))
    found = floorline.analyze(model, torch.randn(4, 4))
    result = found["results"][0]
    latency_us, profiler = result["latency_us"]["median"], result["profiler"]
    assert profiler["profiled_us"] - profiler["cost_us"] == pytest.approx(latency_us)
    assert result["span_us"] == pytest.approx(latency_us) == result["total"]["time_us"]
    assert "with no profiler" in repr(found) and "floorline-" not in repr(found) + str(found.to_dict())


def test_it_points_to_compare_where_floorline_runs_the_model(transformers):
    assert "floorline.compare(" in repr(floorline.analyze(transformers.AutoModel.from_pretrained(TINY_BERT), ids(5)))


def test_results_go_to_pandas_a_page_and_diff(tmp_path):
    trace = Trace().module("Net_0", 0, 9).gemm(2, 5, 9, 8, 8, 8).write(tmp_path / "trace.json")
    for result, op in (
        (floorline.analyze(two_blocks(), torch.randn(8, 64)), "aten::addmm"),
        (floorline.analyze(trace, gpu="l4"), "aten::mm"),
    ):
        assert op in set(result.to_pandas("ops")["name"]) and result.to_pandas()["flops"].max() > 0
        assert op in result._repr_html_()
        result.save(tmp_path / "result.json")
        command = [floorline._program.find_program(), "diff", tmp_path / "result.json", tmp_path / "result.json"]
        assert "No slow-down" in subprocess.check_output(command, text=True)
    assert result.to_pandas().loc[0, "device_index"] == 0 and result["results"][0]["gpu"] == "l4"
    with pytest.raises(floorline.FloorlineError, match="would replace"):
        result.save(trace)


class Wide(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2048, 2048)

    def forward(self, x, attention_mask=None):
        return self.linear(x)


def many_small_ops(x):
    for _ in range(40):
        x = torch.relu(x * 1.01 + 1)
    return x


@pytest.mark.alone
def test_compile_is_named_until_it_is_done():
    x = torch.randn(16, 16)
    assert "compile" in remedies(analyzed(many_small_ops, x))
    assert "compile" not in remedies(analyzed(torch.compile(many_small_ops, backend="eager"), x))
    assert "compile" not in remedies(analyzed(Wide(), torch.randn(256, 2048)))


@pytest.mark.alone
def test_padding_is_named_only_where_there_is_some():
    x, mask = torch.randn(4, 64, 2048), torch.ones(4, 64)
    assert "skip padding" not in remedies(analyzed(Wide(), x, attention_mask=mask))
    mask[1:, 8:] = 0
    assert "168 of 256 tokens" in remedies(analyzed(Wide(), x, attention_mask=mask))["skip padding"]["evidence"]


@pytest.mark.alone
def test_batching_is_named_only_for_few_rows():
    assert "batch more" in remedies(analyzed(Wide(), torch.randn(1, 2048)))
    assert "batch more" not in remedies(analyzed(Wide(), torch.randn(256, 2048)))


@pytest.mark.alone
def test_a_slow_data_loader():
    class Slow(list):
        def __getitem__(self, index):
            time.sleep(0.01)
            return super().__getitem__(index)

    model, rows = Wide(), [torch.randn(256, 2048)]
    for kind in (Slow, list):
        loader = torch.utils.data.DataLoader(kind(rows), batch_size=None)
        result = analyzed(lambda loader=loader: [model(x) for x in loader])
        assert ("load data ahead" in remedies(result)) == (kind is Slow)


@pytest.mark.alone
@pytest.mark.parametrize(
    ("remedy", "cure"),
    [
        ("use 16 bits", "model, x = model.bfloat16(), x.bfloat16()"),
        ("use oneDNN in place of a slow BLAS", "model = to_mkldnn(model)"),
    ],
)
def test_slow_arithmetic_is_named_until_it_is_replaced(remedy, cure):
    """MKL's compatible mode, which has only SSE2, makes fp32 slow on any processor."""
    script = f"""if True:
        import floorline, torch
        from torch.utils.mkldnn import to_mkldnn
        torch.set_grad_enabled(False)
        model, x = torch.nn.Sequential(torch.nn.Linear(1024, 1024)), torch.randn(256, 1024)
        print({remedy!r} in repr(floorline.analyze(model, x)))
        {cure}
        print({remedy!r} in repr(floorline.analyze(model, x)))"""
    variables = os.environ | {"MKL_CBWR": "COMPATIBLE", "PYTHONPATH": os.pathsep.join(sys.path)}
    before, after = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True).split()
    has_fast_path = "oneDNN" in remedy or torch.cpu._is_avx512_bf16_supported()
    assert (before == "True" or not has_fast_path) and after == "False"


RANK = """
import sys, torch, floorline
rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", f"file://{sys.argv[2]}", world_size=2, rank=rank)
torch.set_num_threads(1)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(32, 16))

def step():
    model(torch.ones(8, 32)).sum().backward()
    print("called")

[result] = floorline.analyze(step)["results"]
print(result["rank"], result["flops"], model.module.weight.grad)
torch.distributed.destroy_process_group()
"""


def test_ranks_make_a_fixed_number_of_calls(tmp_path):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    command = ["timeout", "120", sys.executable, "-c", RANK]
    ranks = [
        subprocess.Popen([*command, rank, tmp_path / "store"], stdout=subprocess.PIPE, text=True, env=variables)
        for rank in "01"
    ]
    printed = [process.communicate()[0] for process in ranks]
    flops = 2 * 2 * 8 * 32 * 16  # The output and the weight's gradient.
    assert printed == ["called\n" * 17 + f"{rank} {flops} None\n" for rank in "01"]
