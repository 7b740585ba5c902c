"""What is stored is what runs, and what is missing or left over is named."""

import json
import shutil

import floorline as package
import pytest
from support import (
    BOUNDS,
    CPU,
    ONCE,
    TINY_BART,
    TINY_BERT,
    TINY_DISTILBERT,
    TINY_GPT2,
    copy_with_config,
    gradient_errors,
    needs_checkpoints,
    relative_error,
)

torch = pytest.importorskip("torch", reason="needs PyTorch: scripts/test --references")

import transformers  # noqa: E402
from make_tiny_models import HEADS  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402

IDS = torch.tensor([[2, 7, 9, 11, 8, 3]])


def with_weights(source, folder, change, **config):
    copy_with_config(source, folder, **config)
    weights = load_file(source / "model.safetensors")
    save_file(change(weights), folder / "model.safetensors", {"format": "pt"})
    return folder


def without(*prefixes):
    return lambda weights: {name: each for name, each in weights.items() if not name.startswith(prefixes)}


def logits_error(folder, head):
    found = package.load(folder, head=head, device="cpu").run(IDS)["logits"]
    return relative_error(found, HEADS[head].from_pretrained(folder)(IDS).logits.detach())


@pytest.mark.parametrize(
    ("source", "head", "name", "like"),
    [
        (TINY_GPT2, "causal-lm", "lm_head.weight", "wte.weight"),
        (TINY_BERT, "masked-lm", "cls.predictions.decoder.weight", "word_embeddings.weight"),
        (TINY_BERT, "masked-lm", "cls.predictions.decoder.bias", "predictions.bias"),
        (TINY_DISTILBERT, "masked-lm", "vocab_projector.weight", "word_embeddings.weight"),
        (TINY_BART, "seq2seq-lm", "lm_head.weight", "shared.weight"),
        (TINY_BART, "seq2seq-lm", "model.encoder.embed_tokens.weight", "shared.weight"),
        (TINY_BART, "seq2seq-lm", "model.decoder.embed_tokens.weight", "shared.weight"),
    ],
)
@pytest.mark.parametrize("is_copy", [False, True], ids=["differs in its last value", "is a copy"])
def test_a_tied_weight_that_is_stored_too(floorline, tmp_path, source, head, name, like, is_copy):
    def add(weights):
        [own] = (each.clone() for stored, each in weights.items() if stored.endswith(like))
        own.view(-1)[-1] += 0 if is_copy else 5
        return weights | {name: own}

    folder = with_weights(source, tmp_path / "model", add)
    model = HEADS[head].from_pretrained(folder)
    ids = torch.cat([IDS, torch.tensor([[model.config.vocab_size - 1]])], 1)
    save_file({"input_ids": ids, "labels": ids.clone()}, tmp_path / "in.safetensors")
    files = ["--tensors", tmp_path / "in.safetensors", "--save", tmp_path / "out.safetensors"]
    floorline.text("run", folder, "--head", head, *files, "--backward", *CPU, *ONCE)

    found, outputs = load_file(tmp_path / "out.safetensors"), model(ids, labels=ids)
    outputs.loss.backward()
    assert relative_error(found["logits"], outputs.logits.detach()) <= BOUNDS["fp32"]
    expected = {f"grad.{name}": each.grad for name, each in model.named_parameters() if each.grad is not None}
    assert max(gradient_errors(found, expected).values()) <= 5e-4


@pytest.mark.parametrize("file", ["other.safetensors", "inner/other.safetensors"])
def test_the_file_that_the_config_names_is_read(tmp_path, file):
    folder = copy_with_config(TINY_GPT2, tmp_path / "model", transformers_weights=file)
    (folder / file).parent.mkdir(exist_ok=True)
    doubled = {name: 2 * each for name, each in load_file(folder / "model.safetensors").items()}
    save_file(doubled, folder / file, {"format": "pt"})
    assert logits_error(folder, "causal-lm") <= BOUNDS["fp32"]


def test_the_index_that_the_config_names_is_read(tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(TINY_GPT2)
    model.save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    (tmp_path / "shards/model.safetensors.index.json").rename(tmp_path / "shards/own.safetensors.index.json")
    folder = copy_with_config(
        tmp_path / "shards", tmp_path / "model", transformers_weights="own.safetensors.index.json"
    )
    assert logits_error(folder, "causal-lm") <= BOUNDS["fp32"]


@pytest.mark.parametrize("file", ["../model.safetensors", "/model.safetensors", "model.bin", "absent.safetensors"])
def test_a_named_file_that_cannot_be_read_is_refused(floorline, tmp_path, file):
    shutil.copy(TINY_GPT2 / "model.safetensors", tmp_path)
    folder = copy_with_config(TINY_GPT2, tmp_path / "model", transformers_weights=file)
    assert file in floorline.error("run", folder, "the cat")


def test_an_adapter_is_refused(floorline, tmp_path):
    folder = copy_with_config(TINY_BERT, tmp_path / "model")
    (folder / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    assert "adapter_config.json" in floorline.error("run", folder, "the cat")


def test_layers_that_the_config_leaves_out_are_named(floorline, tmp_path):
    folder = copy_with_config(TINY_BERT, tmp_path / "model", num_hidden_layers=1)
    done = floorline.attempt("run", folder, "the cat", *CPU, *ONCE)
    assert done.returncode == 0
    assert "leaves unused: encoder.layer.1.*\n" in done.stderr
    with pytest.warns(RuntimeWarning, match=r"encoder\.layer\.1\.\*"):
        assert logits_error(folder, "sequence-classification") <= BOUNDS["fp32"]
    assert "unused" not in floorline.attempt("run", TINY_BERT, "the cat", "--head", "none", *CPU, *ONCE).stderr


def test_a_missing_head_is_seeded_for_measuring_and_refused_for_answering(floorline, compare, tmp_path):
    folder = with_weights(TINY_BERT, tmp_path / "model", without("classifier.", "bert.pooler."))
    seeded = ["bert.pooler.dense.weight", "bert.pooler.dense.bias", "classifier.weight", "classifier.bias"]
    assert "bert.pooler.dense.weight" in floorline.error("run", folder, "the cat")
    with pytest.raises(package.FloorlineError, match=r"bert\.pooler\.dense\.weight"):
        package.load(folder, device="cpu")

    for command in (["profile", *CPU, *ONCE], ["bench", *CPU, *ONCE], [*compare, "--ladder", "off"]):
        done = floorline.attempt(*command, folder, "--loss", "--json")
        assert done.returncode == 0, done.stderr
        assert done.stderr.count(f"are seeded and the outputs mean nothing: {', '.join(seeded)}") == 1
        document = json.loads(done.stdout)
        result = document.get("results", [document])[0]
        assert result["seeded_weights"] == seeded
    [eager] = result["baselines"]
    assert eager["max_abs_error"] <= 1e-5  # So PyTorch had the same head.


def test_a_missing_layer_is_never_seeded(floorline, tmp_path):
    folder = with_weights(TINY_BERT, tmp_path / "model", without("bert.encoder.layer.1.output.dense.bias"))
    assert "layer.1.output.dense.bias" in floorline.error("profile", folder)


@needs_checkpoints
def test_a_pretrained_bert_is_profiled_as_a_classifier(floorline):
    work = ["--head", "sequence-classification", "--batch", 2, "--seq", 512, "--loss"]
    profile = floorline.document("profile", "google-bert/bert-base-uncased", *work, *ONCE)
    assert profile["seeded_weights"] == ["classifier.weight", "classifier.bias"]
    with torch.device("meta"):
        assert (
            profile["params"] == transformers.BertForSequenceClassification(transformers.BertConfig()).num_parameters()
        )
