"""Real checkpoints, against published outputs and against transformers' pipelines."""

import os
import re

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import ONCE, SENTENCE, SST2, needs_checkpoints, public_data, published, relative_error

pytestmark = needs_checkpoints

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_example(either):
    [answer] = either.lines("run", SST2, SENTENCE, *ONCE)
    assert (answer["label"], round(answer["score"], 4)) == ("POSITIVE", 0.9598)
    assert answer["logits"] == pytest.approx([-1.5607, 1.6123], abs=1e-4)


def test_the_example_on_emulated_tensor_cores(emulated):
    [answer] = emulated.lines("run", SST2, SENTENCE, "--dtype", "fp16", "--launch", "stream")
    assert answer["logits"] == pytest.approx([-1.5607, 1.6123], rel=2e-2)


@pytest.mark.parametrize(
    "case_id",
    [
        "sst2-two-sentences",
        "sst2-no-special-tokens",
        "sst2-padding-masked",
        "sst2-padding-attended",
        "distilbert-hidden",
        "bert-hidden",
        "bert-masked-lm",
        "gpt2-logits",
        "roberta-hidden",
        pytest.param("bart-base-hidden", marks=pytest.mark.full),
    ],
)
def test_published_outputs(floorline, tmp_path, case_id):
    case = published(case_id)
    save_file({name: np.array(value) for name, value in case["inputs"].items() if name != "texts"}, tmp_path / "in")
    floorline.text(
        "run",
        case["checkpoint"],
        "--head",
        case["head"],
        "--tensors",
        tmp_path / "in",
        "--save",
        tmp_path / "out",
        *ONCE,
    )
    found = load_file(tmp_path / "out")[case["output"].removeprefix("decoder ")]
    assert list(found.shape) == case["shape"]
    if "slice" in case:
        row, *ranges = case["slice"].strip("[]").split(",")
        found = found[(int(row), *(slice(*map(int, bounds.split(":"))) for bounds in ranges))]
    # The sources' own tolerance, and the rounding of their four decimals.
    # GPT-2's case asks for a relative one too, as its logits are near 100.
    relative = 1e-5 if case_id == "gpt2-logits" else 0
    assert found == pytest.approx(np.array(case["expected"]), abs=1e-4 + 5e-5, rel=relative)


@pytest.mark.parametrize("case_id", ["gpt2-greedy", "gpt2-greedy-left-padded"])
def test_published_continuations(floorline, tmp_path, case_id):
    case = published(case_id)
    inputs = case["inputs"]
    save_file({name: np.array(inputs[name]) for name in {"input_ids", "attention_mask"} & set(inputs)}, tmp_path / "in")
    options = ["--tensors", tmp_path / "in", "--max-new-tokens", inputs["max_new_tokens"], "--save", tmp_path / "out"]
    answers = floorline.lines("run", case["checkpoint"], *options)
    found = {"new_tokens": [answer["ids"] for answer in answers]} | load_file(tmp_path / "out")
    assert np.array_equal(found[case["output"]], case["expected"])


@pytest.mark.parametrize("name", [GPT2, SMOLLM2])
def test_200_greedy_tokens_are_those_of_transformers(floorline, transformers, name):
    prompt = "In 1843, Zoë wrote to the Royal Society:"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoded = tokenizer(prompt, return_tensors="pt")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    [expected] = model.generate(**encoded, max_new_tokens=200, do_sample=False)
    [answer] = floorline.lines("run", name, prompt, "--max-new-tokens", 200)
    assert len(answer["ids"]) == 200
    assert answer["ids"] == expected[-200:].tolist()
    assert prompt + answer["text"] == tokenizer.decode(expected)


@pytest.mark.full
def test_decoding_across_an_emulated_h100_gives_the_tokens_of_transformers(emulated, transformers):
    encoded = transformers.AutoTokenizer.from_pretrained(GPT2)("The meaning of", return_tensors="pt")
    model = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
    [expected] = model.generate(**encoded, max_new_tokens=3, do_sample=False)
    options = ["--max-new-tokens", 3, "--kernels", "cached_attention=flash_decoding:1,choose=split_row"]
    [answer] = emulated.lines("run", GPT2, "The meaning of", *options, env={"FLOORLINE_EMULATOR_GPU": "h100"})
    assert answer["ids"] == expected[-3:].tolist()


@pytest.mark.full
def test_xlm_roberta_matches_transformers(floorline, transformers, tmp_path):
    model, texts = (
        "FacebookAI/xlm-roberta-base",
        ["Bonjour, je suis un modèle <mask>.", "東京は日本の<mask>です。", "Hi"],
    )
    encoded = transformers.AutoTokenizer.from_pretrained(model)(texts, padding=True, return_tensors="pt")
    expected = transformers.AutoModelForMaskedLM.from_pretrained(model)(**encoded).logits.detach()
    floorline.text("run", model, *texts, "--save", tmp_path / "out", *ONCE)
    assert relative_error(load_file(tmp_path / "out")["logits"], expected, encoded["attention_mask"]) <= 1e-4


def test_sst2_accuracy(floorline):
    assert "accuracy 794 of 872" in floorline.text("run", SST2, "--input", public_data("sst2/dev.tsv"))


def test_sst2_accuracy_in_bf16(floorline):
    text = floorline.text("run", SST2, "--input", public_data("sst2/dev.tsv"), "--dtype", "bf16", "--device", "cpu")
    assert abs(int(re.search(r"accuracy (\d+) of 872", text)[1]) - 794) <= 2


@pytest.mark.parametrize("model", [SST2, "distilbert/distilbert-base-uncased", GPT2])
def test_peak_memory_is_near_the_weights(floorline, model):
    document = floorline.document("bench", model, "--device", "cpu", "--batch", 4, "--seq", 64, *ONCE)
    [result] = document["results"]
    assert document["environment"]["process_peak_bytes"] <= 1.25 * 4 * result["params"] + result["arena_bytes"]


def test_a_decoder_needs_little_more_than_its_weights_and_the_requests_cache(floorline):
    work = ["--device", "cpu", "--dtype", "bf16", "--seq", 64, "--max-new-tokens", 9]
    document = floorline.document("profile", SMOLLM2, *work, *ONCE)
    cache = 30 * 2 * 3 * 64 * 4 * (64 + 8)  # Layers, K and V, heads, their size, fp32, tokens.
    assert document["kv_cache_bytes"] == pytest.approx(cache, rel=1e-3)
    allowed = 1.15 * 2 * document["total"]["params"] + cache + document["arena_bytes"]
    assert document["environment"]["process_peak_bytes"] <= allowed


def test_entities_are_the_pipelines(floorline, transformers):
    model, text = "dslim/bert-base-NER", "Zoë Wolfgangsson flew from São Paulo to New York City for the United Nations."
    expected = transformers.pipeline("token-classification", model, aggregation_strategy="first")(text)
    [answer] = floorline.lines("run", model, text, *ONCE)
    found = [(entity["label"], entity["start"], entity["end"]) for entity in answer["entities"]]
    assert found == [(entity["entity_group"], entity["start"], entity["end"]) for entity in expected]
    assert [entity["score"] for entity in answer["entities"]] == pytest.approx(
        [entity["score"] for entity in expected], abs=1e-4
    )
    assert answer["entities"][0]["text"] == "Zoë Wolfgangsson"


@pytest.mark.parametrize(
    ("model", "mask"), [("google-bert/bert-base-uncased", "[MASK]"), ("FacebookAI/roberta-base", "<mask>")]
)
def test_filled_masks_are_the_pipelines(floorline, transformers, model, mask):
    text = f"The capital of France is {mask}."
    expected = transformers.pipeline("fill-mask", model)(text)
    [[blank]] = [answer["masks"] for answer in floorline.lines("run", model, text, *ONCE)]
    assert [guess["token"] for guess in blank["candidates"]] == [guess["token_str"] for guess in expected]
    assert [guess["score"] for guess in blank["candidates"]] == pytest.approx(
        [guess["score"] for guess in expected], abs=1e-4
    )


def test_an_answer_is_the_span_that_pytorchs_logits_pick(floorline, transformers):
    model = "distilbert/distilbert-base-cased-distilled-squad"
    question, context = "Where does Zoë live?", "My name is Zoë and I live in Ouagadougou, near the river."
    encoded = transformers.AutoTokenizer.from_pretrained(model)(question, context, return_tensors="pt")
    logits = transformers.AutoModelForQuestionAnswering.from_pretrained(model)(**encoded)
    [answer] = floorline.lines("run", model, question, "--pair", context, *ONCE)
    assert answer["start"] == encoded.token_to_chars(int(logits.start_logits.argmax())).start
    assert answer["end"] == encoded.token_to_chars(int(logits.end_logits.argmax())).end
    assert answer["answer"] == context[answer["start"] : answer["end"]] == "Ouagadougou"


def test_transformers_reads_what_floorline_fetched(floorline, transformers, tmp_path):
    model, text = "sentence-transformers/all-MiniLM-L6-v2", "A sentence to embed."
    [answer] = floorline.lines("run", model, text, "--head", "none", *ONCE, env={"HF_HUB_CACHE": os.fspath(tmp_path)})
    offline = {"cache_dir": tmp_path, "local_files_only": True}
    encoded = transformers.AutoTokenizer.from_pretrained(model, **offline)(text, return_tensors="pt")
    hidden = transformers.AutoModel.from_pretrained(model, **offline)(**encoded).last_hidden_state
    assert answer["embedding"] == pytest.approx(hidden[0].mean(0).tolist(), abs=1e-4)
