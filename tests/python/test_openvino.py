"""The `openvino` baseline: its precision, threads and fusions, and that it tells nobody of its use."""

import importlib.util
import os
from pathlib import Path

import pytest
from support import BOUNDS, TINY_BART, TINY_BERT, TINY_DISTILBERT, TINY_GPT2, copy_with_config

CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
HAS = {
    "fp32": True,
    "bf16": bool(CPU_FLAGS & {"avx512_bf16", "avx_ne_convert"}),
    "fp16": bool(CPU_FLAGS & {"avx512_fp16", "avx_ne_convert", "asimdhp"}),
}
ALONE = ["--against", "openvino", "--ladder", "off"]


@pytest.mark.parametrize(
    "work",
    [
        [TINY_DISTILBERT, "--mask", "ragged", "--batch", 2],
        [TINY_GPT2, "--tensors", TINY_GPT2 / "prompts.safetensors", "--max-new-tokens", 4],
    ],
    ids=["masked", "decoding"],
)
def test_it_computes_in_the_precision_that_is_asked_for_or_says_that_it_cannot(floorline, compare, work):
    results = floorline.document(*compare, *work, "--dtype", ",".join(HAS), *ALONE)["results"]
    assert [result["dtype"] for result in results] == list(HAS)
    for dtype, result in zip(HAS, results, strict=True):
        [side] = result["baselines"]
        if HAS[dtype]:
            assert side["error"] is None
            assert side["relative_error"] <= BOUNDS[dtype]
            assert "openvino" in side["versions"]
        else:
            assert side["error"] == f"OpenVINO has no {dtype} on this CPU."


def test_bf16_is_refused_where_it_would_be_emulated(floorline, compare):
    env = {"OV_CPU_MAX_ISA": "AVX512_CORE"}
    [result] = floorline.document(*compare, "preset:mnist", "--dtype", "bf16", *ALONE, env=env)["results"]
    assert result["baselines"][0]["error"] == "OpenVINO has no bf16 on this CPU."


def test_it_imports_no_telemetry_and_leaves_the_home_folder_empty(floorline, compare, tmp_path):
    """The stand-in comes before the real package, so that a failure of this test sends nothing either."""
    (home := tmp_path / "home").mkdir()
    (tmp_path / "openvino_telemetry.py").write_text("import pathlib\n(pathlib.Path.home() / 'imported').touch()\n")
    env = {"HOME": str(home), "PYTHONPATH": str(tmp_path)}
    [side] = floorline.document(*compare, TINY_BERT, *ALONE, env=env)["results"][0]["baselines"]
    assert (side["error"], list(home.iterdir())) == (None, [])


def test_it_does_not_train(floorline, compare):
    [side] = floorline.document(*compare, "preset:mnist", "--backward", *ALONE)["results"][0]["baselines"]
    assert side["error"] == "it has no backward pass."


def test_a_missing_package_and_threads_that_it_would_not_use_are_refused(transformers, monkeypatch):
    from baselines.openvino_runtime import require_openvino
    from baselines.setting import CannotRun, Setting

    too_many = os.cpu_count() + 1
    with pytest.raises(CannotRun, match=f"not comparable: OpenVINO's INFERENCE_NUM_THREADS should be {too_many}, and"):
        require_openvino(Setting("cpu", "fp32", too_many, ""))
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(CannotRun, match="openvino is not installed: pip install openvino"):
        require_openvino(Setting("cpu", "fp32", 1, ""))


@pytest.mark.parametrize("dtype", [dtype for dtype in HAS if HAS[dtype]])
@pytest.mark.parametrize(("model_type", "new_tokens"), [("bert", 0), ("distilbert", 0), ("gpt2", 2)])
def test_gemms_have_the_precision_and_attention_is_fused_or_remarked_on(transformers, model_type, new_tokens, dtype):
    import torch
    from baselines.modes import MODES
    from baselines.openvino_runtime import PRECISIONS, layer_types
    from baselines.setting import TYPES, Setting

    sizes = {"num_hidden_layers": 1, "hidden_size": 128, "num_attention_heads": 2, "vocab_size": 64}
    config = transformers.AutoConfig.for_model(model_type, use_cache=False, **sizes)
    model = (transformers.AutoModelForCausalLM if new_tokens else transformers.AutoModel).from_config(config)
    setting, inputs = Setting("cpu", dtype, 1, ""), {"input_ids": torch.arange(16)[None]}
    request = {"new_tokens": new_tokens, "backward": False, "outputs": ["last_hidden_state"]}
    with torch.no_grad():
        work = MODES["openvino"].prepare(setting, model.eval().to(TYPES[dtype]), inputs, request)
    calls = [work.prefill, work.decode] if new_tokens else [work.call]
    ops = [op.get_rt_info() for call in calls for op in call.compiled.get_runtime_model().get_ordered_ops()]
    gemms = {op["runtimePrecision"].astype(str) for op in ops if op["layerType"].astype(str) == "FullyConnected"}
    assert gemms == {PRECISIONS[dtype]}
    is_fused = not any({"Softmax", "MatMul"} & set(layer_types(call.compiled)) for call in calls)
    assert is_fused == (not setting.remarks)
    assert is_fused or dtype != "fp32"  # In 16 bits it depends on the CPU.


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (TINY_BERT, {}),
        (TINY_BERT, {"problem_type": "regression"}),
        (TINY_BERT, {"problem_type": "multi_label_classification"}),
        (TINY_BART, {}),
    ],
    ids=["classes", "regression", "several labels", "bart"],
)
def test_every_kind_of_loss_agrees(floorline, compare, tmp_path, model, changes):
    options = [copy_with_config(model, tmp_path, **changes), "--batch", 3, "--loss", *ALONE]
    [side] = floorline.document(*compare, *options)["results"][0]["baselines"]
    assert side["error"] is None
    assert side["relative_error"] <= BOUNDS["fp32"]


def test_the_plain_loss_leaves_out_ignored_labels(transformers):
    import torch
    from baselines.plain_losses import cross_entropy

    logits = torch.randn(4, 5, generator=torch.Generator().manual_seed(0))
    for labels, options in (([1, -100, 4, 0], {}), ([5, 2, 2, 5], {"ignore_index": 5})):
        both = (cross_entropy, torch.nn.functional.cross_entropy)
        torch.testing.assert_close(*(loss(logits, torch.tensor(labels), **options) for loss in both))
