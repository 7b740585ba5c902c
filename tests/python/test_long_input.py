"""Texts that are longer than a model reads, and texts in batches."""

import json
import random

import floorline as package
import pytest
from support import CPU, ONCE, TINY_BERT, TINY_GPT2, copy_with_config, needs_checkpoints, relative_error

WORDS = (TINY_BERT / "vocab.txt").read_text().split()[5:27]
SQUAD = "distilbert/distilbert-base-cased-distilled-squad"


def answer_by_windows(model, tokenizer, question, context, length, overlap):
    """The likeliest span of any window, as its text and its score."""
    windows = tokenizer(
        question,
        context,
        truncation="only_second",
        max_length=length,
        stride=overlap,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    spans = []
    for row, offsets in enumerate(windows["offset_mapping"]):
        inputs = {name: [windows[name][row]] for name in tokenizer.model_input_names}
        outputs = model(**type(windows)(inputs, tensor_type="pt"))
        places = [0] + [i for i, segment in enumerate(windows.sequence_ids(row)) if segment == 1]
        starts, ends = (outputs[name][0, places].softmax(0).tolist() for name in ("start_logits", "end_logits"))
        spans += [
            (starts[i] * ends[j], offsets[places[i]][0], offsets[places[j]][1])
            for i in range(1, len(places))
            for j in range(i, min(i + 15, len(places)))
        ]
    score, start, end = max(spans, key=lambda span: span[0])
    return {"answer": context[start:end], "start": start, "end": end, "score": pytest.approx(score, rel=1e-3)}


def test_a_long_context_is_read_in_windows(floorline, transformers):
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(TINY_BERT, num_labels=2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TINY_BERT)
    draws, question = random.Random(1), "who sat ?"
    contexts = [" ".join(draws.choices(WORDS, k=count)) for count in (35, 5, 200, 34, 51, 52)]
    # Of the model's 40 positions 34 are left, and windows overlap by half of those.
    expected = [answer_by_windows(model, tokenizer, question, context, 40, 17) for context in contexts]

    ours = package.load(TINY_BERT, head="question-answering", device="cpu")
    pairs = [word for context in contexts for word in ("--pair", context)]
    for answers in (
        ours.run(question, pair=contexts),
        ours.run(question, pair=contexts, batch=3, truncate=True),
        floorline.lines("run", TINY_BERT, "--head", "question-answering", question, *pairs, "--batch", 4),
    ):
        assert [{key: answer[key] for key in expected[0]} for answer in answers] == expected
        assert [answer["windows"] for answer in answers] == [2, 1, 11, 1, 2, 3]
        for answer, context in zip(answers, contexts, strict=True):
            ids = tokenizer(question, context)["input_ids"][answer["first_token"] : answer["last_token"] + 1]
            assert tokenizer.decode(ids) == answer["answer"]


def test_a_question_that_leaves_no_room_is_refused(floorline):
    arguments = ["run", TINY_BERT, "--head", "question-answering", "who " * 37, "--pair", "the cat"]
    assert "no room" in floorline.error(*arguments)


@needs_checkpoints
def test_an_answer_near_the_end_of_a_real_context(floorline, transformers):
    filler = "The harbour is busy in summer, and the boats come and go all day. " * 46
    question, context = "Who repaired the lighthouse?", filler + "Ingrid Solberg repaired the lighthouse in 1962."
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(SQUAD)
    expected = answer_by_windows(model, transformers.AutoTokenizer.from_pretrained(SQUAD), question, context, 384, 128)
    assert expected["answer"] == "Ingrid Solberg"
    for options in ([], ["--truncate"]):
        [answer] = floorline.lines("run", SQUAD, question, "--pair", context, *options, *ONCE)
        assert {key: answer[key] for key in expected} == expected


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_answer_shows_what_was_read(floorline, transformers, tmp_path, side):
    folder = copy_with_config(TINY_BERT, tmp_path)
    (folder / "tokenizer_config.json").write_text(json.dumps({"truncation_side": side}))
    text, pair = " ".join(random.Random(2).choices(WORDS, k=50)), "a big cat " * 5 + "ran"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    kept = tokenizer(text, pair, truncation=True, max_length=40, return_offsets_mapping=True)
    offsets = [each for each, segment in zip(kept["offset_mapping"], kept.sequence_ids(), strict=True) if segment == 0]
    read = text[offsets[0][0] : offsets[-1][1]]

    cut, whole = floorline.lines("run", folder, text, "cat", "--pair", pair, "--pair", "dog", "--truncate", *ONCE)
    tokens = len(tokenizer(text, pair)["input_ids"])
    assert cut["truncated"] == {"tokens": tokens, "kept_tokens": 40, "text": read, "pair": pair}
    assert "truncated" not in whole
    assert package.load(folder, device="cpu").run(text, pair=pair, truncate=True)["truncated"] == cut["truncated"]

    line = floorline.text("run", folder, text, "--pair", pair, "--truncate", *ONCE).splitlines()[0]
    assert f"cut to 40 of {tokens} tokens" in line
    assert f'"{read[:20]}' in line and f'{read[-20:]}"' in line
    for command in ("profile", "bench"):
        done = floorline.attempt(command, folder, text, "--pair", pair, "--truncate", *CPU, *ONCE)
        assert done.returncode == 0
        assert done.stderr.count(f"text 1 is cut to 40 of {tokens} tokens") == 1


def test_a_prompt_is_printed_as_it_was_read(floorline):
    prompts, options = ["x" * 14 + "y" * 30, "x" * 14 + "z" * 30], ["--truncate", "--max-new-tokens", 10]
    printed = floorline.text("run", TINY_GPT2, *prompts, *options)
    assert printed.count("cut to 14 of 44 tokens") == 2
    assert printed.count("x" * 14) == 2 and "y" * 30 not in printed and "z" * 30 not in printed
    for answer in floorline.lines("run", TINY_GPT2, *prompts, *options):
        assert answer["truncated"] == {"tokens": 44, "kept_tokens": 14, "text": "x" * 14}
    with pytest.warns(RuntimeWarning, match="text 1 is cut to 14 of 44 tokens"):
        package.load(TINY_GPT2, device="cpu").generate(prompts[:1], truncate=True, max_new_tokens=10)


def test_a_padding_token_that_the_model_lacks_is_never_fed_to_it(floorline, transformers, tmp_path):
    folder = copy_with_config(TINY_GPT2, tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"pad_token": "<pad>"})
    tokenizer.save_pretrained(folder)
    model, prompts = transformers.AutoModelForCausalLM.from_pretrained(folder), ["a", "b c d"]
    for prompt, answer in zip(prompts, floorline.lines("run", folder, *prompts, "--max-new-tokens", 5), strict=True):
        ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
        assert answer["ids"] == model.generate(ids, max_new_tokens=5)[0, ids.shape[1] :].tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"model_input_names": ["input_ids", "attention_mask"]},
        {"tokenizer_class": "DistilBertTokenizer"},
        {"tokenizer_class": "PreTrainedTokenizerFast"},
        {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": ["input_ids", "token_type_ids"]},
    ],
)
def test_a_pair_has_token_types_only_if_its_tokenizer_gives_them(transformers, tmp_path, settings):
    folder = copy_with_config(TINY_BERT, tmp_path)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    file = folder / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    inputs = transformers.AutoTokenizer.from_pretrained(folder)("the cat", "a dog", return_tensors="pt")
    expected = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits[0].detach()
    assert relative_error(package.load(folder, device="cpu").run("the cat", pair="a dog")["logits"], expected) <= 1e-4


@pytest.mark.parametrize("classes", [{"AutoTokenizer": ["own.Tokenizer", None]}, ["own.Tokenizer", None]])
def test_a_tokenizer_of_the_checkpoints_own_is_refused(floorline, tmp_path, classes):
    (copy_with_config(TINY_BERT, tmp_path) / "tokenizer_config.json").write_text(json.dumps({"auto_map": classes}))
    assert "auto_map" in floorline.error("run", tmp_path, "the cat")
