import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import CPU, ONCE, TINY_BART, copy_with_config, needs_checkpoints, relative_error

PROMPTS = ["--tensors", TINY_BART / "prompts.safetensors"]
ARTICLES = [
    "The island ferry will stop running for six weeks this spring.",
    "The town library reopened on Monday after two years of repairs to its roof and reading rooms. More than four "
    "hundred people queued before the doors opened, and the mayor said that opening hours would be longer from May. "
    "The work cost twice what was planned, because builders found rot in the beams above the children's section. A "
    "local bakery paid for new shelves, and pupils from three schools painted the entrance hall.",
    "Apple growers in the northern valley expect their smallest harvest in twenty years, after a late frost killed "
    "most of the blossom in April. The growers' association said on Thursday that about seventy farms had lost more "
    "than half of their crop, and that twelve had lost all of it. Prices at the weekly market have already risen by a "
    "third. The regional council has promised interest-free loans, but many farmers say that they need wind machines "
    "and sprinklers, which protect the trees on cold nights, rather than more debt. Researchers at the agricultural "
    "college note that trees now flower nine days earlier than they did in the 1980s, which leaves them exposed for "
    "longer. They are testing four varieties that flower late, and hope to offer the first saplings to farms within "
    "five years. A juice factory that employs ninety people said it would import fruit to keep its presses running "
    "through the winter.",
]


def test_saved_sequences_begin_with_the_start_token_and_are_padded_after_the_end(floorline, tmp_path):
    expected = load_file(TINY_BART / "greedy.safetensors")["new_tokens"][:, :6]
    model = copy_with_config(TINY_BART, tmp_path / "model", eos_token_id=int(expected[2, 1]), forced_eos_token_id=None)
    floorline.text("run", model, *PROMPTS, "--max-new-tokens", 6, "--save", tmp_path / "out")
    expected[2, 2:] = 1
    assert load_file(tmp_path / "out")["sequences"].tolist() == [[2, *row] for row in expected.tolist()]


@pytest.mark.parametrize(
    "name", ["model.decoder.embed_tokens.weight", "model.encoder.embed_tokens.weight", "lm_head.weight"]
)
def test_the_tied_table_may_have_any_of_its_names(floorline, tmp_path, name):
    weights = load_file(copy_with_config(TINY_BART, tmp_path, forced_eos_token_id=None) / "model.safetensors")
    weights[name] = weights.pop("model.shared.weight")
    save_file(weights, tmp_path / "model.safetensors")
    answers = floorline.lines("run", tmp_path, *PROMPTS, "--max-new-tokens", 20)
    assert [answer["ids"] for answer in answers] == load_file(TINY_BART / "greedy.safetensors")["new_tokens"].tolist()


def test_a_profile_of_generation_runs_the_encoder_once(floorline):
    profile = floorline.document("profile", TINY_BART, "--seq", 20, "--max-new-tokens", 20, *CPU, *ONCE)
    width, layers = 16, 2
    assert profile["kv_cache_bytes"] >= layers * 2 * (20 + 20) * width * 4
    assert profile["total"]["params"] == profile["params"] == floorline.document("info", TINY_BART)["model"]["params"]
    assert not any(step["name"].startswith("model.encoder") for step in profile["decode"]["steps"])
    cross = next(step for step in profile["decode"]["steps"] if step["id"].endswith("encoder_attn:cached_attention"))
    assert cross["flops"] == 4 * 20 * width


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ({"input_ids": [[0, 5]]}, ["--head", "sequence-classification"], "row 0 lacks the end token 2"),
        ({"input_ids": [[0, 2]], "decoder_input_ids": [[2], [2]]}, [], "decoder_input_ids: expected 1 sequences"),
        ({"input_ids": [[0, 2]], "decoder_input_ids": [[53]]}, [], "decoder_input_ids[0, 0]: expected 0 to 52"),
        ({"input_ids": [[0, 2]], "decoder_input_ids": [[2]], "labels": [[3, 4]]}, [], "as decoder_input_ids has"),
        ({"input_ids": [[0, 2]], "labels": [[3] * 21]}, [], "at most 20 tokens"),
        ({"input_ids": [[0, 2]], "labels": [3]}, [], "labels: expected shape [sequences, length]"),
        ({"input_ids": [[0, 2]], "decoder_attention_mask": [[0, 0]]}, [], "decoder_attention_mask: row 0 is all zeros"),
        ({"input_ids": [[0, 2]], "decoder_input_ids": [[2]]}, ["--max-new-tokens", 2], "from its start token"),
        ({"input_ids": [[0, 2]]}, ["--max-new-tokens", 21], "new tokens: expected at most 20"),
        ({"input_ids": [[0, 2]]}, ["--head", "masked-lm"], "not supported for bart"),
    ],
)
def test_refusals(floorline, tmp_path, inputs, options, message):
    save_file({name: np.array(value) for name, value in inputs.items()}, tmp_path / "in")
    assert message in floorline.error("run", TINY_BART, "--tensors", tmp_path / "in", *options)


def test_compare_decodes_plainly_beside_transformers_whatever_the_config_says(floorline, compare, tmp_path):
    model = copy_with_config(TINY_BART, tmp_path / "model")
    settings = {"num_beams": 3, "eos_token_id": list(range(53)), "repetition_penalty": 9.0, "decoder_start_token_id": 7}
    (model / "generation_config.json").write_text(json.dumps(settings))
    work = [model, "--batch", 2, "--mask", "ragged", "--max-new-tokens", 4, "--against", "eager,generate"]
    printed = floorline.attempt(*compare, *work, "--output", tmp_path / "result.json").stdout
    assert "On every side this is plain decoding" in printed
    [result] = json.loads((tmp_path / "result.json").read_text())["results"]
    assert [(side["agrees"], side["other_tokens"]) for side in result["baselines"]] == [(True, 0)] * 2


@pytest.mark.parametrize("mask", [[0, 0, 0, 0, 1, 1, 1, 1], [1, 0, 1, 0, 1, 0, 1, 0]])
def test_a_prompts_tokens_keep_their_positions_past_masked_ones(floorline, transformers, tmp_path, mask):
    from safetensors.torch import load_file as load_tensors

    ids = np.random.default_rng(0).integers(3, 53, (12, 8))
    save_file({"input_ids": ids, "attention_mask": np.tile(mask, (12, 1))}, tmp_path / "in")
    floorline.text("run", TINY_BART, "--tensors", tmp_path / "in", "--max-new-tokens", 8, "--save", tmp_path / "out")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(TINY_BART)
    expected = model.generate(**load_tensors(tmp_path / "in"), max_new_tokens=8)
    assert load_file(tmp_path / "out")["sequences"].tolist() == expected.tolist()


@pytest.mark.full
@needs_checkpoints
def test_mnli_gives_transformers_logits(floorline, transformers):
    name, premise = "facebook/bart-large-mnli", "A dog is running through the park."
    hypotheses = ["An animal is outside.", "The cat sleeps on the sofa all through the long afternoon."]
    encoded = transformers.AutoTokenizer.from_pretrained(name)(
        [premise] * 2, hypotheses, padding=True, return_tensors="pt"
    )
    expected = transformers.AutoModelForSequenceClassification.from_pretrained(name)(**encoded).logits.detach()
    answers = floorline.lines("run", name, premise, premise, "--pair", hypotheses[0], "--pair", hypotheses[1], *ONCE)
    assert relative_error([answer["logits"] for answer in answers], expected) <= 1e-4
    assert [answer["label"] for answer in answers] == ["entailment", "contradiction"]


@pytest.mark.full
@needs_checkpoints
def test_cnn_gives_the_summaries_of_its_generation_config(floorline, transformers):
    name = "facebook/bart-large-cnn"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    expected = model.generate(**tokenizer(ARTICLES, padding=True, return_tensors="pt"))
    answers = floorline.lines("run", name, *ARTICLES)
    assert [answer["ids"] for answer in answers] == [
        [token for token in row[1:] if token != tokenizer.pad_token_id] for row in expected.tolist()
    ]
    assert [answer["text"] for answer in answers] == tokenizer.batch_decode(expected, skip_special_tokens=True)
    assert answers[0]["text"].startswith("The island ferry will stop running")
