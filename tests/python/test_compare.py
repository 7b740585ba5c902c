"""`compare` with the real baselines. Delays are planted as jumps of the clock."""

import csv
import gzip
import json
import re
import textwrap

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import (
    CPU,
    ONCE,
    PLANTED,
    ROOT,
    TINY_BERT,
    TINY_DISTILBERT,
    TINY_GPT2,
    copy_with_config,
    dropped_rounds,
    passes_of,
    planted_model,
)

RAGGED = ["--tensors", TINY_BERT / "inputs.safetensors"]
NOT_FOR_A_CPU_PASS = {
    "generate": "it needs --max-new-tokens.",
    "cuda-graph": "it needs a GPU.",
    "onnxruntime-graph": "it needs a GPU.",
}


def at_start_up(folder, source):
    """Variables that make each baseline run this before anything else."""
    (folder / "sitecustomize.py").write_text(textwrap.dedent(source))
    return {"PYTHONPATH": str(folder)}


def hooking(folder, module, body):
    return at_start_up(
        folder,
        f"""
        import time, torch
        def hook(module, arguments, output):
            if {module}:
                {body}
        torch.nn.modules.module.register_module_forward_hook(hook)
        """,
    )


def parts_of(result):
    return {part["name"]: part["us"] for part in result["ladder"]["parts"]}


def floor_us(profile, ceilings):
    rate, bandwidth = ceilings["flops_per_second"], ceilings["bytes_per_second"]
    return sum(1e6 * n * max(one["flops"] / rate, one["floor_bytes"] / bandwidth) for one, n in passes_of(profile))


def assert_all_agree(result, bound=1e-4, refused=None, on_other_batches=()):
    assert {side["name"]: side["error"] for side in result["baselines"] if side["error"]} == (refused or {})
    for side in [result, *result["rungs"], *(side for side in result["baselines"] if not side["error"])]:
        if side.get("name") in on_other_batches:
            assert side["relative_error"] is None
        else:
            assert side["relative_error"] <= bound, side["name"]
        assert side["latency_us"]["median"] == pytest.approx(np.median(side["latency_us"]["samples"]))
        assert side["latency_us"]["count"] == 8 - dropped_rounds(result)


@pytest.fixture(scope="module")
def every_baseline(floorline, compare, tmp_path_factory):
    folder = tmp_path_factory.mktemp("every")
    options = ["--against", "all", "--output", "result.json", "--csv", "sides.csv", "--grid-csv"]
    text = floorline.text(*compare, TINY_BERT, *RAGGED, *options, cwd=folder)
    document = json.loads((folder / "result.json").read_text())
    return folder, text, document, document["results"][0]


def test_every_baseline_runs_a_masked_batch_or_says_why_not(every_baseline):
    _, text, document, result = every_baseline
    from baselines.modes import MODES

    assert [side["name"] for side in document["baselines"]] == list(MODES)
    assert_all_agree(
        result, refused=NOT_FOR_A_CPU_PASS, on_other_batches=["floorline, unpadded"]
    )  # Its mask has holes.
    assert re.search(r"^cuda-graph +not run: it needs a GPU\.$", text, re.M)
    assert (result["padding"], result["computed_tokens"]) == ("compute", 21)
    for side in result["baselines"]:
        if not side["error"]:
            ratio = side["ratio"]
            assert ratio["value"] == pytest.approx(side["latency_us"]["median"] / result["latency_us"]["median"])
            assert ratio["low"] < ratio["value"] < ratio["high"]
            assert side["max_abs_error"] <= 1e-4
    compiled = next(side for side in result["baselines"] if side["name"] == "compile")
    assert compiled["compile_us"] > 0


def test_the_ladder_adds_up_and_so_does_each_layers(every_baseline):
    _, text, _, result = every_baseline
    ladder, parts = result["ladder"], parts_of(result)
    assert list(parts) == [
        "framework",
        "kernel_difference",
        "missing_fusion",
        "kernel_choice",
        "padding",
        "distance_to_floor",
        "floor",
    ]
    assert sum(parts.values()) == pytest.approx(result["baselines"][0]["latency_us"]["median"])
    below = parts["padding"] + parts["distance_to_floor"] + parts["floor"]
    assert below == pytest.approx(result["latency_us"]["median"])
    assert re.search(r"framework overhead +[\d,.]+ +[\d.]+% .* estimate", text)

    layers = {layer["name"]: layer for layer in ladder["layers"]}
    assert layers[""]["pytorch_us"] == pytest.approx(ladder["eager_us"])
    for layer in layers.values():
        assert sum(filter(None, layer["parts_us"].values())) == pytest.approx(layer["pytorch_us"])
    query = layers["bert.encoder.layer.1.attention.self.query"]
    assert (query["op_calls"], query["floorline_us"], query["fused_into"]) == (
        1,
        0,
        "bert.encoder.layer.1.attention.self",
    )
    assert query["pytorch_us"] > 0
    assert re.search(r"^  encoder\.layer\.0-1 ", text, re.M)


def test_padding_is_a_part_and_the_floor_has_none(floorline, every_baseline):
    folder, text, _, result = every_baseline
    mask = -np.sort(-load_file(RAGGED[1])["attention_mask"])
    save_file({"input_ids": mask, "attention_mask": mask}, folder / "packed")
    unpadded = floorline.document("profile", TINY_BERT, "--tensors", folder / "packed", *CPU, *ONCE)
    ceilings, parts = result["environment"]["ceilings"], parts_of(result)
    assert unpadded["computed_tokens"] < result["computed_tokens"]
    assert parts["floor"] == pytest.approx(floor_us(unpadded, ceilings))
    rung = next(rung for rung in result["rungs"] if rung["name"] == "floorline, unpadded")
    assert parts["padding"] == pytest.approx(result["latency_us"]["median"] - rung["latency_us"]["median"])
    assert re.search(rf"^  padding .* {unpadded['real_tokens']} of 21 tokens are real", text, re.M)
    eager = next(row for row in csv.DictReader((folder / "sides.csv").open()) if row["side"] == "eager")
    assert (float(eager["padding_us"]), float(eager["floor_us"])) == (parts["padding"], parts["floor"])


@pytest.mark.parametrize("options", [[], ["--padding", "skip"], ["--max-new-tokens", 2]], ids=str)
def test_padding_on_the_left_is_a_part_however_floorline_treats_it(floorline, compare, tmp_path, options):
    mask = np.array([[0] * 18 + [1] * 2, [1] * 20])
    save_file({"input_ids": mask, "attention_mask": mask}, tmp_path / "left")
    save_file({"input_ids": mask[:, ::-1].copy(), "attention_mask": mask[:, ::-1].copy()}, tmp_path / "right")
    [result] = floorline.document(*compare, TINY_GPT2, "--tensors", tmp_path / "left", *options)["results"]
    unpadded = floorline.document("profile", TINY_GPT2, "--tensors", tmp_path / "right", *CPU, *ONCE, *options)
    parts = parts_of(result)
    assert (result["real_tokens"], result["padded_tokens"], unpadded["computed_tokens"]) == (22, 40, 22)
    assert parts["padding"] != 0
    assert parts["floor"] == pytest.approx(floor_us(unpadded, result["environment"]["ceilings"]))
    assert sum(parts.values()) == pytest.approx(result["ladder"]["eager_us"])
    assert result["ladder"]["floorline_us"] == result["latency_us"]["median"]


def test_op_calls_are_those_that_pytorchs_profiler_lists(every_baseline, transformers):
    import torch
    from safetensors.torch import load_file

    model = transformers.AutoModelForSequenceClassification.from_pretrained(TINY_BERT)
    inputs = load_file(RAGGED[1])
    with torch.inference_mode(), torch.profiler.profile() as profiler:
        model(**inputs)
    ops = [event for event in profiler.events() if event.name.startswith("aten::")]
    assert every_baseline[3]["ladder"]["op_calls"] == sum(event.cpu_parent is None for event in ops)


def test_the_grid_csv_has_the_usual_layout(every_baseline):
    folder, _, _, result = every_baseline
    medians = {side["name"]: side["latency_us"]["median"] for side in result["baselines"]}
    eager, compiled = medians["eager"] / 1e6, medians["compile"] / 1e6
    assert (folder / f"log_{str(TINY_BERT).replace('/', '-')}.csv").read_bytes().decode() == (
        "num_batches, batch_size, seq_len, is cuda, is half, HF time, dynamo time, Speedup\n"
        f"{8 - dropped_rounds(result)},3,7,False,False,{eager},{compiled},{eager / compiled}\n"
    )
    rows = {row["side"]: row for row in csv.DictReader((folder / "sides.csv").open())}
    assert float(rows["eager"]["framework_us"]) == parts_of(result)["framework"]
    assert (rows["cuda-graph"]["median_us"], rows["cuda-graph"]["error"]) == ("", "it needs a GPU.")


def test_decoding_from_prompts_of_several_lengths(floorline, compare):
    prompts = ["--tensors", TINY_GPT2 / "prompts.safetensors", "--max-new-tokens", 6]
    modes = "eager,generate,frozen,compile,onnxruntime,openvino"
    [result] = floorline.document(*compare, TINY_GPT2, *prompts, "--against", modes)["results"]
    assert_all_agree(result, on_other_batches=[rung["name"] for rung in result["rungs"]])
    assert [side["other_tokens"] for side in result["baselines"]] == [0] * 6
    attention = next(layer for layer in result["ladder"]["layers"] if layer["name"] == "transformer.h.0.attn.c_attn")
    assert attention["kernels"] == 6


def test_the_mnist_net_with_a_loss_and_traces(floorline, compare, tmp_path):
    options = ["--batch", 3, "--loss", "--against", "eager,frozen,onnxruntime,openvino", "--trace", tmp_path]
    assert_all_agree(floorline.document(*compare, "preset:mnist", *options)["results"][0])
    for side in ("floorline", "eager", "frozen"):
        [trace] = (tmp_path / side).glob("*.pt.trace.json*")
        events = json.loads(gzip.decompress(trace.read_bytes()) if trace.suffix == ".gz" else trace.read_bytes())
        assert {"ProfilerStep#2", "ProfilerStep#4"} <= {event["name"] for event in events["traceEvents"]}


def test_16_bits_on_each_side(floorline, compare):
    options = ["--dtype", "fp16,bf16", "--mask", "ragged", "--batch", 2, "--against", "torchscript"]
    half, brain = floorline.document(*compare, TINY_DISTILBERT, *options)["results"]
    assert_all_agree(half, 2e-2)
    assert_all_agree(brain, 8e-2)
    assert brain["relative_error"] > half["relative_error"] > 1e-5


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (TINY_BERT, ["--head", "masked-lm", "--random-weights", "--loss", "--mask", "ragged"]),
        (TINY_BERT, ["--head", "question-answering", "the cat sat", "--pair", "a dog ran"]),
        (ROOT / "tests/fixtures/tiny-roberta", ["--head", "none"]),
        (TINY_GPT2, ["--random-weights", "--mask", "ragged", "--batch", 2, "--loss"]),
    ],
)
def test_other_heads_and_seeded_weights(floorline, compare, model, options):
    assert_all_agree(floorline.document(*compare, model, *options, "--against", "no-grad,openvino")["results"][0])


def test_a_slow_kernel_of_ours_is_a_negative_part_and_not_the_frameworks(floorline, compare, tmp_path):
    options = [*planted_model(tmp_path)[:2], "--threads", 1, "--batch", 16, "--output", tmp_path / "result.json"]
    text = floorline.text(*compare, *options, env=PLANTED)
    [result] = json.loads((tmp_path / "result.json").read_text())["results"]
    parts, eager_us = parts_of(result), result["ladder"]["eager_us"]
    assert result["latency_us"]["median"] >= 16e6
    assert 0 < parts["framework"] < eager_us
    assert parts["kernel_difference"] <= eager_us - 16e6 < 0
    assert re.search(r"kernel difference +-[\d,]+\.\d +-[\d.]+% .*░", text)


@pytest.mark.parametrize("fault", ["0.5", "float('nan')"])
def test_the_first_layer_that_disagrees_is_named(floorline, compare, tmp_path, fault):
    config = json.loads((TINY_BERT / "config.json").read_text())
    is_expanding = f"isinstance(module, torch.nn.Linear) and module.out_features == {config['intermediate_size']}"
    env = hooking(tmp_path, is_expanding, f"return output + {fault}")
    done = floorline.attempt(*compare, TINY_BERT, *RAGGED, "--against", "no-grad", env=env)
    assert done.returncode == 1
    assert "OUTPUTS DISAGREE" in done.stdout
    assert "the first layer to disagree is bert.encoder.layer.0.intermediate.dense," in done.stdout
    assert "first in bert.encoder.layer.0.intermediate.dense" in done.stderr


def test_other_threads_or_a_recompile_void_a_row(floorline, compare, tmp_path):
    env = at_start_up(
        tmp_path,
        """
        import pathlib, torch
        def set_one_more_in_eager(count, real=torch.set_num_threads):
            real(count + (pathlib.Path("/proc/self/comm").read_text().strip() == "eager"))
        def compile_for_one_mode(module, real=torch.compile, **options):
            compiled, calls = real(module, backend="eager"), iter(range(99))
            return lambda *arguments: torch.set_grad_enabled(next(calls) > 7)(compiled)(*arguments)
        torch.set_num_threads, torch.compile = set_one_more_in_eager, compile_for_one_mode
        """,
    )
    options = ["--threads", 1, "--batch", 1, "--against", "eager,compile,floorline"]
    [result] = floorline.document(*compare, "preset:mnist", *options, env=env)["results"]
    reasons = {
        "eager": "not comparable: the number of threads should be 1, and is 2.",
        "compile": "torch.compile compiled again while it was being timed, so the times are void.",
    }
    assert_all_agree(result, refused=reasons)
    assert (result["ladder"], result["why_no_ladder"]) == (None, "it needs a time for eager.")


def test_importing_neither_starts_cuda_nor_leaves_work_for_each_side(floorline, compare, tmp_path):
    """CUDA does not survive a fork, and PyTorch starts it to count the GPUs."""
    env = at_start_up(
        tmp_path,
        f"""
        import os, sys, torch
        calls = []
        torch._C._cuda_getDeviceCount = lambda: calls.append(1) or 0
        def report():
            with open({str(tmp_path / "at-fork")!r}, "w") as file:
                print(len(calls), "transformers.models.bert.modeling_bert" in sys.modules, file=file)
        os.register_at_fork(before=report)
        """,
    )
    floorline.text(*compare, TINY_BERT, "--against", "no-grad", env=env)
    assert (tmp_path / "at-fork").read_text() == "0 True\n"


def test_the_emulator_compares_outputs_and_gives_no_times(emulated, compare, tmp_path):
    model = copy_with_config(TINY_GPT2, tmp_path / "model", eos_token_id=None)
    options = [*compare[:3], model, "--seq", 5, "--max-new-tokens", 3, "--output", tmp_path / "result.json"]
    assert not re.search(r"\d [µm]s", emulated.text(*options))
    [result] = json.loads((tmp_path / "result.json").read_text())["results"]
    eager, graph = result["baselines"]
    assert (eager["latency_us"]["median"], eager["ratio"], result["ladder"]) == (None, None, None)
    assert (graph["name"], graph["error"]) == ("cuda-graph", "it needs a GPU.")
    assert "floorline, unfused, stream" in [rung["name"] for rung in result["rungs"]]
    assert all(side["relative_error"] <= 1e-4 for side in [eager, *result["rungs"]])
