"""`compare` with the oldest torch and transformers that it supports, in the environment that scripts/test makes."""

import json
import os
import subprocess

import pytest
from support import (
    CPU,
    ONCE,
    ROOT,
    TINY_BART,
    TINY_BERT,
    TINY_DECODERS,
    TINY_DISTILBERT,
    TINY_GPT2,
    TINY_LLAMA,
    copy_with_config,
)

pytestmark = pytest.mark.full
RAGGED = ["--mask", "ragged", "--batch", 2, "--seq", 6]
DECODING = ["--tensors", TINY_GPT2 / "prompts.safetensors", "--max-new-tokens", 4]
EAGER = "eager,no-grad,eager-attention"
CONVERTED = "torchscript,frozen,compile,onnxruntime"
WORK = {
    "bert": ([TINY_BERT, *RAGGED], f"{EAGER},{CONVERTED},compile-graphs,max-autotune"),
    "distilbert": ([TINY_DISTILBERT, *RAGGED], f"{EAGER},{CONVERTED}"),
    "roberta": ([ROOT / "tests/fixtures/tiny-roberta", "--head", "sentence-embedding", *RAGGED], "eager,onnxruntime"),
    "masked-lm": ([TINY_BERT, "--head", "masked-lm", "--random-weights", "--loss", *RAGGED], "eager"),
    "gpt2": ([TINY_GPT2, "--seq", 6], f"eager,{CONVERTED}"),
    "bart": ([TINY_BART, *RAGGED], f"eager,{CONVERTED}"),
    "mnist": (["preset:mnist", "--batch", 2], f"eager,{CONVERTED}"),
    "gpt2 decoding": ([TINY_GPT2, *DECODING], f"{EAGER},generate,{CONVERTED}"),
    "llama": ([TINY_LLAMA, *RAGGED], f"eager,{CONVERTED}"),
    "llama decoding": ([TINY_LLAMA, *RAGGED, "--max-new-tokens", 4], f"{EAGER},generate,{CONVERTED}"),
    "bart decoding": ([TINY_BART, *RAGGED, "--max-new-tokens", 3], "eager,generate"),
    "bert backward": ([TINY_BERT, *RAGGED, "--backward"], "eager,torchscript,compile"),
    "gpt2 backward": ([TINY_GPT2, *RAGGED, "--backward"], "eager"),
    "mnist backward": (["preset:mnist", "--batch", 2, "--backward"], "eager,torchscript"),
}


@pytest.fixture(scope="module")
def python():
    return os.environ.get("FLOORLINE_TEST_OLDEST_PYTHON") or pytest.skip("needs the oldest pair: scripts/test --full")


@pytest.mark.parametrize("work", WORK)
def test_every_baseline_agrees_and_is_traced(floorline, python, tmp_path, work):
    arguments, modes = WORK[work]
    options = ["--python", python, *CPU, "--warmup", 0, "--runs", 2, "--rounds", 2, "--trace", tmp_path]
    [result] = floorline.document("compare", *arguments, "--against", modes, *options)["results"]
    assert {side["name"]: side["error"] for side in result["baselines"]} == dict.fromkeys(modes.split(","))
    assert (result["agrees"], result["why_no_ladder"]) == (True, None)
    assert result["ladder"]["layers"][1]["op_calls"] > 0
    for side in result["baselines"]:
        assert side["versions"]["torch"].startswith("2.4.") and not side["other_tokens"]
        [trace] = (tmp_path / side["name"]).iterdir()
        assert "ProfilerStep#4" in {event.get("name") for event in json.loads(trace.read_bytes())["traceEvents"]}


@pytest.mark.parametrize(
    ("model_type", "changes", "reason"),
    [
        ("mistral", {"rope_parameters": {"rope_theta": 100.0}}, None),
        ("mistral", {}, "Mistral with rotary scaling needs transformers 4.48"),
        ("qwen2", {"rope_parameters": {"rope_theta": 50.0}, "use_sliding_window": False, "layer_types": None}, None),
        ("qwen2", {"rope_parameters": None}, "Qwen's sliding window needs transformers 4.53"),
        ("qwen3", {}, "Qwen3 needs transformers 4.51"),
    ],
)
def test_a_decoder_is_the_same_model_or_is_refused(floorline, python, tmp_path, model_type, changes, reason):
    folder = copy_with_config(TINY_DECODERS[model_type], tmp_path, **changes)
    options = ["--max-new-tokens", 4, "--against", "eager,generate", "--ladder", "off", "--python", python, *CPU, *ONCE]
    [result] = floorline.document("compare", folder, *RAGGED, *options)["results"]
    found = [(side["agrees"], side["error"] and side["error"].split(":")[0]) for side in result["baselines"]]
    assert found == [(None, reason) if reason else (True, None)] * 2


def test_models_in_memory_and_captures(python):
    files = [ROOT / "tests/python" / name for name in ("test_live_models.py", "test_baselines_on_a_gpu.py")]
    command = [python, "-m", "pytest", "-p", "no:cacheprovider", *files]
    env = os.environ | {"FLOORLINE_TEST_STRICT": "1"}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
