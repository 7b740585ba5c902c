"""Checkpoints as transformers saves them, in shapes and forms that the committed fixtures do not have."""

from itertools import product

import pytest
from support import BOUNDS, ONCE, gradient_errors, relative_error

torch = pytest.importorskip("torch", reason="needs PyTorch: scripts/test --references")

import transformers  # noqa: E402
from make_tiny_models import (  # noqa: E402
    BART_HEADS,
    DECODER_HEADS,
    ENCODER_HEADS,
    HEADS,
    labels_for,
    ragged_inputs,
    randomize,
    run_with_gradients,
    run_with_layers,
)
from safetensors.torch import load_file, save_file  # noqa: E402


def bert(**changes):
    sizes = {
        "vocab_size": 101,
        "hidden_size": 128,
        "num_attention_heads": 2,
        "intermediate_size": 72,
        "num_hidden_layers": 2,
    }
    return transformers.BertConfig(**sizes | changes)


def distilbert(**changes):
    return transformers.DistilBertConfig(
        **{"vocab_size": 50, "dim": 52, "n_heads": 2, "hidden_dim": 37, "n_layers": 1} | changes
    )


def roberta(config_class=transformers.RobertaConfig, **changes):
    sizes = {"vocab_size": 61, "hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 24}
    return config_class(**sizes | {"num_hidden_layers": 1, "max_position_embeddings": 141} | changes)


def gpt2(**changes):
    sizes = {"vocab_size": 77, "n_embd": 128, "n_head": 2, "n_inner": 72, "n_layer": 2, "n_positions": 139}
    return transformers.GPT2Config(**sizes | {"bos_token_id": None, "eos_token_id": None} | changes)


def bart(**changes):
    sizes = {"vocab_size": 67, "d_model": 64, "max_position_embeddings": 139}
    sizes |= {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 40}
    return transformers.BartConfig(
        **sizes | {"decoder_layers": 1, "decoder_attention_heads": 1, "decoder_ffn_dim": 24} | changes
    )


def qwen3(**changes):
    sizes = {"vocab_size": 71, "hidden_size": 72, "intermediate_size": 45, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64, "pad_token_id": 0}
    window = {"use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1}
    return transformers.Qwen3Config(**sizes | window | changes)


def assert_gradients_match(program, folder, model, inputs, *options):
    save_file(inputs, folder / "in.safetensors")
    files = ["--tensors", folder / "in.safetensors", "--save", folder / "out.safetensors"]
    program.text("run", folder, *files, "--backward", *ONCE, *options)
    found, expected = load_file(folder / "out.safetensors"), run_with_gradients(model, inputs)
    assert relative_error(found["loss"], expected["loss"]) <= BOUNDS["fp32"]
    for name, error in gradient_errors(found, expected).items():
        assert error <= 5e-4, name


def assert_layers_match(program, folder, model, inputs, *options, dtype="fp32", env=None):
    save_file(inputs, folder / "in.safetensors")
    files = ["--tensors", folder / "in.safetensors", "--save", folder / "out.safetensors", "--save-layers"]
    program.text("run", folder, *files, "--dtype", dtype, *ONCE, *options, env=env)
    found, expected = load_file(folder / "out.safetensors"), run_with_layers(model, inputs)
    # These are modules, which fuse with what follows them: BART's head with its final_logits_bias.
    fused = {"vocab_transform", "pre_classifier"} | ({"lm_head"} if hasattr(model, "final_logits_bias") else set())
    assert {name for name in expected if "." not in name and "_" in name} - fused <= set(found)
    for name in set(found) & set(expected):
        assert relative_error(found[name], expected[name], inputs["attention_mask"]) <= BOUNDS[dtype], name
    return found


def saved(head, config, folder, **options):
    model = randomize(HEADS[head].from_config(config))
    model.save_pretrained(folder, **options)
    return model


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize(
    ("make_config", "head"),
    [
        *product([bert, distilbert, roberta], ENCODER_HEADS),
        *product([gpt2], DECODER_HEADS),
        *product([bart], BART_HEADS),
        (qwen3, "causal-lm"),
    ],
)
def test_every_head_over_several_attention_tiles(either, tmp_path, head, make_config, dtype):
    model = saved(head, make_config(), tmp_path)
    inputs = ragged_inputs(model.config, length=139)
    assert_layers_match(
        either, tmp_path, model, inputs | labels_for(head, model.config, inputs["attention_mask"]), dtype=dtype
    )


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
@pytest.mark.parametrize("order", ["forward", "reverse"])
@pytest.mark.parametrize("kernels", ["linear=wgmma+auto", "linear=split_k+auto", "linear_norm=split_k+auto"])
def test_products_for_many_rows_on_an_emulated_h100(emulated, tmp_path, kernels, order, dtype):
    model = saved("masked-lm", bert(hidden_size=136, intermediate_size=328, num_hidden_layers=1), tmp_path)
    machine = {"FLOORLINE_EMULATOR_GPU": "h100", "FLOORLINE_EMULATOR_ORDER": order}
    inputs = ragged_inputs(model.config, length=53)
    assert_layers_match(emulated, tmp_path, model, inputs, "--kernels", kernels, dtype=dtype, env=machine)


@pytest.mark.parametrize(
    "config",
    [
        *(bert(hidden_act=name) for name in ("gelu_new", "gelu_fast", "gelu_pytorch_tanh", "relu", "silu", "tanh")),
        bert(tie_word_embeddings=False),
        bert(hidden_size=3, num_attention_heads=3, type_vocab_size=5, layer_norm_eps=1e-3),
        distilbert(tie_word_embeddings=False, activation="relu"),
        distilbert(sinusoidal_pos_embds=True),
        roberta(pad_token_id=4, hidden_act="relu", tie_word_embeddings=False),
        roberta(transformers.XLMRobertaConfig),
    ],
)
def test_config_settings(either, tmp_path, config):
    model = saved("masked-lm", config, tmp_path)
    assert_layers_match(either, tmp_path, model, ragged_inputs(config, length=9), "--fuse", "off")


@pytest.mark.parametrize(
    "config",
    [
        gpt2(),
        gpt2(n_embd=2, n_head=2, n_inner=None),
        gpt2(n_embd=18, n_head=3, tie_word_embeddings=False, activation_function="relu", layer_norm_epsilon=1e-2),
        gpt2(n_embd=32, scale_attn_weights=False, scale_attn_by_inverse_layer_idx=True),
    ],
)
def test_gpt2_settings_forward_and_generating_to_the_last_position(either, tmp_path, config):
    model = saved("causal-lm", config, tmp_path)
    assert_layers_match(either, tmp_path, model, ragged_inputs(config, length=9), "--fuse", "off")

    ids = ragged_inputs(config, length=100)["input_ids"][:2]
    prompts = {"input_ids": ids, "attention_mask": (torch.arange(100) >= torch.tensor([[0], [41]])).long()}
    save_file(prompts, tmp_path / "prompts")
    answers = either.lines("run", tmp_path, "--tensors", tmp_path / "prompts", "--max-new-tokens", 39)
    expected = model.double().generate(**prompts, max_new_tokens=39, do_sample=False)
    assert [answer["ids"] for answer in answers] == expected[:, 100:].tolist()


@pytest.mark.parametrize(
    ("config", "labels"),
    [
        (bert(num_labels=1), [0.5, -2.0, 3.0]),
        (bert(num_labels=2, problem_type="regression"), [[0.5, 1.0], [0.0, -1.0], [2.0, 2.0]]),
        (bert(num_labels=2, problem_type="multi_label_classification"), [[1.0, 1.0], [0.0, 0.0], [0.0, 1.0]]),
        (bert(num_labels=4), [3, -100, 0]),
    ],
)
def test_each_kind_of_loss(either, tmp_path, config, labels):
    model = saved("sequence-classification", config, tmp_path)
    assert "loss" in assert_layers_match(
        either, tmp_path, model, ragged_inputs(config, 9) | {"labels": torch.tensor(labels)}
    )
    assert_gradients_match(either, tmp_path, model, ragged_inputs(config, 9) | {"labels": torch.tensor(labels)})


@pytest.mark.parametrize(
    ("config", "head"),
    [
        (bert(hidden_act="relu", tie_word_embeddings=False, pad_token_id=None, vocab_size=9), "masked-lm"),
        (bert(hidden_act="silu", pad_token_id=-2, vocab_size=9), "question-answering"),
        (roberta(pad_token_id=4), "token-classification"),
        (gpt2(tie_word_embeddings=False, scale_attn_by_inverse_layer_idx=True), "causal-lm"),
        (bart(scale_embedding=True, activation_function="relu"), "seq2seq-lm"),
        (bart(tie_word_embeddings=False, decoder_start_token_id=5, pad_token_id=3), "seq2seq-lm"),
    ],
)
def test_gradients_with_other_settings_over_several_tiles(either, tmp_path, config, head):
    model, inputs = saved(head, config, tmp_path), ragged_inputs(config, length=75)
    assert_gradients_match(either, tmp_path, model, inputs | labels_for(head, config, inputs["attention_mask"]))


@pytest.mark.parametrize("padding", ["skip", "compute"])
def test_a_decoder_with_ids_and_a_mask_of_its_own(either, tmp_path, padding):
    model = saved("seq2seq-lm", bart(), tmp_path)
    ids, mask = ragged_inputs(model.config, length=12, seed=3).values()
    mask[:, 0] = 1
    inputs = ragged_inputs(model.config, length=5) | {"decoder_input_ids": ids, "decoder_attention_mask": mask}
    assert_gradients_match(
        either, tmp_path, model, inputs | {"labels": ids.masked_fill(mask == 0, -100)}, "--padding", padding
    )


@pytest.mark.parametrize("stored", [torch.float32, torch.float16, torch.bfloat16])
def test_sharded_checkpoints_of_each_type(floorline, tmp_path, stored):
    model = randomize(HEADS["none"].from_config(bert())).to(stored)
    model.save_pretrained(tmp_path, max_shard_size="150KB")
    assert (tmp_path / "model.safetensors.index.json").exists()
    assert_layers_match(floorline, tmp_path, model, ragged_inputs(model.config, 9))


def test_the_base_of_a_checkpoint_with_no_pooler(floorline, tmp_path):
    model = saved("masked-lm", bert(), tmp_path)
    found = assert_layers_match(floorline, tmp_path, model.bert, ragged_inputs(model.config, 9), "--head", "none")
    assert "pooler_output" not in found
