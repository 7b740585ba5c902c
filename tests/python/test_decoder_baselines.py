"""`compare` for Llama, Mistral, Qwen2 and Qwen3."""

import json

import pytest
from support import CPU, ONCE, TINY_DECODERS, TINY_LLAMA, copy_with_config, relative_error

RAGGED = ["--batch", 2, "--seq", 9, "--mask", "ragged"]  # Longer than any of their windows.
DECODING = ["--max-new-tokens", 4]


def load(folder, dtype="fp32"):
    from baselines.models import load_model
    from baselines.setting import Setting

    config = json.loads((folder / "config.json").read_text())
    request = {"config": config, "head": "causal-lm", "weights": folder, "outputs": [], "dropout": False}
    return load_model(request, Setting("cpu", dtype, 1, ""), None)


@pytest.fixture
def compared(floorline, compare):
    """The results, once every baseline has run and agreed."""

    def run(*arguments, against="eager"):
        results = floorline.document(*compare[:3], *CPU, *ONCE, *arguments, "--against", against)["results"]
        for result in results:
            found = {side["name"]: (side["error"], side["agrees"]) for side in result["baselines"]}
            assert found == dict.fromkeys(against.split(","), (None, True)), result["model"]
        return results

    return run


@pytest.mark.parametrize("model_type", TINY_DECODERS)
def test_the_static_cache_gives_what_generate_gives(transformers, model_type):
    import torch
    from baselines.modes import MODES
    from baselines.setting import Setting
    from safetensors.torch import load_file

    folder = TINY_DECODERS[model_type]
    prompts, tokens = load_file(folder / "prompts.safetensors"), load_file(folder / "greedy.safetensors")["new_tokens"]
    setting, request = Setting("cpu", "fp32", 1, ""), {"new_tokens": tokens.shape[1]}
    with torch.no_grad():
        found, expected = (
            MODES[mode].prepare(setting, load(folder), prompts, request).outputs({"tokens": tokens})
            for mode in ("eager", "generate")
        )
    assert torch.equal(found["tokens"], tokens)
    assert relative_error(found["logits"], expected["logits"]) <= 1e-5


def test_rotary_frequencies_stay_in_fp32(transformers):
    import torch

    narrow, wide = load(TINY_LLAMA, "bf16"), load(TINY_LLAMA)
    assert narrow.dtype == torch.bfloat16
    torch.testing.assert_close(narrow.model.rotary_emb.inv_freq, wide.model.rotary_emb.inv_freq, rtol=0, atol=0)


@pytest.mark.parametrize(("given", "padding_id"), [(7, 7), (None, 2)])
def test_a_classifiers_masked_tokens_get_a_padding_id(transformers, given, padding_id):
    import torch
    from baselines.models import mark_padding

    config = transformers.AutoConfig.for_model("mistral", vocab_size=8, pad_token_id=given)
    inputs = {"input_ids": torch.tensor([[0, 1, 3], [4, 5, 2]]), "attention_mask": torch.tensor([[1, 1, 1], [1, 0, 0]])}
    mark_padding(config, inputs)
    assert (config.pad_token_id, inputs["input_ids"].tolist()) == (padding_id, [[0, 1, 3], [4, padding_id, padding_id]])


def test_transformers_4_gets_the_rotary_keys_that_it_reads_or_a_refusal(transformers, monkeypatch):
    from baselines import old_configs
    from baselines.setting import CannotRun

    monkeypatch.setattr(old_configs, "is_before", lambda _, *release: release > (4, 45))
    configs = {name: json.loads((folder / "config.json").read_text()) for name, folder in TINY_DECODERS.items()}
    found, expected = old_configs.readable_config(configs["llama"]), configs.pop("llama")["rope_parameters"]
    assert found["rope_scaling"] | {"rope_theta": found["rope_theta"]} == expected
    for config in configs.values():
        with pytest.raises(CannotRun, match=r"needs transformers 4\.\d\d"):
            old_configs.readable_config(config)


def test_the_ladder_joins_a_decoders_layers_with_tied_random_weights(compared):
    [result] = compared(TINY_DECODERS["qwen2"], "--random-weights", *RAGGED, *DECODING)
    layers = {layer["name"]: layer for layer in result["ladder"]["layers"]}
    for name in ("model.layers.1.self_attn", "model.layers.1.mlp.down_proj", "lm_head"):
        assert layers[name]["op_calls"] > 0 and layers[name]["floorline_us"] > 0


@pytest.mark.full
def test_large_random_weights_are_written_in_shards(compared, tmp_path):
    """The small model's single file, which comes first, must not stand in for them."""
    large = copy_with_config(TINY_LLAMA, tmp_path, vocab_size=70_000, hidden_size=1026, num_hidden_layers=1)
    assert len(compared(TINY_LLAMA, large, "--random-weights", "--seq", 2, "--ladder", "off")) == 2


@pytest.mark.full
@pytest.mark.parametrize("head", ["none", "causal-lm", "sequence-classification", "token-classification"])
def test_every_head_agrees(compared, head):
    results = compared(*TINY_DECODERS.values(), "--head", head, *RAGGED, "--dtype", "fp32,bf16")
    assert [result["why_no_ladder"] for result in results] == [None] * 8


@pytest.mark.full
@pytest.mark.parametrize("model_type", TINY_DECODERS)
@pytest.mark.parametrize("work", [[], DECODING], ids=["forward", "decoding"])
def test_every_converted_mode_agrees(compared, model_type, work):
    modes = "torchscript,frozen,compile,onnxruntime,openvino"
    [result] = compared(TINY_DECODERS[model_type], *RAGGED, *work, "--ladder", "off", against=modes)
    assert [side["remark"] for side in result["baselines"] if side["name"] == "onnxruntime"] == [None]
