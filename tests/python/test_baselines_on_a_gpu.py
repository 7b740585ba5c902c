"""What the baselines do only on a GPU, with made-up records and stand-ins for one."""

import contextlib
from types import SimpleNamespace

import pytest
from baselines.attribution import MODULE, RUN, Event, Share, attribute
from support import TINY_BART, TINY_BERT, TINY_GPT2, relative_error


def host_events():
    return [
        Event(RUN, 0, 100),
        Event(MODULE + "a", 10, 50),
        Event("aten::linear", 12, 30),
        Event("aten::t", 13, 15),
        Event("aten::addmm", 16, 29),
        Event("aten::view", 40, 44),
        Event("aten::relu", 60, 70),
    ]


def computes(name):
    return name not in ("aten::t", "aten::view")


def test_on_a_cpu_views_and_the_time_between_ops_are_outside():
    [run] = attribute(host_events(), None, computes)
    assert run.modules == {"": Share(10, 50, 1, 1, 1), "a": Share(16, 24, 2, 4, 1)}


def test_a_kernel_and_the_gap_before_it_go_to_the_module_that_queued_it():
    device = [
        Event("relu", 80, 95, launched_at=61),
        Event("Memset (Device)", 20, 22, launched_at=17),
        Event("gemm", 25, 85, launched_at=20),
        Event("of another run", 120, 130, launched_at=110),
    ]
    [run] = attribute(host_events(), device, computes)
    assert run.modules == {"": Share(10, 5, 1, 1, 1), "a": Share(62, 23, 2, 4, 1)}
    assert run.kernel_names == {"gemm": 1, "relu": 1}


def test_kernels_are_linked_to_their_launches(transformers):
    from baselines.profiling import read_events
    from torch.autograd import DeviceType

    def record(name, start, device=DeviceType.CPU, correlation=0, thread=1):
        values = {"name": name, "start_ns": start, "duration_ns": 1000, "device_type": device}
        values |= {"correlation_id": correlation, "start_thread_id": thread, "sequence_nr": -1}
        return SimpleNamespace(**{key: lambda value=value: value for key, value in values.items()})

    host, device = read_events(
        [
            record(RUN, 1000),
            record("aten::mm", 2000, correlation=7),
            record("aten::mm", 2000, thread=2),
            record("cudaLaunchKernel", 3000, correlation=7),
            record("gemm", 9000, DeviceType.CUDA, correlation=7),
            record(RUN, 9000, DeviceType.CUDA),
        ]
    )
    assert (host, device) == ([Event(RUN, 0, 1), Event("aten::mm", 1, 2)], [Event("gemm", 8, 9, launched_at=2)])


@pytest.fixture
def lossy_profile(transformers, monkeypatch):
    """Profiles two ops, on a GPU whose kernels are named for them. `keep` gives what is left of a session's records."""
    import torch
    from baselines import profiling

    def profile_with(keep):
        def with_kernels(records):
            host, _ = read_events(records)
            ops = [event for event in host if event.name in ("aten::add_", "aten::neg", "aten::sin")]
            ops.sort(key=lambda event: event.begin)
            return host, keep([Event(op.name, op.begin, op.end, launched_at=op.begin) for op in ops])

        monkeypatch.setattr(profiling, "read_events", with_kernels)
        gpu = SimpleNamespace(on_gpu=True, place=lambda tensor: tensor, wait=lambda: None)
        return profiling.profile_work(lambda: one.neg().sin(), None, gpu, 4)

    one, read_events = torch.ones(1), profiling.read_events
    monkeypatch.setattr(profiling, "activities_of", lambda _: [profiling.ProfilerActivity.CPU])
    monkeypatch.setattr(profiling, "DECOY_KERNELS", (8, 32))
    return profile_with


@pytest.mark.parametrize("lost", [0, 3, 9, 11, 12, 30])
def test_kernels_lost_at_the_start_of_a_session_change_no_count(lossy_profile, lost):
    found = lossy_profile(lambda kernels: kernels[lost:])
    assert (found["kernels"], found["kernel_names"], found["op_calls"]) == (2, {"aten::neg": 1, "aten::sin": 1}, 2)


def test_a_run_that_lost_a_kernel_is_left_out(lossy_profile):
    found = lossy_profile(lambda kernels: kernels[:-1] if len(kernels) > 12 else kernels)
    assert (found["kernel_names"], len(found["outside_shares"])) == ({"aten::neg": 1, "aten::sin": 1}, 4)


@pytest.mark.parametrize(("left", "reason"), [(0, "saw no kernel"), (3, "losing some")])
def test_counts_that_no_second_run_confirms_are_refused(lossy_profile, left, reason):
    from baselines.setting import CannotRun

    with pytest.raises(CannotRun, match=reason):
        lossy_profile(lambda kernels: kernels[len(kernels) - left :])


def test_onnx_runtime_never_gives_a_cpu_time_for_a_gpu(transformers, monkeypatch, tmp_path):
    import onnxruntime
    from baselines.baseline import Baseline
    from baselines.onnx_runtime import open_on_the_device
    from baselines.setting import CannotRun, Setting

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    request = {"mode": "onnxruntime", "device": "cuda:0", "dtype": "fp32", "threads": 1, "scratch": "", "new_tokens": 0}
    with pytest.raises(CannotRun, match="has no CUDA provider"):
        Baseline(contextlib.ExitStack()).load(request)

    fallen_back = SimpleNamespace(get_providers=lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: fallen_back)
    with pytest.raises(CannotRun, match="CUDA provider did not start"):
        open_on_the_device(tmp_path, Setting("cuda:0", "fp32", 1, ""), captures=False)

    def needing_the_cpu(file, options, **_):
        assert options.get_session_config_entry("session.disable_cpu_ep_fallback") == "0"
        return SimpleNamespace(get_providers=lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])

    monkeypatch.setattr(onnxruntime, "InferenceSession", needing_the_cpu)
    open_on_the_device(tmp_path, setting := Setting("cuda:0", "fp32", 1, ""), captures=False)
    assert setting.remarks == {"some of its ops run on the CPU"}


@pytest.fixture
def gpt2(transformers):
    return transformers.AutoModelForCausalLM.from_pretrained(TINY_GPT2, use_cache=False)


@pytest.fixture
def pretend_graphs(gpt2, monkeypatch):
    """As on a GPU, a capture keeps the ops and their tensors and may read no value back."""
    import torch
    import torch._dynamo  # In torch 2.4 it cannot be imported once Stream is a stand-in.
    from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode
    from torch.utils._pytree import tree_leaves

    class Graph(TorchDispatchMode):
        def __init__(self):
            super().__init__()
            self.calls = []

        def __torch_dispatch__(self, op, types, arguments=(), options=None):
            assert op.overloadpacket.__name__ not in ("item", "_local_scalar_dense", "is_nonzero", "nonzero")
            result = op(*arguments, **(options or {}))
            self.calls.append((op, arguments, options or {}, result))
            return result

        def replay(self):
            for op, arguments, options, result in self.calls:
                for kept, new in zip(tree_leaves(result), tree_leaves(op(*arguments, **options)), strict=True):
                    if kept.data_ptr() != new.data_ptr():
                        kept.copy_(new)

    stream = SimpleNamespace(wait_stream=lambda other: None)
    stand_ins = {"CUDAGraph": Graph, "graph": lambda graph: graph, "stream": contextlib.nullcontext}
    stand_ins |= {"Stream": lambda: stream, "current_stream": lambda: stream, "synchronize": lambda: None}
    stand_ins["is_current_stream_capturing"] = lambda: isinstance(_get_current_dispatch_mode(), Graph)
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)


def test_decoding_can_be_captured_whole(pretend_graphs, gpt2):
    import torch
    from baselines.modes import MODES
    from baselines.setting import Setting
    from safetensors.torch import load_file

    expected = load_file(TINY_GPT2 / "greedy.safetensors")["new_tokens"][:, :5]
    with torch.no_grad():
        prompts = load_file(TINY_GPT2 / "prompts.safetensors")
        captured = MODES["cuda-graph"].prepare(Setting("cpu", "fp32", 1, ""), gpt2, prompts, {"new_tokens": 5})
        captured.work.chosen.zero_()
        captured.run()
        assert torch.equal(captured.work.chosen, expected)
        assert torch.equal(captured.outputs({"tokens": expected})["tokens"], expected)


@pytest.mark.parametrize("model_type", ["llama", "mistral", "qwen2"])
@pytest.mark.parametrize("new_tokens", [0, 5])
def test_a_rotary_decoder_can_be_captured(pretend_graphs, transformers, model_type, new_tokens):
    """Its prompts are longer than the window, which the oldest transformers has only in Mistral."""
    import torch
    from baselines.modes import MODES
    from baselines.setting import Setting

    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 2, "vocab_size": 20}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.5}
    window = {"sliding_window": 3, "use_sliding_window": True, "max_window_layers": 1} if model_type != "llama" else {}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **sizes, **window, use_cache=False)
    model, ids = transformers.AutoModelForCausalLM.from_config(config).eval(), torch.tensor([[5, 6, 7, 8, 9]])
    request = {"new_tokens": new_tokens, "backward": False, "outputs": ["logits"]}
    with torch.no_grad():
        captured = MODES["cuda-graph"].prepare(Setting("cpu", "fp32", 1, ""), model, {"input_ids": ids}, request)
        forced = torch.arange(new_tokens)[None]
        found, expected = captured.outputs({"tokens": forced})["logits"], model(torch.cat([ids, forced[:, :-1]], 1))
    assert relative_error(found, expected.logits[:, -1] if new_tokens else expected.logits) <= 1e-5


@pytest.mark.parametrize("folder", [TINY_BERT, TINY_GPT2])
@pytest.mark.parametrize("mask", [None, [1, 1, 1], [1, 1, 0]])
def test_a_captured_pass_has_a_mask_only_if_eagers_has(pretend_graphs, transformers, folder, mask):
    import torch
    from baselines.modes import MODES
    from baselines.setting import Setting

    model = transformers.AutoModel.from_pretrained(folder, use_cache=False)
    inputs = {"input_ids": torch.tensor([[5, 6, 7]])} | ({"attention_mask": torch.tensor([mask])} if mask else {})
    request = {"new_tokens": 0, "backward": False, "outputs": ["last_hidden_state"]}
    with torch.no_grad():
        captured = MODES["cuda-graph"].prepare(Setting("cpu", "fp32", 1, ""), model, inputs, request)
        found, expected = captured.outputs({})["last_hidden_state"], model(**inputs).last_hidden_state
    assert relative_error(found, expected) <= 1e-6
    masked = ["attn_mask" in options for op, _, options, _ in captured.graph.calls if "scaled_dot" in op.__name__]
    assert masked == [mask == [1, 1, 0]] * model.config.num_hidden_layers


@pytest.mark.parametrize(
    ("head", "dtype", "reason"),
    [("AutoModel", "fp16", "Try bf16"), ("AutoModelForSequenceClassification", "bf16", "last tokens on the host")],
)
def test_a_bart_that_waits_for_the_gpu_is_not_captured(transformers, head, dtype, reason):
    from baselines.modes import MODES
    from baselines.setting import CannotRun, Setting

    model = getattr(transformers, head).from_config(transformers.AutoConfig.from_pretrained(TINY_BART))
    with pytest.raises(CannotRun, match=reason):
        MODES["cuda-graph"].prepare(Setting("cpu", dtype, 1, ""), model, {}, {"new_tokens": 0})
