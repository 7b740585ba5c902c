"""Bad input gets one message that names the cause, and exit status 1. Bad usage gets 2."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import ONCE, TINY_BERT, TINY_GPT2, copy_with_config


@pytest.fixture
def model(tmp_path):
    return copy_with_config(TINY_BERT, tmp_path / "model")


@pytest.mark.parametrize("kept_bytes", [0, 5, 100, -1])
def test_a_cut_off_file(floorline, model, kept_bytes):
    weights = model / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:kept_bytes])
    assert "model.safetensors" in floorline.error("run", model)


def test_a_malformed_config(floorline, model):
    (model / "config.json").write_text('{"model_type": "bert",')
    assert "config.json" in floorline.error("run", model)


def test_a_missing_tensor(floorline, model):
    weights = load_file(model / "model.safetensors")
    del weights["bert.encoder.layer.1.output.dense.bias"]
    save_file(weights, model / "model.safetensors")
    assert "encoder.layer.1.output.dense.bias" in floorline.error("run", model)


def test_weights_that_give_nan(floorline, model):
    weights = load_file(model / "model.safetensors")
    weights["bert.encoder.layer.0.attention.self.key.weight"][3, 3] = np.nan
    save_file(weights, model / "model.safetensors")
    assert "logits holds" in floorline.error("run", model, *ONCE)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"intermediate_size": 41}, "expected shape [41, 32]"),
        ({"model_type": "gemma3"}, "gemma3"),
        ({"model_type": None}, '"model_type" is missing'),
        ({"hidden_act": "mish"}, "mish"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"is_decoder": True}, "is_decoder"),
        ({"num_attention_heads": 5}, "divisor of the hidden size"),
        ({"num_attention_heads": 0}, "num_attention_heads"),
        ({"num_hidden_layers": 10**9}, "num_hidden_layers"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"layer_norm_eps": -1}, "layer_norm_eps"),
        ({"problem_type": "ranking"}, "ranking"),
        ({"architectures": ["BertForMultipleChoice"]}, "--head"),
    ],
)
def test_an_unsupported_config_value(floorline, tmp_path, changes, expected):
    assert expected in floorline.error("run", copy_with_config(TINY_BERT, tmp_path, **changes))


def test_an_id_outside_the_vocabulary(floorline, tmp_path):
    save_file({"input_ids": np.array([[2, 35]])}, tmp_path / "in.safetensors")
    message = floorline.error("run", TINY_BERT, "--tensors", tmp_path / "in.safetensors")
    assert "in.safetensors: input_ids[0, 1]: expected 0 to 34" in message


def test_an_over_long_line(floorline, tmp_path):
    (tmp_path / "texts.txt").write_text("cat\n" + "cat " * 39)
    message = floorline.error("run", TINY_BERT, "--input", tmp_path / "texts.txt")
    assert "texts.txt:2: input length: expected at most 40 tokens" in message
    assert "--truncate" in message


def test_cuda_without_a_gpu(floorline):
    message = floorline.error("run", TINY_BERT, "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "GPU" in message or "CUDA" in message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "./absent"], "absent"),
        (["run", "preset:huge"], "preset:distilbert"),
        (["run", "preset:distilbert", "text"], "has no tokenizer"),
        (["run", TINY_BERT / "config.json"], "--random-weights"),
        (["run", TINY_BERT, "--seq", 41], "at most 40 tokens"),
        (["bench", TINY_BERT, "--batch", 10**9], "smaller batch"),
        (["run", "preset:bert-base", "--head", "masked-lm", "--batch", 32000, "--seq", 512], "out of memory"),
        (["run", TINY_BERT, "--device", "cpu", "--dtype", "tf32"], "tf32"),
        (["run", TINY_BERT, "--kernels", "linear=magic"], 'no variant "magic"'),
        (["run", TINY_BERT, "--kernels", "magic=tiled"], 'no op "magic"'),
        (["run", TINY_BERT, "who?", "--head", "question-answering"], "--pair"),
        (["run", TINY_BERT, "who?", "--pair", "", "--head", "question-answering"], "context is empty"),
        (["run", TINY_BERT, "--input", "-"], "no texts"),
        (["run", TINY_BERT, "--save", "/absent/out.safetensors"], "/absent"),
        (
            ["run", TINY_GPT2, "the cat", "--max-new-tokens", 23],
            "text 1: prompt length + new tokens: expected at most 24",
        ),
        (["bench", TINY_GPT2, "--seq", "4,20", "--max-new-tokens", 5], "found 20 + 5"),
        (["run", TINY_GPT2, ""], "the text is empty"),
        (["run", TINY_GPT2, "--head", "masked-lm"], "masked-lm is not supported for gpt2"),
        (["run", TINY_BERT, "the cat", "--max-new-tokens", 2], "only the heads causal-lm and seq2seq-lm"),
        (["run", "preset:mnist", "seven"], "takes images"),
        (["run", TINY_BERT / "model.safetensors"], "name the folder"),
        (["profile", TINY_BERT, "--device", "cpu", "--show", "kernels"], "on the CPU"),
        (["profile", TINY_BERT, "--device", "cpu", "--probe", "cupti"], "CPU"),
        (["profile", TINY_BERT, "--device", "cpu", "--ncu", "pooler"], "Use --nsys or --trace"),
    ],
)
def test_a_request_that_cannot_be_met(floorline, arguments, expected):
    assert expected in floorline.error(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["run"],
        ["tokenize", TINY_BERT],
        ["run", TINY_BERT, "--fuse", "maybe"],
        ["run", TINY_BERT, "--device", "cuda:x"],
        ["run", TINY_BERT, "--batch", 0],
        ["run", TINY_BERT, "--batch", "1,2"],
        ["run", TINY_BERT, "--save-layers"],
        ["run", TINY_BERT, "text", "--input", "-"],
        ["run", TINY_BERT, "text", "--seq", 4],
        ["run", TINY_BERT, "one", "two", "--pair", "three"],
        ["run", TINY_GPT2, "--max-new-tokens", 0],
        ["run", TINY_GPT2, "--temperature", "nan"],
        ["run", TINY_GPT2, "--top-p", 1.5],
        ["run", TINY_GPT2, "--top-k", -1],
        ["profile", TINY_BERT, "--depth", -1],
        ["profile", TINY_BERT, "--sort", "colour"],
        ["profile", TINY_BERT, "--format", "csv", "--show", "layers,memory"],
        ["profile", TINY_BERT, "--schedule", "1,1,3,1"],
        ["profile", TINY_BERT, "--trace", "/absent", "--schedule", "1,1,0,1"],
        ["profile", TINY_BERT, "--trace", "/absent", "--schedule", "wait=x"],
        ["profile", TINY_BERT, "--trace", "/absent", "--schedule", "repeat=0"],
        ["profile", TINY_BERT, "--trace", "/absent", "--probe", "none"],
        ["profile", TINY_BERT, "--nsys", "--ncu", "pooler"],
        ["profile", TINY_BERT, "--nsys", "--input", "-"],
    ],
)
def test_bad_usage(floorline, arguments):
    assert "--help" in floorline.error(*arguments, status=2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"count": 2', '"count": 0.5'),
        ('"point": 0', '"point": -1.5'),
        ('"seq": 16', f'"seq": {2**63}'),
        ('"threads": 1', '"threads": 1e308'),
    ],
)
def test_a_result_with_a_number_that_cannot_be(floorline, tmp_path, old, new):
    sweep = ["bench", TINY_BERT, "--batch", "1,2", "--shard", "1/2", "--device", "cpu", "--threads", 1, "--tune", "off"]
    text = floorline.text(*sweep, *ONCE, "--json")
    assert old in text
    (tmp_path / "result.json").write_text(text.replace(old, new))
    assert "result.json: the file is damaged" in floorline.error("merge", tmp_path / "result.json")
