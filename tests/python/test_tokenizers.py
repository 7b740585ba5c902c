"""`floorline tokenize` against transformers, with real tokenizers. No weights are fetched."""

import json
import random
import shutil

import pytest
from support import CPU, ROOT, TINY_GPT2, copy_with_config, needs_checkpoints, public_data

OLDER_FILES = {
    "openai-community/gpt2": ["vocab.json", "merges.txt"],
    "FacebookAI/roberta-base": ["vocab.json", "merges.txt"],
    "FacebookAI/xlm-roberta-base": ["sentencepiece.bpe.model"],
    "google-t5/t5-small": ["spiece.model"],
}
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

AWKWARD = [
    *("", " ", "   ", "\t", "\n\n", "\r\n", "\u00a0", "\u2003", "\u3000", "\u2028", "\x85", "\u180e", "\u2581"),
    *("\0", "\x1f", "\x7f", "\ufeff", "\ufffd", "\u200b", "\u200d", "\u00ad", "\u202e", "\ue000", "\U0010ffff"),
    *("Hello", " world", "DON'T", "it's", "we'll've", "\u2019s", "antidisestablishmentarianism", "a" * 300),
    *("Caf\u00e9", "Cafe\u0301", "\u0301", "o\u0323\u0302\u0301", "\u0130\u0131\u00df", "\ufb01", "\uff21\uff11"),
    *("2024", "3.14159", "1,000,000", "0" * 41, "\u00bd\u00b2", "\u2167", "\u0663\u0664", "\u2026", "\u2122"),
    *("!!!!!!", "####", "...", "-" * 70, "https://example.com/a?b=c&d", "x += f(y[0]);", "$5", "\u00ab\u00bb"),
    *("你好世界", "こんにちは", "ｶﾞｷﾞ", "한국어", "\u1112\u1161\u11ab", "Привет", "مرحبا", "नमस्ते", "สวัสดีครับ"),
    *("\U0001f600", "\U0001f468\u200d\U0001f469\u200d\U0001f467", "\U0001f1eb\U0001f1f7", "\u2764\ufe0f"),
    *(
        "<|endoftext|>",
        "<s>",
        "</s>",
        "<mask>",
        " <mask> ",
        "<pad>",
        "<unk>",
        "<extra_id_0>",
        "<extra_id_100>",
        "<mask",
    ),
]


def awkward_texts():
    seeded = random.Random(0)
    return AWKWARD + [joint.join(seeded.choices(AWKWARD, k=6)) for joint in ("", " ") for _ in range(500)]


def tokenize(floorline, model, records):
    lines = floorline.text("tokenize", model, "--input", records, "--json").split("\n")[:-1]  # Not at U+2028.
    return [json.loads(line) for line in lines]


def write_records(folder, records):
    (folder / "texts.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "texts.jsonl"


@needs_checkpoints
@pytest.mark.parametrize("model", OLDER_FILES)
def test_texts_and_pairs_get_the_tokens_of_transformers(floorline, transformers, model, tmp_path):
    reference = transformers.AutoTokenizer.from_pretrained(model)
    texts = awkward_texts()
    pairs = [{"text": text, "text_pair": pair} for text, pair in zip(texts[:200], reversed(texts), strict=False)]
    for records in ([{"text": text} for text in texts], pairs):
        for record, found in zip(records, tokenize(floorline, model, write_records(tmp_path, records)), strict=True):
            expected = reference(**record, return_token_type_ids=True)
            assert found["ids"] == expected["input_ids"], record
            assert found["token_type_ids"] == expected["token_type_ids"], record
            assert found["tokens"] == reference.convert_ids_to_tokens(found["ids"]), record


@needs_checkpoints
@pytest.mark.parametrize("model", OLDER_FILES)
def test_the_older_files_give_the_same_ids(floorline, transformers, model, tmp_path):
    for file in ["config.json", *OLDER_FILES[model]]:
        shutil.copy(transformers.utils.cached_file(model, file), tmp_path)
    texts = [text for text in awkward_texts() if "<mask>" not in text]  # tokenizer.json has it take in a space.
    expected = transformers.AutoTokenizer.from_pretrained(model)(texts)["input_ids"]
    for text, ids, found in zip(
        texts, expected, tokenize(floorline, tmp_path, write_records(tmp_path, texts)), strict=True
    ):
        assert found["ids"] == ids, text


def shared_texts():
    def text_of(file):
        return file.read_bytes().decode()  # With its own line ends.

    vectors = public_data("vectors")
    swift = json.loads(text_of(vectors / "swift-transformers/tokenizer_tests.json"))
    return [
        *(text for file in vectors.glob("llama.cpp/*.inp") for text in text_of(file).split("\n__ggml_vocab_test__\n")),
        *map(text_of, vectors.glob("rten/*.txt")),
        *(case["input"] for cases in swift.values() for case in cases),
        *(case["text"] for case in json.loads(text_of(vectors / "swift-transformers/multilingual/inputs.json"))),
        *text_of(public_data("sst2/dev.tsv")).splitlines(),
    ]


@needs_checkpoints
@pytest.mark.parametrize("texts", [shared_texts, awkward_texts])
@pytest.mark.parametrize("config", [None, {"model_type": "mistral"}, {"model_type": "qwen2"}], ids=str)
def test_smollm2_gets_the_ids_of_transformers(floorline, transformers, texts, config, tmp_path):
    """Under the other model types, its vocabulary goes through Digits, and through Qwen2's NFC and pattern."""
    texts, model = texts(), tmp_path if config else SMOLLM2
    assert len(texts) > 1000
    if config:
        (tmp_path / "config.json").write_text(json.dumps(config))
        for file in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copy(transformers.utils.cached_file(SMOLLM2, file), tmp_path)
    expected = transformers.AutoTokenizer.from_pretrained(model)(texts)["input_ids"]
    for text, ids, found in zip(
        texts, expected, tokenize(floorline, model, write_records(tmp_path, texts)), strict=True
    ):
        assert found["ids"] == ids, text


def test_a_printed_continuation_keeps_the_space_before_its_first_word(floorline, tmp_path):
    copy_with_config(TINY_GPT2, tmp_path, vocab_size=400, tokenizer_class="LlamaTokenizer")
    shutil.copy(ROOT / "tests/fixtures/tokenizers/byte_fallback.model", tmp_path / "tokenizer.model")
    [ids] = [line["ids"] for line in floorline.lines("tokenize", tmp_path, "the")]
    (tmp_path / "generation_config.json").write_text(json.dumps({"sequence_bias": [[ids, 1000.0]]}))
    work = ["run", tmp_path, "cat", "--random-weights", "--max-new-tokens", 2, *CPU]
    assert floorline.text(*work).splitlines()[0] == "cat the the"
    assert floorline.document(*work)["text"] == "the the"  # The new ids alone, as in transformers' pipeline.


def test_a_model_that_cannot_be_run_can_be_tokenized(floorline, tmp_path):
    shutil.copy(ROOT / "tests/fixtures/tokenizers/unigram.model", tmp_path / "spiece.model")
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    [encoded] = floorline.lines("tokenize", tmp_path, "the<extra_id_0>")
    assert encoded["tokens"] == ["\u2581the", "<extra_id_0>", "</s>"]


def test_offline_a_cache_that_may_be_partial_is_refused(floorline, tmp_path):
    commit = "a" * 40
    model = tmp_path / "models--owner--name"
    files = {"refs/main": commit, f"snapshots/{commit}/vocab.txt": "[UNK]\n[CLS]\n[SEP]\na\n"}
    files |= {f".no_exist/{commit}/{name}.json": "" for name in ("tokenizer_config", "tokenizer", "config")}
    files[f".no_exist/{commit}/special_tokens_map.json"] = ""
    for name, contents in files.items():
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        (model / name).write_text(contents)
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert "the cache has no added_tokens.json" in floorline.error("tokenize", "owner/name", "a", env=offline)
    (model / f".no_exist/{commit}/added_tokens.json").touch()
    assert floorline.lines("tokenize", "owner/name", "a", env=offline)[0]["ids"] == [1, 3, 2]
