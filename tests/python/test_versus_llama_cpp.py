"""The logic of bench/python/versus_llama_cpp.py, with planted times and a stand-in for llama-bench."""

import argparse
import json
import sys

import numpy as np
import pytest
from intervals import confidence_of, ratio_of, rounds_to_trim
from llama_cpp_peer import Setup, fastest, handicap, unused_instructions
from safetensors.numpy import load_file
from support import TINY_LLAMA, copy_with_config
from versus_llama_cpp import RUNS, bandwidth_row, floorline_phase, speed_rows, take_rounds

LLAMA_BENCH = """import json, sys
option = dict(zip(sys.argv[1::2], sys.argv[2::2]))
token_ns = 3000 if (option["-m"], option["-fa"]) == ("f16", "1") else 5000
print(json.dumps([{"samples_ns": [token_ns * (int(option["-p"]) + int(option["-n"]))] * int(option["-r"])}]))
"""


def test_the_interval_is_the_sign_tests_and_cancels_drift():
    assert [rounds_to_trim(rounds) for rounds in (1, 8, 11, 12, 15, 20)] == [0, 0, 0, 1, 2, 3]
    assert [confidence_of(rounds) for rounds in (2, 8)] == [0.5, 0.99]
    ours = [[1.0 + drift] for drift in range(12)]
    theirs = [[2 * us] for [us] in ours[:-1]] + [[1000]]
    assert ratio_of(theirs, ours) == pytest.approx({"value": 2, "low": 1.96, "high": 2.04})


def test_the_sides_of_one_work_are_neighbours_and_the_order_reverses():
    names, order = [("prefill", "a"), ("decoding", "b"), ("prefill", "b"), ("decoding", "a")], []
    rounds = take_rounds({name: lambda name=name: order.append(name) or [len(order)] for name in names}, 2)
    assert order == sorted(names) + sorted(names, reverse=True)
    assert rounds["decoding", "a"] == [[1], [8]]


@pytest.mark.parametrize(("is_fair", "verdict"), [(True, "met"), (False, "open")])
def test_a_target_is_not_met_against_a_handicapped_build(is_fair, verdict):
    times = {("decoding", "floorline"): 100, ("decoding", "llama.cpp"): 115, ("decoding", "generate"): 300}
    times |= {("prefill", "floorline"): 100, ("prefill", "llama.cpp"): 115}
    rows = speed_rows({name: [[us]] for name, us in times.items()}, {"decoding": "", "prefill": ""}, is_fair)
    assert [row[-1] for row in rows] == [f"1.1x, {verdict}", "2x, met", "1.2x, **missed**"]


def test_a_build_must_use_the_instructions_that_the_processor_has(tmp_path):
    system_info = "CPU : SSE3 = 1 | AVX2 = 1 | AVX512 = 0 | OPENMP = 1 |"
    assert unused_instructions(system_info, "flags : avx2 avx512f avx512_bf16") == ["AVX512", "AVX512_BF16"]
    assert unused_instructions(system_info, "flags : avx2") == []
    assert "unknown" in handicap(tmp_path / "bin/llama-bench")


def test_each_round_is_set_against_its_own_bandwidth():
    times_us = [[1000], [2000], [4000]]
    assert bandwidth_row(times_us, [[900], [1800], [3600]])[-2:] == ["90% (88% to 92%)", "85%, met"]
    assert bandwidth_row(times_us, [[800], [1600], [3200]])[-1] == "85%, **missed**"


def test_llama_cpp_gets_its_fastest_options_and_is_timed_by_the_token(tmp_path):
    (program := tmp_path / "llama-bench").write_text(f"#!{sys.executable} -IS\n{LLAMA_BENCH}")
    program.chmod(0o755)
    best = fastest([Setup(program, model, 2, flash) for model in ("f16", "bf16") for flash in (False, True)], tokens=4)
    assert best == Setup(program, "f16", 2, True)
    assert (best.time_us(2, context=9, tokens=7), best.time_us(1, prompt=10)) == ([3, 3], [30])


def test_floorline_decodes_as_many_tokens_as_llama_cpp(floorline, tmp_path):
    args = argparse.Namespace(
        floorline=str(floorline.path), folder=TINY_LLAMA, scratch=tmp_path, dtype="bf16", threads=1
    )
    with floorline_phase(args, "decode", length=5, new_tokens=4) as take_turn:
        figures = take_turn()
    assert (figures["passes"], len(figures["latency_us"]["samples"])) == (3, RUNS)


def test_the_gguf_has_the_same_weights_with_rotary_pairs_adjacent(tmp_path):
    gguf = pytest.importorskip("gguf", reason="needs gguf: scripts/test --references")
    from gguf_conversion import write_gguf

    with pytest.raises(SystemExit, match="found llama with llama3"):
        write_gguf(TINY_LLAMA, "f16", tmp_path / "refused.gguf")
    folder = copy_with_config(TINY_LLAMA, tmp_path / "model", rope_parameters={"rope_theta": 30.0})
    tokenizer = {"decoder": {"type": "ByteLevel"}, "model": {"vocab": {"a": 0, "aa": 1}, "merges": [["a", "a"]]}}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    write_gguf(folder, "f16", file := tmp_path / "model.gguf")

    reader, weights = gguf.GGUFReader(file), load_file(folder / "model.safetensors")
    found = {tensor.name: tensor.data for tensor in reader.tensors}
    assert reader.fields["llama.rope.freq_base"].contents() == 30
    for name, rows in (("k", [0, 3, 1, 4, 2, 5]), ("v", range(6))):
        expected = weights[f"model.layers.1.self_attn.{name}_proj.weight"][rows].astype(np.float16)
        np.testing.assert_array_equal(found[f"blk.1.attn_{name}.weight"], expected)
