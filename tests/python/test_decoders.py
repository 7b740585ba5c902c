"""Llama and its relatives: configs as they are published, what is refused, and the commands."""

import json
import subprocess

import pytest
from safetensors.numpy import load_file
from support import BOUNDS, CPU, ONCE, ROOT, copy_with_config, relative_error

TINY_LLAMA = ROOT / "tests/fixtures/tiny-llama"
TINY_MISTRAL = ROOT / "tests/fixtures/tiny-mistral"  # Its window is 4.
TINY_QWEN3 = ROOT / "tests/fixtures/tiny-qwen3"
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 300}
SETTINGS = {
    "no rotary keys": {},
    "old theta": {"rope_theta": 500, "rope_scaling": None},
    "old linear": {"rope_theta": 1e3, "rope_scaling": {"type": "linear", "factor": 2.0}},
    "old llama3": {"rope_theta": 5e5, "rope_scaling": {"rope_type": "llama3"} | LLAMA3},
    "old yarn, with the model's length": {"rope_scaling": {"type": "yarn", "factor": 4.0}},
    "both spellings": {"rope_theta": 70.0, "rope_scaling": YARN, "rope_parameters": {"rope_theta": 9.0}},
    "both thetas": {"rope_theta": 70.0, "rope_parameters": {"rope_type": "default", "rope_theta": 900.0}},
    "yarn with no factor": {"rope_parameters": YARN | {"factor": None}},
    "yarn untruncated": {"rope_parameters": YARN | {"truncate": False, "beta_fast": 8.0, "beta_slow": 2.0}},
    "yarn's own scale": {"rope_parameters": YARN | {"attention_factor": 0.7}},
    "yarn's two scales": {"rope_parameters": YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}},
    "trained length outside": {"rope_parameters": YARN, "original_max_position_embeddings": 90},
    "mistral's layer types": {"model_type": "mistral", "sliding_window": 9}
    | {"layer_types": ["sliding_attention", "full_attention"]},
    "mistral with no window": {"model_type": "mistral", "sliding_window": None},
    "qwen's unused window": {"model_type": "qwen2", "sliding_window": 9, "max_window_layers": 0},
}


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_a_sharded_checkpoint_gives_transformers_logits_far_into_a_text(floorline, transformers, tmp_path, settings):
    import torch
    from make_tiny_models import randomize
    from safetensors.torch import save_file

    config = {"model_type": "llama", "vocab_size": 37, "hidden_size": 32, "intermediate_size": 24, "head_dim": 32}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 1, "num_hidden_layers": 2}
    text = json.dumps(config | {"max_position_embeddings": 600} | settings)
    (tmp_path / "config.json").write_text(text)
    model = randomize(transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(tmp_path)))
    model.save_pretrained(tmp_path, max_shard_size=20_000)
    (tmp_path / "config.json").write_text(text)  # As it was written, in its own spelling.
    assert len(list(tmp_path.glob("model-*.safetensors"))) > 1

    inputs = {"input_ids": torch.randint(37, (1, 600), generator=torch.Generator().manual_seed(0))}
    save_file(inputs, tmp_path / "in")
    floorline.text("run", tmp_path, "--head", "causal-lm", "--tensors", tmp_path / "in", "--save", tmp_path / "out")
    assert relative_error(load_file(tmp_path / "out")["logits"], model(**inputs).logits.detach()) <= BOUNDS["fp32"]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"quantization_config": {"quant_method": "awq", "bits": 4}}, "awq"),
        ({"quantization": {"group_size": 64, "bits": 4}}, "Quantized"),
        ({"model_type": "mixtral", "num_local_experts": 8}, '"mixtral", a mixture of experts'),
        ({"model_type": "qwen3_moe", "num_experts": 128}, '"qwen3_moe", a mixture of experts'),
        ({"model_type": "llama4"}, '"llama4"'),
        ({"model_type": "gemma3"}, '"gemma3"'),
        ({"rope_scaling": {"type": "dynamic", "factor": 2.0}}, 'rotary type "dynamic"'),
        ({"rope_parameters": {"rope_type": "longrope"}}, 'rotary type "longrope"'),
        ({"rope_parameters": {"full_attention": {"rope_theta": 5.0}}}, '"full_attention"'),
        ({"partial_rotary_factor": 0.5}, '"partial_rotary_factor"'),
    ],
)
def test_what_only_pytorch_can_run_is_named_and_sent_to_analyze(floorline, tmp_path, changes, named):
    message = floorline.error("run", copy_with_config(TINY_LLAMA, tmp_path, **changes), "the cat", *CPU)
    assert named in message and "floorline.analyze" in message


def test_so_is_a_gguf_file(floorline, tmp_path):
    (tmp_path / "model.Q4_K_M.gguf").write_bytes(b"GGUF")
    message = floorline.error("run", tmp_path / "model.Q4_K_M.gguf", "the cat", *CPU)
    assert "GGUF files" in message and "floorline.analyze" in message


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"num_key_value_heads": 4}, '"num_key_value_heads": expected a divisor of the 6 heads'),
        ({"head_dim": 7}, '"head_dim": expected an even size'),
        ({"head_dim": 100_000}, "at most 131072 for all 6 heads"),
        ({"layer_types": ["full_attention"]}, "one for each of 2 layers"),
        ({"layer_types": ["sliding_attention"] * 2}, "with a window in use"),
        ({"rope_parameters": {"rope_theta": 0}}, '"rope_theta": expected a number above 1'),
        ({"rope_parameters": {"rope_type": "linear"}}, '"factor" is missing'),
        ({"rope_parameters": {"rope_type": "linear", "factor": 0}}, '"factor": expected a number above 0'),
        ({"rope_scaling": "linear"}, '"rope_scaling"'),
    ],
)
def test_a_config_that_makes_no_sense(floorline, tmp_path, changes, expected):
    assert expected in floorline.error("run", copy_with_config(TINY_QWEN3, tmp_path, **changes), "--seq", 3, *CPU)


def test_a_model_that_is_too_large_is_refused_by_its_config_alone(floorline, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama", "architectures": ["LlamaForCausalLM"]}))
    command = ["prlimit", "--as=20000000000", "--cpu=5", floorline.path, "run", tmp_path, "--seq", "3", *CPU]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs 27.0 GB for its 32-bit weights" in done.stderr  # Llama 7B has 6,738,415,616.


@pytest.mark.parametrize(
    ("mask", "new_tokens", "is_refused"),
    [([0, 0, 1, 1, 1, 1, 1], 6, False), ([0, 1, 0, 1], 2, False), ([0, 1, 0, 1], 3, True), ([1, 0, 1, 1, 1], 1, True)],
)
def test_a_gap_in_a_prompt_is_refused_only_past_the_window(
    floorline, transformers, tmp_path, mask, new_tokens, is_refused
):
    import torch
    from safetensors.torch import save_file

    inputs = {"input_ids": torch.arange(40, 40 + len(mask))[None], "attention_mask": torch.tensor([mask])}
    save_file(inputs, tmp_path / "in")
    work = ["run", TINY_MISTRAL, "--tensors", tmp_path / "in", "--max-new-tokens", new_tokens]
    if is_refused:
        assert "row 0 has masked tokens between real ones" in floorline.error(*work, *CPU)
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained(TINY_MISTRAL)
        expected = model.generate(**inputs, max_new_tokens=new_tokens, do_sample=False)[0, len(mask) :]
        assert [line["ids"] for line in floorline.lines(*work, *CPU)] == [expected.tolist()]


def test_the_backward_pass_is_refused(floorline):
    assert "llama has no backward pass" in floorline.error("profile", TINY_LLAMA, "--backward", *CPU)


def test_the_preset_has_the_size_of_llama_3_2_1b(floorline):
    [result] = floorline.document("floor", "preset:llama-1b", "--gpu", "h100", "--seq", 1)["results"]
    assert sum(layer["params"] for layer in result["layers"] if layer["name"] == "model") == 1_235_814_400


def test_a_text_is_continued_alike_with_and_without_fusion_and_with_beams(either):
    for search in ([], ["--beams", 3]):
        work = ["run", TINY_LLAMA, "the cat sat", "a", "--max-new-tokens", 9, *search]
        fused, unfused = ([line["ids"] for line in either.lines(*work, "--fuse", fuse)] for fuse in ("on", "off"))
        assert fused == unfused and list(map(len, fused)) == [9, 9]


def test_the_workbench_checks_every_kernel_of_a_decoding_model(either):
    results = either.document("kernels", "check", TINY_QWEN3, "--seq", 5, "--max-new-tokens", 3)["results"]
    assert {row["fault"] for row in results} == {None}
    assert {row["op"] for row in results} >= {"rms_norm", "rotary", "rotary_angles", "gated_linear", "rms_linear"}


def test_a_profile_has_a_row_for_each_of_pytorchs_modules(floorline):
    profile = floorline.document("profile", TINY_QWEN3, "--fuse", "off", *CPU, "--seq", 5, *ONCE)
    timed = {layer["name"] for layer in profile["layers"] if layer["time_us"] is not None}
    modules = {name for name in load_file(TINY_QWEN3 / "causal-lm.safetensors") if name.startswith("model")}
    assert timed >= modules | {"model.rotary_emb", "lm_head"}
