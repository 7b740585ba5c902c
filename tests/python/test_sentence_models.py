"""Embedding models and rerankers, against sentence-transformers."""

import json
import shutil

import floorline as package
import numpy as np
import pytest
from support import BOUNDS, CPU, ONCE, TINY_BERT, TINY_GPT2, copy_with_config, needs_checkpoints, relative_error

library = pytest.importorskip("sentence_transformers", reason="needs sentence-transformers: scripts/test --references")

import torch  # noqa: E402
import transformers  # noqa: E402
from make_tiny_models import randomize  # noqa: E402
from safetensors.numpy import load_file  # noqa: E402
from sentence_transformers.sentence_transformer import modules  # noqa: E402

WIDTH = 32
TEXTS = ["the cat sat", "Who is in the big red park?", "a cat", "The dog ran. " * 20]
MODES = list(modules.Pooling.POOLING_MODES)
PROMPTS = {"prompts": {"query": "who is: ", "passage": "the park "}, "default_prompt_name": "query"}


def save_embedder(folder, after=(), pooling="mean", include_prompt=True, source=TINY_BERT, **settings):
    transformer = modules.Transformer(str(source))
    width = transformer.get_embedding_dimension()
    transformer.tokenizer.pad_token = transformer.tokenizer.pad_token or transformer.tokenizer.eos_token
    stages = [modules.Pooling(width, pooling, include_prompt), *map(randomize, after)]
    library.SentenceTransformer(modules=[transformer, *stages], **settings).save(str(folder), create_model_card=False)
    return folder


def every_stage(folder):
    after = [
        modules.Dense(6 * WIDTH, 21, use_residual=True),
        modules.Dropout(0.3),
        modules.LayerNorm(21),
        modules.Dense(21, 21, bias=False, activation_function=None, use_residual=True),
        modules.Normalize(),
    ]
    return save_embedder(folder, after, MODES[::-1], include_prompt=False, truncate_dim=13, **PROMPTS)


def edit(file, **changes):
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | changes))


def embeddings(answers):
    return [answer["embedding"] for answer in answers]


def assert_encodes_alike(folder, texts=TEXTS, **options):
    found = embeddings(package.load(folder, device="cpu").run(texts, **options))
    expected = library.SentenceTransformer(str(folder), device="cpu").encode(texts, **options)
    assert np.abs(found - expected).max() <= 1e-4
    assert relative_error(found, expected) <= BOUNDS["fp32"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("include_prompt", [True, False])
def test_each_pooling_after_a_prompt(tmp_path, mode, include_prompt):
    assert_encodes_alike(save_embedder(tmp_path, pooling=mode, include_prompt=include_prompt, **PROMPTS))


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.GELU, torch.nn.ReLU, torch.nn.SiLU])
def test_each_activation_of_a_dense_module(tmp_path, activation):
    assert_encodes_alike(save_embedder(tmp_path, [modules.Dense(WIDTH, 9, activation_function=activation())]))


@pytest.mark.parametrize("source", [TINY_GPT2, TINY_GPT2.with_name("tiny-llama")], ids=["gpt2", "llama"])
def test_a_decoder_is_pooled_too(tmp_path, source):
    assert_encodes_alike(save_embedder(tmp_path, pooling=["weightedmean", "lasttoken"], source=source))


@pytest.mark.parametrize("dtype", BOUNDS)
def test_every_stage_at_once_on_each_device(either, tmp_path, dtype):
    expected = library.SentenceTransformer(str(every_stage(tmp_path)), device="cpu").encode(TEXTS)
    for options in ([], ["--fuse", "off", "--padding", "compute"]):
        answers = either.lines("run", tmp_path, *TEXTS, "--dtype", dtype, *options, *ONCE)
        assert relative_error(embeddings(answers), expected) <= BOUNDS[dtype]


def test_prompts_are_chosen_by_name(floorline, tmp_path):
    folder = every_stage(tmp_path)
    for name in ("passage", "document"):
        assert_encodes_alike(folder, prompt_name=name)
    theirs = library.SentenceTransformer(str(folder), device="cpu")
    answers = floorline.lines("run", folder, *TEXTS, "--prompt-name", "passage", *ONCE)
    assert relative_error(embeddings(answers), theirs.encode(TEXTS, prompt_name="passage")) <= BOUNDS["fp32"]
    [encoded] = floorline.lines("tokenize", folder, "cat")
    assert encoded["ids"] == theirs.preprocess(["cat"], prompt="who is: ")["input_ids"][0].tolist()
    assert "document, passage, query" in floorline.error("run", folder, "cat", "--prompt-name", "pasage")
    assert "no prompts" in floorline.error("run", TINY_BERT, "cat", "--prompt-name", "query")


def test_arrays_give_the_embedding_and_the_raw_states(floorline, tmp_path):
    folder = every_stage(tmp_path / "model")
    model, texts = package.load(folder, device="cpu"), TEXTS[:3]
    expected = library.SentenceTransformer(str(folder), device="cpu").encode(texts)
    assert relative_error(model.run(model.tokenize(texts))["sentence_embedding"], expected) <= BOUNDS["fp32"]

    tokenizer, transformer = (
        kind.from_pretrained(folder) for kind in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    for options, prompt in ((["--head", "none"], ""), ([], "who is: ")):
        floorline.text("run", folder, texts[1], *options, "--save", tmp_path / "out.safetensors", *ONCE)
        states = transformer(**tokenizer(prompt + texts[1], return_tensors="pt")).last_hidden_state.detach()
        assert relative_error(load_file(tmp_path / "out.safetensors")["last_hidden_state"], states) <= BOUNDS["fp32"]


def test_a_folder_as_early_versions_saved_it(tmp_path):
    copy_with_config(TINY_BERT, tmp_path / "0_Transformer")
    edit(tmp_path / "0_Transformer/tokenizer_config.json", do_lower_case=False)
    edit(tmp_path / "0_Transformer/sentence_roberta_config.json", max_seq_length=9, do_lower_case=True)
    (tmp_path / "1_Pooling").mkdir()
    flags = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True, "pooling_mode_max_tokens": False}
    edit(tmp_path / "1_Pooling/config.json", word_embedding_dimension=WIDTH, **flags)
    entries = [
        {"idx": i, "name": str(i), "path": f"{i}_{kind}", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(["Transformer", "Pooling", "Normalize"])
    ]
    (tmp_path / "modules.json").write_text(json.dumps(entries))
    assert_encodes_alike(tmp_path)


def test_a_plain_checkpoint_is_pooled_as_the_library_pools_it():
    found = embeddings(package.load(TINY_BERT, head="sentence-embedding", device="cpu").run(TEXTS))
    assert relative_error(found, library.SentenceTransformer(str(TINY_BERT), device="cpu").encode(TEXTS)) <= 1e-4


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("config_sentence_transformers.json", {"model_type": "SparseEncoder"}),
        ("config_sentence_transformers.json", {"default_prompt_name": "absent"}),
        ("sentence_bert_config.json", {"transformer_task": "fill-mask"}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 3}}}),
        ("sentence_bert_config.json", {"model_args": {"add_pooling_layer": False}}),
        ("sentence_bert_config.json", {"modality_config": {"message": {"method": "forward"}}}),
        ("1_Pooling/config.json", {"pooling_mode": "median"}),
        ("1_Pooling/config.json", {"pooling_mode_attention": True}),
        ("2_Dense/config.json", {"activation_function": "torch.nn.modules.activation.Mish"}),
        ("2_Dense/config.json", {"activation_function": "own.Tanh"}),
        ("2_Dense/config.json", {"module_input_name": "token_embeddings"}),
        ("2_Dense/config.json", {"in_features": 5}),
    ],
)
def test_a_setting_that_is_not_honoured_is_refused_by_name(floorline, tmp_path, file, changes):
    edit(save_embedder(tmp_path, [modules.Dense(WIDTH, 4)]) / file, **changes)
    message = floorline.error("run", tmp_path, "cat")
    assert f'{file}: "{next(iter(changes))}"' in message
    floorline.text("run", tmp_path, "cat", "--head", "none", *ONCE)


@pytest.mark.parametrize(
    ("index", "changes", "named"),
    [
        (0, {"type": "custom_st.Transformer"}, "custom_st.Transformer"),
        (1, {"type": "sentence_transformers.models.WeightedLayerPooling"}, "WeightedLayerPooling"),
        (2, {"type": "pylate.models.Dense.Dense"}, "pylate.models.Dense.Dense"),
        (2, {"path": "../2_Dense"}, "../2_Dense"),
        (2, {"path": "absent"}, "absent/model.safetensors"),
    ],
)
def test_a_module_that_is_not_honoured_is_refused_by_name(floorline, tmp_path, index, changes, named):
    file = save_embedder(tmp_path, [modules.Dense(WIDTH, 4)]) / "modules.json"
    entries = json.loads(file.read_text())
    entries[index] |= changes
    file.write_text(json.dumps(entries))
    assert named in floorline.error("run", tmp_path, "cat")


@pytest.mark.parametrize("weights", [[], ["--random-weights"]], ids=["stored", "random"])
def test_the_modules_are_timed_and_compared(floorline, compare, tmp_path, weights):
    folder = every_stage(tmp_path)
    modes = ["--against", "eager,torchscript", "--ladder", "off"] if weights else []
    [result] = floorline.document(*compare, folder, *TEXTS, *weights, *modes)["results"]
    assert result["head"] == "sentence-embedding"
    assert all(baseline["max_abs_error"] <= 1e-4 for baseline in result["baselines"])
    if not weights:
        names = {"1_Pooling", "2_Dense.linear", "4_LayerNorm.norm", "6_Normalize"}
        assert names <= {layer["name"] for layer in result["layers"]}
        assert names <= {layer["name"] for layer in result["ladder"]["layers"]}


def save_classifier(folder, **settings):
    config = transformers.AutoConfig.from_pretrained(TINY_BERT, num_labels=1)
    randomize(transformers.AutoModelForSequenceClassification.from_config(config)).save_pretrained(folder)
    shutil.copy(TINY_BERT / "vocab.txt", folder)
    edit(folder / "config.json", **settings)
    return folder


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"},
        {"sentence_transformers": {"activation_fn": "torch.nn.modules.activation.Tanh"}},
        {"sentence_transformers": {"activation_fn": "torch.nn.Sigmoid"}, "problem_type": "regression"},
    ],
)
def test_a_reranker_scores_one_query_against_each_passage(floorline, tmp_path, settings):
    folder, query = save_classifier(tmp_path, **settings), "who sat?"
    expected = library.CrossEncoder(str(folder), device="cpu").predict([(query, passage) for passage in TEXTS])
    pairs = [word for passage in TEXTS for word in ("--pair", passage)]
    for answers in (
        floorline.lines("run", folder, query, *pairs, "--truncate", *ONCE),
        package.load(folder, device="cpu").run(query, pair=TEXTS, truncate=True),
    ):
        assert [answer["score"] for answer in answers] == pytest.approx(expected, abs=1e-5)


def test_a_reranker_as_cross_encoder_saves_it(tmp_path):
    theirs = library.CrossEncoder(
        str(save_classifier(tmp_path / "plain")), device="cpu", activation_fn=torch.nn.Tanh(), max_length=12, **PROMPTS
    )
    theirs.save(str(tmp_path / "saved"), create_model_card=False)
    answers = package.load(tmp_path / "saved", device="cpu").run("who sat?", pair=TEXTS)
    expected = theirs.predict([("who sat?", passage) for passage in TEXTS])
    assert [answer["score"] for answer in answers] == pytest.approx(expected, abs=1e-5)


def test_a_stated_regression_keeps_its_value_and_an_unknown_activation_is_refused(floorline, tmp_path):
    folder = save_classifier(tmp_path, problem_type="regression")
    [expected] = transformers.pipeline("text-classification", str(folder), device="cpu")("the cat")
    assert floorline.lines("run", folder, "the cat", *ONCE)[0]["score"] == pytest.approx(expected["score"], abs=1e-5)
    edit(folder / "config.json", sbert_ce_default_activation_function="own.Squash")
    assert "sbert_ce_default_activation_function" in floorline.error("run", folder, "the cat")


def test_a_model_in_memory_is_loaded_with_its_modules(tmp_path):
    theirs = library.SentenceTransformer(str(every_stage(tmp_path)), device="cpu")
    assert relative_error(embeddings(package.load(theirs).run(TEXTS)), theirs.encode(TEXTS)) <= BOUNDS["fp32"]


FERRY = "The ferry leaves at noon."
REAL_TEXTS = [
    FERRY,
    "  Die Fähre legt um zwölf Uhr ab. 渡轮中午出发。\n",
    "",
    "word " * 300,
    f"{FERRY} Be early. " * 90,
]


@needs_checkpoints
@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "intfloat/e5-small-v2",
        pytest.param("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", marks=pytest.mark.full),
    ],
)
def test_real_embedding_models(floorline, name):
    answers = floorline.lines("run", name, *REAL_TEXTS, *CPU, *ONCE)
    theirs = library.SentenceTransformer(name, device="cpu")
    assert np.abs(embeddings(answers) - theirs.encode(REAL_TEXTS)).max() <= 1e-4
    assert answers[-1]["truncated"]["kept_tokens"] == theirs.max_seq_length


@needs_checkpoints
def test_a_real_reranker():
    name, query = "cross-encoder/ms-marco-MiniLM-L6-v2", "When does the ferry leave?"
    passages = [text for text in REAL_TEXTS if text]
    found = [answer["score"] for answer in package.load(name, device="cpu").run(query, pair=passages)]
    expected = library.CrossEncoder(name, device="cpu").predict([(query, passage) for passage in passages])
    assert found == pytest.approx(expected, abs=1e-4)
