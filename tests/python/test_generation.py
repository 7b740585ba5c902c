"""The commands on a tiny GPT-2, whose greedy tokens transformers gave."""

import json
import re

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import ONCE, TINY_BART, TINY_GPT2, copy_with_config

PROMPTS = ["--tensors", TINY_GPT2 / "prompts.safetensors"]
GREEDY = load_file(TINY_GPT2 / "greedy.safetensors")["new_tokens"]


def ids_of(program, *arguments, model=TINY_GPT2):
    return [answer["ids"] for answer in program.lines("run", model, *arguments)]


@pytest.mark.parametrize(
    "switches",
    [[], ["--kernels", "library"], ["--temperature", 0], ["--top-k", 1], ["--top-p", 0], ["--probe", "events"]],
    ids=str,
)
def test_each_way_to_be_greedy(either, switches):
    assert ids_of(either, *PROMPTS, "--max-new-tokens", 18, *ONCE, *switches) == GREEDY.tolist()


@pytest.mark.parametrize("model", [TINY_GPT2, TINY_BART], ids=["gpt2", "bart"])
def test_kernels_that_use_the_whole_gpu_can_be_named(emulated, model, tmp_path):
    model = copy_with_config(model, tmp_path, forced_eos_token_id=None)
    work = ["--tensors", model / "prompts.safetensors", "--max-new-tokens", 6]
    found = ids_of(emulated, *work, "--kernels", "cached_attention=flash_decoding:1,choose=split_row:1", model=model)
    assert found == load_file(model / "greedy.safetensors")["new_tokens"][:, :6].tolist()


def test_saved_sequences_are_padded_on_the_left(floorline, tmp_path):
    floorline.text("run", TINY_GPT2, *PROMPTS, "--max-new-tokens", 5, "--save", tmp_path / "out")
    prompts, end = load_file(PROMPTS[1]), json.loads((TINY_GPT2 / "config.json").read_text())["eos_token_id"]
    expected = np.hstack([np.where(prompts["attention_mask"], prompts["input_ids"], end), GREEDY[:, :5]])
    assert np.array_equal(load_file(tmp_path / "out")["sequences"], expected)


def test_a_text_ends_at_the_configs_end_token(floorline, tmp_path):
    end = int(GREEDY[0, 3])
    found = ids_of(
        floorline, *PROMPTS, "--max-new-tokens", 18, model=copy_with_config(TINY_GPT2, tmp_path, eos_token_id=end)
    )
    assert found == [row[: row.index(end) + 1] if end in row else row for row in GREEDY.tolist()]


def test_only_a_pass_that_a_text_needed_can_overflow(either, tmp_path):
    prompts = load_file(PROMPTS[1])
    prompt = prompts["input_ids"][0][prompts["attention_mask"][0] != 0]
    save_file({"input_ids": prompt[None]}, tmp_path / "prompt")
    expected = GREEDY[0, : GREEDY[0].tolist().index(GREEDY[0, 3]) + 1].tolist()
    model = copy_with_config(TINY_GPT2, tmp_path / "model", eos_token_id=expected[-1])
    weights = load_file(model / "model.safetensors")
    [positions] = [table for name, table in weights.items() if name.endswith("wpe.weight")]
    positions[len(prompt) + len(expected) - 1] = np.nan  # Where the end token would be read.
    save_file(weights, model / "model.safetensors")
    work = ["--tensors", tmp_path / "prompt", "--max-new-tokens", 9]
    assert ids_of(either, *work, model=model) == [expected]
    endless = copy_with_config(model, tmp_path / "endless", eos_token_id=261)
    assert "logits holds nan" in either.attempt("run", endless, *work).stderr


def test_a_seed_gives_the_same_texts_in_any_batches_and_on_either_device(floorline, emulated):
    texts = ["the cat", "a", "that cat sat", "the cat"]
    sampled = [*texts, "--temperature", 0.8, "--top-k", 60, "--top-p", 0.95, "--max-new-tokens", 9]
    expected = ids_of(floorline, *sampled, "--seed", 7)
    assert expected[0] != expected[3]
    assert ids_of(floorline, *sampled, "--seed", 7, "--batch", 3) == expected
    assert ids_of(emulated, *sampled, "--seed", 7) == expected
    assert ids_of(floorline, *sampled, "--seed", 8) != expected


def test_run_prints_the_prompt_then_its_continuation(floorline):
    [answer] = floorline.lines("run", TINY_GPT2, "the cat")
    assert len(answer["ids"]) == 20
    assert 0 < answer["time_to_first_token_us"] < answer["latency_us"]
    printed = floorline.text("run", TINY_GPT2, "the cat")
    assert re.fullmatch(
        r"the cat.+\nlatency  \S+ [µm]s to the first token, then \S+ tokens/s \(1 run\)\n", printed, re.S
    )
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f]", printed), "a model's bytes must not steer the terminal"


def test_truncating_leaves_room_for_the_new_tokens(floorline):
    cut = ids_of(floorline, "x" * 14 + "y" * 30, "--truncate", "--max-new-tokens", 10)
    assert cut == ids_of(floorline, "x" * 14, "--max-new-tokens", 10)


def test_a_profile_shows_prefill_and_decode_apart(floorline):
    work = ["profile", TINY_GPT2, "--batch", 2, "--seq", 5, "--max-new-tokens", 7, "--runs", 5]
    profile = floorline.document(*work)
    prefill, decode = profile["prefill"], profile["decode"]
    assert (prefill["passes"], decode["passes"], profile["new_tokens"]) == (1, 6, 7)
    assert profile["time_to_first_token_us"] == prefill["latency_us"]["median"]
    assert profile["tokens_per_second"] == pytest.approx(2e6 / decode["latency_us"]["median"])
    assert profile["total"]["time_us"] == pytest.approx(prefill["total"]["time_us"] + 6 * decode["total"]["time_us"])

    # Two layers of width 32 and inner width 40. A decoded token attends to 6 to 11 keys, and the head has 262 outputs.
    blocks, head = 2 * 2 * (4 * 32 * 32 + 2 * 32 * 40), 2 * 32 * 262
    assert prefill["flops"] == 2 * (5 * blocks + 2 * 4 * 32 * 5 * 5 + head)
    assert decode["flops"] == 2 * (blocks + 2 * 4 * 32 * 8.5 + head)
    assert profile["kv_cache_bytes"] >= 2 * 2 * 2 * 11 * 32 * 4
    assert "cached_attention" in {step["work"] for step in decode["steps"]} - {
        step["work"] for step in prefill["steps"]
    }

    text = floorline.text(*work)
    assert all(part in text for part in ("Prefill\n", "Decode, the mean of 6 steps\n", "tokens/s", "of the bandwidth"))


def test_one_new_token_needs_no_decoding(floorline):
    [result] = floorline.document("bench", TINY_GPT2, "--max-new-tokens", 1, *ONCE)["results"]
    assert (result["decode"], result["tokens_per_second"], result["prefill"]["passes"]) == (None, None, 1)
    assert "first token µs" in floorline.text("bench", TINY_GPT2, "--max-new-tokens", 1, *ONCE)


def with_generation_config(folder, **settings):
    (copy_with_config(TINY_GPT2, folder) / "generation_config.json").write_text(json.dumps(settings))
    return folder


def test_a_second_end_id_ends_a_text_in_either_file(floorline, tmp_path):
    ends = [261, int(GREEDY[0, 2])]
    expected = GREEDY[0, : GREEDY[0].tolist().index(ends[1]) + 1].tolist()
    for model in (
        with_generation_config(tmp_path / "own", eos_token_id=ends),
        copy_with_config(TINY_GPT2, tmp_path / "models", eos_token_id=ends),
    ):
        assert ids_of(floorline, *PROMPTS, "--max-new-tokens", 8, model=model)[0] == expected


def test_measurements_decode_plainly_whatever_the_config_says(floorline, tmp_path):
    model = with_generation_config(tmp_path, num_beams=3, eos_token_id=list(range(262)), stop_strings=["a"])
    work = [model, "--seq", 3, "--max-new-tokens", 5, *ONCE]
    decode = floorline.document("profile", *work)["decode"]
    assert decode["passes"] == 4
    assert [step["work"] for step in decode["steps"][-2:]] == ["linear", "choose"]
    for command in ("profile", "bench"):
        assert "plain decoding of a fixed length" in floorline.text(command, *work)
        assert "no option --beams" in floorline.error(command, *work, "--beams", 2, status=2)
    assert 'generation_config.json: "stop_strings"' in floorline.error("run", *work)


def test_a_broken_generation_config_stops_only_generation(floorline, tmp_path):
    (with_generation_config(tmp_path) / "generation_config.json").write_text("{")
    assert "generation_config.json" in floorline.error("run", tmp_path, "the cat")
    floorline.text("run", tmp_path, "--seq", 3, *ONCE)


def test_the_text_that_leaves_no_room_is_named(floorline, tmp_path):
    model = with_generation_config(tmp_path, max_length=6)
    assert "text 2: prompt length: expected less than 6 (max_length in" in floorline.error("run", model, "x", "x" * 6)


def test_the_latency_of_a_search_is_of_all_of_it(floorline):
    printed = floorline.text("run", TINY_GPT2, "the cat", "--beams", 3)
    assert re.fullmatch(r"the cat.+\nlatency  \S+ [µm]s for a search with 3 beams \(1 run\)\n", printed, re.S)
    repeated = floorline.text("run", TINY_GPT2, "the cat", "--beams", 3, "--runs", 2)
    assert repeated.splitlines()[-1].startswith("latency")


def test_repeated_runs_make_only_the_passes_that_the_text_needed(floorline, tmp_path):
    model = with_generation_config(tmp_path, eos_token_id=list(range(262)))
    printed = floorline.text("run", model, "the cat", "--runs", 3)
    assert "median of 3 runs" in printed
    assert "\ndecode " not in printed
    assert "\ndecode " in floorline.text("run", TINY_GPT2, "the cat", "--runs", 3)


def test_the_emulator_times_no_generation(emulated):
    for command in ("run", "profile", "bench"):
        assert not re.search(r"\d [µm]s|tokens/s", emulated.text(command, TINY_GPT2, "--max-new-tokens", 3))
