"""Each key of transformers' GenerationConfig is honoured, refused, or has no effect, as generate() itself shows."""

import json
import math
import random
import shutil
from collections import Counter

import floorline as package
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import TINY_GPT2, copy_with_config

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # transformers' advice on lengths.

VOCABULARY, POSITIONS, END = 16, 28, 2
PROMPTS = [[5], [9, 4, 7, 4, 11], [3, 8, 8], [12, 6, 15, 3, 10, 5, 13, 7, 14, 9, 4], [7, 13], [14, 10, 6, 11]]
USUAL = {"eos_token_id": END, "pad_token_id": 1, "decoder_start_token_id": END, "max_new_tokens": 12}
BEAMS = {"num_beams": 3}
ENDLESS = {"eos_token_id": None}
SOME = list(range(4, 12))
PAIRS = [[first, second] for first in range(3, VOCABULARY) for second in (first, 5, 6, 7, 8)]

# A value for each, and the settings beside which it changes an answer.
HONOURED = {
    "max_length": (14, ENDLESS | {"max_new_tokens": None}),
    "max_new_tokens": (3, {"max_new_tokens": None, "max_length": 20}),
    "min_length": (9, {"eos_token_id": SOME}),
    "min_new_tokens": (4, {"eos_token_id": SOME, "min_length": 11}),
    "eos_token_id": (SOME, {}),
    "decoder_start_token_id": (7, {}),
    "bos_token_id": (7, {"decoder_start_token_id": None, "bos_token_id": 0}),
    "forced_bos_token_id": (0, {}),
    "forced_eos_token_id": ([13], ENDLESS),
    "bad_words_ids": ([[END], [9], *PAIRS], {}),
    "suppress_tokens": ([*SOME, 99], {}),
    "begin_suppress_tokens": (list(range(3, 14)), {"forced_bos_token_id": 0}),
    "sequence_bias": ([[[5], 1.5], [[5, 5], -9.0], [[5, 6], 1.0], [[5, 6], 6.0], [[6], -0.5], [[7], -math.inf]], {}),
    "repetition_penalty": (1.8, {}),
    "encoder_repetition_penalty": (2.5, {}),
    "no_repeat_ngram_size": (2, {}),
    "encoder_no_repeat_ngram_size": (1, {}),
    "exponential_decay_length_penalty": ([2, 1.6], {}),
    "remove_invalid_values": (True, {"min_new_tokens": 7, "exponential_decay_length_penalty": [2, 1.1]}),
    "num_beams": (4, {}),
    "length_penalty": (-0.5, BEAMS | {"eos_token_id": [END, 5, 6]}),
    "early_stopping": (True, BEAMS | {"eos_token_id": [END, 5, 9, 13], "length_penalty": 2.0}),
    "renormalize_logits": (True, BEAMS | ENDLESS | {"repetition_penalty": 3.0, "suppress_tokens": [3, 7, 9, 13]}),
}
HONOURED_AFTER_AN_ENCODER = {"decoder_start_token_id", "bos_token_id"}
HONOURED_IN_DRAWS = {
    "do_sample": True,
    "temperature": 0.5,
    "top_k": 3,
    "top_p": 0.6,
    "top_h": 0.5,
    "min_p": 0.3,
    "typical_p": 0.4,
    "epsilon_cutoff": 0.08,
    "eta_cutoff": 0.5,
}
HONOURED_IN_TESTS_OF_THEIR_OWN = {"pad_token_id", "_from_model_config"}
REFUSED = {
    "max_time": (5.0, {}),
    "stop_strings": (["."], {}),
    "token_healing": (True, {}),
    "guidance_scale": (1.5, {}),
    "watermarking_config": ({"bias": 2.0}, {}),
    "num_return_sequences": (2, BEAMS),
    "cache_implementation": ("quantized", {}),
    "penalty_alpha": (0.6, {}),
    "dola_layers": ("high", {}),
    "num_beam_groups": (3, BEAMS),
    "low_memory": (True, BEAMS),
    "constraints": ([], {}),
    "force_words_ids": ([[5]], BEAMS),
    "use_mtp": (True, {}),
    "is_assistant": (True, {}),
    "assistant_early_exit": (1, {}),
    "assistant_ensemble_weight": (0.5, {}),
}
NO_EFFECT = {
    "use_cache": False,
    "cache_config": {"nbits": 2},
    "max_cache_len": 64,
    "prefill_chunk_size": 2,
    "disable_compile": True,
    "compile_config": None,  # No file can hold one.
    "continuous_batching_config": None,
    "output_attentions": True,
    "output_hidden_states": True,
    "output_scores": True,
    "output_logits": True,
    "return_dict_in_generate": True,
    "diversity_penalty": 1.0,  # Only with groups.
    "prompt_lookup_num_tokens": 3,  # Drafts are checked, so these change only the speed.
    "max_matching_ngram_size": 3,
    "num_assistant_tokens": 3,
    "num_assistant_tokens_schedule": "heuristic",
    "assistant_confidence_threshold": 0.9,
    "assistant_lookbehind": 3,
    "target_lookbehind": 3,
    "speculation_type": "dflash",
    "transformers_version": "4.0.0",
    "_commit_hash": "0" * 40,
}


def padded(prompts):
    places = np.arange(max(map(len, prompts)))
    ids = np.array([prompt + [0] * (len(places) - len(prompt)) for prompt in prompts])
    return {"input_ids": ids, "attention_mask": (places < np.array([[len(prompt)] for prompt in prompts])).astype(int)}


class Checkpoint:
    """A tiny model with few tokens, so that texts repeat and end, and a generation config that a test rewrites."""

    def __init__(self, transformers, folder, kind):
        import torch

        torch.manual_seed(3)
        sizes = {"vocab_size": VOCABULARY, "max_position_embeddings": POSITIONS, "tie_word_embeddings": False}
        if kind == "gpt2":
            self.model_class = transformers.GPT2LMHeadModel
            sizes |= {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3}
            config = transformers.GPT2Config(bos_token_id=0, eos_token_id=END, **sizes)
        else:
            self.model_class = transformers.BartForConditionalGeneration
            for side, layers in (("encoder", 1), ("decoder", 2)):
                sizes |= {f"{side}_layers": layers, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 16}
            config = transformers.BartConfig(d_model=16, init_std=0.3, **sizes)
        self.model_class(config).save_pretrained(folder)
        self.folder, self.has_encoder = folder, kind == "bart"
        self.config = json.loads((folder / "config.json").read_text())

    def write(self, settings, file="generation_config.json"):
        (self.folder / "generation_config.json").unlink(missing_ok=True)
        (self.folder / "config.json").write_text(json.dumps(self.config))
        (self.folder / file).write_text(json.dumps(self.config | settings if file == "config.json" else settings))
        return self

    def found(self, prompts=PROMPTS, **options):
        return package.load(self.folder, device="cpu", threads=1).generate(padded(prompts), **options)

    def generate(self, prompts, copies=1, **options):
        """What generate() returns for each prompt alone."""
        import torch

        model = self.model_class.from_pretrained(self.folder)
        batches = [torch.tensor([prompt] * copies) for prompt in prompts]
        options |= {"return_dict_in_generate": True}
        return [model.generate(ids, attention_mask=torch.ones_like(ids), **options) for ids in batches]

    def expected(self, prompts=PROMPTS, **options):
        made = zip(prompts, self.generate(prompts, **options), strict=True)
        return [output.sequences[0, 1 if self.has_encoder else len(prompt) :].tolist() for prompt, output in made]


@pytest.fixture(scope="module")
def gpt2(transformers, tmp_path_factory):
    return Checkpoint(transformers, tmp_path_factory.mktemp("gpt2"), "gpt2")


@pytest.fixture(scope="module")
def bart(transformers, tmp_path_factory):
    return Checkpoint(transformers, tmp_path_factory.mktemp("bart"), "bart")


@pytest.fixture(params=["gpt2", "bart"])
def tiny(request):
    return request.getfixturevalue(request.param)


def test_every_key_is_in_one_class(transformers):
    classes = [HONOURED, HONOURED_IN_DRAWS, HONOURED_IN_TESTS_OF_THEIR_OWN, REFUSED, NO_EFFECT]
    assert sorted(key for keys in classes for key in keys) == sorted(vars(transformers.GenerationConfig()))


@pytest.mark.parametrize("key", HONOURED)
def test_an_honoured_key_changes_the_tokens_as_in_generate(tiny, key):
    value, beside = HONOURED[key]
    without = tiny.write(USUAL | beside).found()
    expected = tiny.write(USUAL | beside | {key: value}).expected()
    assert tiny.found() == expected
    assert (expected != without) == (tiny.has_encoder or key not in HONOURED_AFTER_AN_ENCODER)


def first_tokens_follow(checkpoint, chances, **options):
    draws = 4000
    texts = checkpoint.found([PROMPTS[1]] * draws, max_new_tokens=1, **options)
    counts = np.bincount([token for [token] in texts], minlength=len(chances))
    return np.all(np.abs(counts - draws * chances) <= 4.5 * np.sqrt(draws * chances * (1 - chances)) + (chances > 0))


def chances_of_first_token(checkpoint, **options):
    [output] = checkpoint.generate([PROMPTS[1]], max_new_tokens=1, output_scores=True, **options)
    return output.scores[0][0].double().softmax(0).numpy()


@pytest.mark.parametrize("key", HONOURED_IN_DRAWS)
def test_an_honoured_key_changes_the_draws_as_in_generate(gpt2, key):
    beside = USUAL | {"repetition_penalty": 1.2, "do_sample": key != "do_sample"}
    chances = chances_of_first_token(gpt2.write(beside | {key: HONOURED_IN_DRAWS[key]}))
    assert first_tokens_follow(gpt2, chances)
    assert not first_tokens_follow(gpt2.write(beside), chances)


@pytest.mark.parametrize("key", REFUSED)
def test_a_refused_key_is_named_and_stops_only_generation(gpt2, key):
    value, beside = REFUSED[key]
    model = package.load(gpt2.write(USUAL | beside | {key: value}).folder, device="cpu")
    with pytest.raises(package.FloorlineError, match=f'generation_config.json: "{key}": .* is not supported'):
        model.generate(padded(PROMPTS))
    assert np.isfinite(model.run(padded(PROMPTS[:1]))["logits"]).all()


@pytest.mark.parametrize("key", NO_EFFECT)
def test_a_key_with_no_effect_has_none_in_generate(gpt2, key):
    without = gpt2.write(USUAL).found(PROMPTS[1:2])
    assert gpt2.write(USUAL | {key: NO_EFFECT[key]}).expected(PROMPTS[1:2]) == gpt2.found(PROMPTS[1:2]) == without


@pytest.mark.parametrize("name", ["custom_generate/generate.py", "decoder", "generator", "text_config"])
def test_code_and_nested_configs_are_refused(floorline, tmp_path, name):
    folder = copy_with_config(TINY_GPT2, tmp_path, **{} if "/" in name else {name: {"num_beams": 2}})
    if "/" in name:
        (folder / name).parent.mkdir()
        (folder / name).touch()
    assert name in floorline.error("run", folder, "the cat")


def test_refused_keys_pass_at_values_that_do_nothing(gpt2):
    idle = {"guidance_scale": 1.0, "num_return_sequences": 1, "token_healing": False, "stop_strings": None}
    idle |= {"num_beam_groups": 2, "low_memory": True, "penalty_alpha": 0.0, "cache_implementation": "dynamic"}
    assert gpt2.write(USUAL | idle).found() == gpt2.expected()


@pytest.mark.parametrize("early_stopping", [True, False, "never"])
def test_searches_stop_as_in_generate(tiny, early_stopping):
    for length_penalty in (0.0, 3.0):
        search = {"early_stopping": early_stopping, "length_penalty": length_penalty, "eos_token_id": [END, 9, 13]}
        assert tiny.write(USUAL | BEAMS | search).found() == tiny.expected(), length_penalty


def mixture(seed):
    chance = random.Random(seed)
    # Where decay meets an end token that is ruled out, generate() goes on with NaN.
    keys = [key for key in HONOURED if key not in ("exponential_decay_length_penalty", "suppress_tokens")]
    settings = USUAL | {key: HONOURED[key][0] for key in keys if chance.random() < 0.25}
    if chance.random() < 0.5:
        settings |= {"max_new_tokens": None, "max_length": chance.choice([None, 13, 18])}
    return settings | {"num_beams": chance.choice([1, 2, 5])}


@pytest.mark.parametrize("seed", range(8))
def test_mixtures_of_keys(tiny, seed):
    assert tiny.write(mixture(seed)).found() == tiny.expected(), mixture(seed)


@pytest.mark.parametrize("options", [{"beams": 3}, {"temperature": 1}], ids=str)
def test_where_decay_gives_generate_nan_the_least_length_holds(gpt2, options):
    gpt2.write(USUAL | {"min_new_tokens": 7, "exponential_decay_length_penalty": [2, 1.5], "renormalize_logits": True})
    assert min(map(len, gpt2.found(**options))) > 7


def test_the_cuda_kernels_give_the_same(tiny, emulated, tmp_path):
    keys = ["bad_words_ids", "repetition_penalty", "no_repeat_ngram_size", "forced_bos_token_id", "forced_eos_token_id"]
    rules = {key: HONOURED[key][0] for key in keys} | {"max_new_tokens": None, "max_length": 9, "min_length": 6}
    save_file(padded(PROMPTS[:3]), tmp_path / "in")
    tiny.write(USUAL | rules)
    for beams in (1, 3):
        answers = emulated.lines("run", tiny.folder, "--tensors", tmp_path / "in", "--beams", beams)
        assert [answer["ids"] for answer in answers] == tiny.expected(PROMPTS[:3], num_beams=beams)


def test_beams_are_drawn_as_in_generate(gpt2):
    import torch

    draws, prompt = 1500, PROMPTS[1]
    gpt2.write(USUAL | ENDLESS | {"num_beams": 2, "do_sample": True, "temperature": 2.0, "max_new_tokens": 2})
    torch.manual_seed(0)
    [output] = gpt2.generate([prompt], copies=draws)
    expected = Counter(map(tuple, output.sequences[:, len(prompt) :].tolist()))
    found = Counter(map(tuple, gpt2.found([prompt] * draws)))
    assert len(expected) > 10
    for text in found | expected:
        assert abs(found[text] - expected[text]) <= 4.5 * math.sqrt(found[text] + expected[text]), text


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"eos_token_id": SOME, "no_repeat_ngram_size": 2, "num_beams": 2, "max_length": 15},
        {"force_bos_token_to_be_generated": True},
        {"eos_token_id": None, "task_specific_params": {"summarization": BEAMS}},
    ],
    ids=["nothing", "legacy keys", "old flag", "no end"],
)
def test_without_a_generation_config_the_models_config_counts(tiny, settings):
    assert tiny.write(settings, "config.json").found() == tiny.expected()


def test_beside_a_generation_config_the_models_config_does_not_count(tiny):
    tiny.write({"eos_token_id": SOME, "num_beams": 2}, "config.json")
    (tiny.folder / "generation_config.json").write_text('{"bos_token_id": 0}')
    assert tiny.found() == tiny.expected()


def test_the_old_flag_counts_only_in_a_config_that_was_made_from_the_models(bart):
    found = []
    for is_made in (False, True):
        bart.write(USUAL | {"bos_token_id": 0, "force_bos_token_to_be_generated": True, "_from_model_config": is_made})
        found.append(bart.found())
        assert found[-1] == bart.expected()
    assert found[0] != found[1]


@pytest.mark.parametrize("settings", [{"pad_token_id": 13}, {"pad_token_id": None}])
def test_saved_sequences_are_padded_as_in_generate(floorline, tiny, tmp_path, settings):
    import torch

    tiny.write(USUAL | {"eos_token_id": [6, END, 5], "decoder_start_token_id": 7} | settings)
    ids = np.array([[4, 9], [7, 12], [3, 8], [14, 10], [11, 15]])
    save_file({"input_ids": ids}, tmp_path / "in")
    floorline.text("run", tiny.folder, "--tensors", tmp_path / "in", "--beams", 1, "--save", tmp_path / "out")
    expected = tiny.model_class.from_pretrained(tiny.folder).generate(torch.tensor(ids))
    assert load_file(tmp_path / "out")["sequences"].tolist() == expected.tolist()


@pytest.mark.parametrize("beams", [1, 2])
@pytest.mark.parametrize("limit", [{}, {"max_length": POSITIONS}, {"max_length": POSITIONS + 1}], ids=str)
def test_each_prompt_has_its_own_room(tiny, limit, beams):
    prompts = [[5], [7, 4, 9] * 9, [3, 8] * 6]
    assert tiny.write({"bos_token_id": 0, "num_beams": beams} | limit).found(prompts) == tiny.expected(prompts)


@pytest.mark.parametrize("key", ["max_length", "max_new_tokens"])
def test_a_configs_length_past_the_positions_stops_at_the_last(tiny, key):
    expected = tiny.write({"bos_token_id": 0}).expected(PROMPTS[:2], max_length=POSITIONS + 1)
    assert tiny.write({"bos_token_id": 0, key: 1 << 30}).found(PROMPTS[:2]) == expected


def test_a_prompt_with_no_room_is_refused(gpt2):
    with pytest.raises(
        package.FloorlineError, match=r"less than 5 \(max_length in .*generation_config.json\), found 5"
    ):
        gpt2.write({"max_length": 5}).found(PROMPTS[:2])
    assert gpt2.found(max_new_tokens=2) == gpt2.expected(max_new_tokens=2)
    with pytest.raises(package.FloorlineError, match=f"less than {POSITIONS} .* no room"):
        gpt2.write({}).found([[5] * POSITIONS])


@pytest.mark.parametrize(
    ("settings", "options", "arguments"),
    [
        (BEAMS | {"no_repeat_ngram_size": 2}, {"beams": 1}, {"num_beams": 1}),
        ({"length_penalty": 2.0}, {"beams": 4}, {"num_beams": 4}),
        ({"forced_eos_token_id": [13, 1], "min_length": 20}, {"max_new_tokens": 5}, {"max_new_tokens": 5}),
        ({"do_sample": True, "temperature": 9.0}, {"temperature": 0}, {"do_sample": False}),
        (BEAMS | {"do_sample": True}, {"temperature": 0}, {"do_sample": False}),
        ({"do_sample": True, "repetition_penalty": 1.5}, {"top_k": 1}, {"top_k": 1}),
    ],
    ids=str,
)
def test_options_override_as_arguments_do(tiny, settings, options, arguments):
    assert tiny.write(USUAL | settings).found(**options) == tiny.expected(**arguments)


def test_a_sampling_option_turns_sampling_on_and_leaves_the_other_settings(gpt2):
    gpt2.write(USUAL | {"temperature": 3.0, "top_k": 4})
    assert first_tokens_follow(gpt2, chances_of_first_token(gpt2, do_sample=True, top_p=0.7), top_p=0.7)
    assert first_tokens_follow(gpt2, chances_of_first_token(gpt2, do_sample=True, top_k=0), top_k=0)


def test_top_k_is_50_unless_it_is_set():
    model, prompts = package.load(TINY_GPT2, device="cpu"), {"input_ids": np.full((2000, 1), 5)}
    likeliest = np.argsort(-model.run(input_ids=np.array([[5]]))["logits"][0, 0])[:50]
    assert {token for [token] in model.generate(prompts, max_new_tokens=1, temperature=100)} == set(likeliest)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("num_beams", 65),
        ("num_beams", "4"),
        ("max_new_tokens", 0),
        ("early_stopping", "soon"),
        ("length_penalty", math.nan),
        ("eos_token_id", list(range(600))),
        ("eos_token_id", [[2]]),
        ("forced_bos_token_id", 262),
        ("forced_eos_token_id", 7),
        ("bad_words_ids", [5]),
        ("bad_words_ids", [[]]),
        ("bad_words_ids", [[5, 262]]),
        ("sequence_bias", {"(5,)": 1.0}),
        ("sequence_bias", [[[5], math.nan]]),
        ("exponential_decay_length_penalty", [1]),
        ("repetition_penalty", 0),
        ("temperature", 0),
        ("top_p", -1),
        ("typical_p", 0),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_value_is_refused_by_name(tmp_path, key, value):
    settings = {"num_beams": 4, "do_sample": True, "suppress_tokens": [7], key: value}
    (shutil.copytree(TINY_GPT2, tmp_path / "model") / "generation_config.json").write_text(json.dumps(settings))
    with pytest.raises(package.FloorlineError, match=f'generation_config.json: "{key}": '):
        package.load(tmp_path / "model", device="cpu").run("the cat")
