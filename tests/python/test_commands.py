import json
import re

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import ONCE, TINY_BERT, TINY_DISTILBERT, relative_error

INPUTS = ["--tensors", TINY_BERT / "inputs.safetensors"]
EXPECTED = load_file(TINY_BERT / "sequence-classification.safetensors")
MASK = load_file(TINY_BERT / "inputs.safetensors")["attention_mask"]


def test_run_gives_the_label_and_its_probability(either):
    answers = either.lines("run", TINY_BERT, *INPUTS, *ONCE)
    probabilities = np.exp(EXPECTED["logits"]) / np.exp(EXPECTED["logits"]).sum(1, keepdims=True)
    assert [answer["label"] for answer in answers] == [["O", "B-PET", "I-PET"][i] for i in probabilities.argmax(1)]
    assert [answer["score"] for answer in answers] == pytest.approx(probabilities.max(1), abs=1e-5)


@pytest.mark.parametrize("text", ["[MASK]", "[a, cat]", "[CLS] the cat [SEP]", "[]"])
def test_a_text_in_brackets_is_that_text(floorline, text):
    from_a_file = floorline.lines("tokenize", TINY_BERT, "--input", "-", stdin=text)
    assert floorline.lines("tokenize", TINY_BERT, text) == from_a_file


def test_run_prints_an_answer_for_each_text_and_the_latency(floorline):
    lines = floorline.text("run", TINY_BERT, "the cat sat", "a dog ran").splitlines()
    assert [bool(re.fullmatch(r"\S+ 0\.\d{4}", line)) for line in lines] == [True, True, False]
    assert re.match(r"latency +[\d.]+ [µm]s", lines[2])


@pytest.mark.parametrize(
    "switches",
    [
        [],
        ["--fuse", "off"],
        ["--launch", "stream"],
        ["--kernels", "library"],
        ["--padding", "compute"],
        ["--probe", "events"],
        ["--probe", "nvtx"],
    ],
    ids=" ".join,
)
def test_each_switch_works_alone(either, switches, tmp_path):
    either.text("run", TINY_BERT, *INPUTS, *ONCE, *switches, "--save", tmp_path / "out.safetensors")
    saved = load_file(tmp_path / "out.safetensors")
    assert list(saved) == ["logits"]
    assert relative_error(saved["logits"], EXPECTED["logits"]) <= 1e-4


def test_saved_layers_and_loss_are_pytorchs(either, tmp_path):
    save_file(load_file(INPUTS[1]) | {"labels": EXPECTED["labels"]}, tmp_path / "in.safetensors")
    out = tmp_path / "out.safetensors"
    answers = either.lines(
        "run",
        TINY_BERT,
        "--tensors",
        tmp_path / "in.safetensors",
        *ONCE,
        "--fuse",
        "off",
        "--save",
        out,
        "--save-layers",
    )
    saved = load_file(out)
    assert answers[0]["loss"] == pytest.approx(float(EXPECTED["loss"]), rel=1e-5)
    for name in set(EXPECTED) - {"labels"}:
        assert relative_error(saved[name], EXPECTED[name], MASK) <= 1e-4, name


def test_a_file_in_many_batches_equals_its_texts_alone(floorline, tmp_path):
    texts = ["the cat " * (i % 7) + "dog" for i in range(11)]
    alone = [floorline.lines("run", TINY_BERT, text, *ONCE)[0] for text in texts]
    labels = [answer["label"] if i < 8 else "O" if answer["label"] != "O" else "1" for i, answer in enumerate(alone)]
    file = tmp_path / "texts.csv"
    file.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in zip(texts, labels, strict=True)))

    batched = floorline.lines("run", TINY_BERT, "--input", file, "--batch", 4)
    assert relative_error([answer["logits"] for answer in batched], [answer["logits"] for answer in alone]) <= 1e-5
    summary = floorline.text("run", TINY_BERT, "--input", file, "--batch", 4)
    assert "accuracy 8 of 11" in summary
    assert "11 inputs in 3 batches" in summary


def test_truncating_keeps_the_start(floorline):
    cut = floorline.lines("run", TINY_BERT, "cat " * 38 + "dog " * 9, "--truncate", *ONCE)
    assert cut[0]["logits"] == floorline.lines("run", TINY_BERT, "cat " * 38, *ONCE)[0]["logits"]


def test_tokenize_gives_pairs_their_types(floorline):
    [encoded] = floorline.lines("tokenize", TINY_BERT, "Cats?", "--pair", "Café")
    assert encoded["tokens"] == ["[CLS]", "cat", "##s", "?", "[SEP]", "cafe", "[SEP]"]
    assert encoded["token_type_ids"] == [0, 0, 0, 0, 0, 1, 1]
    vocabulary = (TINY_BERT / "vocab.txt").read_text().split()
    assert encoded["ids"] == [vocabulary.index(token) for token in encoded["tokens"]]
    assert (
        floorline.text("tokenize", TINY_BERT, "--input", "-", stdin="cats\n")
        == "[CLS] cat ##s [SEP]\n2     7   31  3\n"
    )


def test_bench_covers_the_grid(floorline):
    document = floorline.document("bench", TINY_BERT, TINY_DISTILBERT, "--batch", "1,3", "--seq", "4,9", "--runs", 5)
    assert document["schema"] == 1
    assert document["environment"]["ceilings"]["flops_per_second"] > 0
    grid = [(str(model), batch, seq) for model in (TINY_BERT, TINY_DISTILBERT) for batch in (1, 3) for seq in (4, 9)]
    assert [(result["model"], result["batch"], result["seq"]) for result in document["results"]] == grid
    for result in document["results"]:
        assert result["latency_us"]["median"] == pytest.approx(np.median(result["latency_us"]["samples"]))
        assert result["peak_bytes"] > result["weight_bytes"] > 0


def test_a_config_alone_runs_with_random_weights(floorline, tmp_path):
    (tmp_path / "small.json").write_text('{"model_type": "bert", "hidden_size": 6, "num_attention_heads": 2}')
    [answer] = floorline.lines("run", tmp_path / "small.json", "--random-weights", *ONCE)
    assert (len(answer["embedding"]), len(answer["pooler_output"])) == (6, 6)


def test_info_describes_a_model(floorline):
    expected = json.loads((TINY_BERT / "params.json").read_text())["sequence-classification"]
    assert floorline.document("info", TINY_BERT)["model"]["params"] == expected


def test_the_emulator_says_so_and_gives_no_times(emulated):
    assert "emulated" in emulated.attempt("run", TINY_BERT).stderr
    profile = emulated.document("profile", TINY_BERT, "--dtype", "fp16")
    assert profile["environment"]["emulated"]
    assert (profile["latency_us"]["median"], profile["total"]["time_us"]) == (None, None)
    assert profile["variants"]["linear"] == ["cublaslt"]  # Only tuning on a real GPU may replace it.
    for command in ("run", "profile", "bench"):
        assert not re.search(r"\d [µm]s", emulated.text(command, TINY_BERT))
