"""Every key that transformers reads from a config is honoured, is refused by name, or has no effect on outputs.

Each key is listed with a value other than its default, and is held to its class with that value.
"""

import inspect
import json
import re
import shutil

import pytest
from support import BOUNDS, CPU, ONCE, copy_with_config, relative_error

torch = pytest.importorskip("torch", reason="needs PyTorch: scripts/test --references")

import transformers  # noqa: E402
from make_tiny_models import HEADS, randomize  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402
from transformers import cache_utils, masking_utils, modeling_utils  # noqa: E402
from transformers.models.auto import auto_factory  # noqa: E402
from transformers.utils import generic  # noqa: E402

SIZES = {"vocab_size": 29, "hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
OTHER_SIZES = {"vocab_size": 31, "hidden_size": 24, "num_attention_heads": 4, "num_hidden_layers": 2}
POSITIONS = {"max_position_embeddings": 20}
WINDOWS = {"sliding_window": 2, "attention_chunk_size": 2, "layer_types": ["sliding_attention"]}

HONOURED = OTHER_SIZES | {
    "max_position_embeddings": 24,
    "id2label": {"0": "a", "1": "b", "2": "c", "3": "d"},
    "num_labels": 5,
    "problem_type": "single_label_classification",
    "pad_token_id": 4,
    "tie_word_embeddings": False,
}
# Whole files of tests are about these: test_pytorch.py, test_stored_weights.py and those of generation.
HONOURED_ELSEWHERE = {"model_type", "architectures", "transformers_weights"}
HONOURED_ELSEWHERE |= set(transformers.GenerationConfig().to_dict()) - {"pad_token_id"}
REFUSED = {
    "auto_map": {"AutoModel": "modeling_own.OwnModel"},
    "quantization_config": {"quant_method": "bitsandbytes"},
    "configuration_files": ["config.5.0.0.json"],
    "per_layer_config": {"0": {"hidden_size": 8}},
}
NO_EFFECT = {
    "_name_or_path": "elsewhere",
    "_commit_hash": "0" * 40,
    "_attn_implementation": "eager",
    "_attn_was_changed": True,
    "chunk_size_feed_forward": 1,
    "distributed_config": None,
    "dtype": "float64",  # The precision is --dtype's.
    "embedding_size": 8,
    "fusion_config": {},
    "gradient_checkpointing": False,
    "init_std": 0.5,
    "initializer_factor": 2.0,
    "initializer_range": 0.5,
    "label2id": {"x": 0},
    "num_kv_shared_layers": 0,
    "number_of_conv_states": 2,
    "output_attentions": False,
    "output_hidden_states": True,
    "return_dict": True,
    "sep_token_id": 5,
    "transformers_version": "4.0.0",
    "use_cache": False,
}
SEQUENCE_HEADS = ["masked-lm", "sequence-classification"]
BERT = {
    "sizes": SIZES | POSITIONS | {"intermediate_size": 8},
    "heads": SEQUENCE_HEADS,
    "honoured": {"intermediate_size": 12, "hidden_act": "relu", "layer_norm_eps": 0.1, "type_vocab_size": 3},
    "dropouts": ["hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"],
    "refused": {"is_decoder": True, "add_cross_attention": True, "is_causal": True},
    "no effect": WINDOWS | {"is_encoder_decoder": True},
}
LLAMA = {
    "sizes": SIZES
    | POSITIONS
    | {"num_hidden_layers": 2, "intermediate_size": 8, "num_key_value_heads": 2, "head_dim": 8, "pad_token_id": 1},
    "heads": ["causal-lm", "sequence-classification"],
    "honoured": {"intermediate_size": 12, "hidden_act": "relu", "rms_norm_eps": 0.1, "tie_word_embeddings": True}
    | {"num_key_value_heads": 1, "head_dim": 4, "rope_parameters": {"rope_type": "default", "rope_theta": 9.0}},
    "dropouts": ["attention_dropout"],
    "refused": {"attention_chunk_size": 2, "is_causal": False, "is_encoder_decoder": True},
    "no effect": {},
}
SLIDING = {"sliding_window": 2, "layer_types": ["full_attention", "sliding_attention"]}
QWEN = LLAMA | {"sizes": LLAMA["sizes"] | {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 0}}
QWEN["honoured"] = LLAMA["honoured"] | SLIDING | {"use_sliding_window": False, "max_window_layers": 1}
TYPES = {
    "llama": LLAMA
    | {
        "honoured": LLAMA["honoured"] | {"attention_bias": True, "mlp_bias": True},
        "refused": LLAMA["refused"] | WINDOWS,
        "no effect": {"pretraining_tp": 2},
    },
    "mistral": LLAMA | {"honoured": LLAMA["honoured"] | {"sliding_window": 2}, "elsewhere": {"layer_types"}},
    "qwen2": QWEN,
    "qwen3": QWEN | {"honoured": QWEN["honoured"] | {"attention_bias": True}},
    "bert": BERT,
    "roberta": BERT,
    "xlm-roberta": BERT,
    "distilbert": {
        "sizes": {"vocab_size": 29, "dim": 16, "n_heads": 2, "n_layers": 1, "hidden_dim": 8} | POSITIONS,
        "heads": [*SEQUENCE_HEADS, "question-answering"],
        "honoured": {"dim": 24, "n_heads": 4, "n_layers": 2, "hidden_dim": 12, "activation": "relu"},
        "dropouts": ["dropout", "attention_dropout", "seq_classif_dropout", "qa_dropout"],
        "refused": {"is_causal": True},
        "no effect": WINDOWS | {"is_encoder_decoder": True, "sinusoidal_pos_embds": True},
    },
    "gpt2": {
        "sizes": {"vocab_size": 29, "n_embd": 16, "n_head": 2, "n_layer": 2, "n_positions": 20, "eos_token_id": 2},
        "heads": ["causal-lm"],
        "honoured": {"n_embd": 24, "n_head": 4, "n_layer": 1, "n_positions": 24, "n_inner": 12}
        | {"activation_function": "relu", "layer_norm_epsilon": 0.1}
        | {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True},
        "dropouts": ["resid_pdrop", "embd_pdrop", "attn_pdrop"],
        "refused": WINDOWS | {"add_cross_attention": True, "is_causal": False, "is_encoder_decoder": True},
        # All but the first are of heads that are refused.
        "no effect": {"reorder_and_upcast_attn": True, "classifier_dropout": 0.5, "hidden_dropout": 0.5}
        | {"summary_type": "mean", "summary_use_proj": False, "summary_activation": "tanh"}
        | {"summary_proj_to_labels": False, "summary_first_dropout": 0.5, "summary_last_dropout": 0.5},
    },
    "bart": {
        "sizes": {"vocab_size": 29, "d_model": 16}
        | POSITIONS
        | {f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")},
        "heads": ["seq2seq-lm", "sequence-classification"],
        "honoured": {"d_model": 24, "activation_function": "relu", "scale_embedding": True, "num_hidden_layers": 1}
        | {"decoder_start_token_id": 0, "eos_token_id": 7}
        | {f"{side}_{key}": 1 for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")},
        "dropouts": ["dropout", "attention_dropout", "activation_dropout", "classifier_dropout"],
        "refused with dropout": {"encoder_layerdrop": 0.5, "decoder_layerdrop": 0.5},
        "refused": WINDOWS | {"is_causal": True, "is_encoder_decoder": False},
        "no effect": {"is_decoder": True},
    },
}
EACH_TYPE = pytest.mark.parametrize("model_type", TYPES)
INPUTS = {"input_ids": torch.tensor([[0, 9, 4, 7, 11, 2], [0, 8, 7, 2, 1, 1]])}
INPUTS["attention_mask"] = torch.tensor([[1] * 6, [1] * 4 + [0] * 2])


def keys_of(model_type):
    """The config's own, and any other that the model's code or the code that loads it looks for."""
    config = transformers.AutoConfig.for_model(model_type)
    own = inspect.getsource(inspect.getmodule(transformers.MODEL_MAPPING[type(config)]))
    shared = "".join(map(inspect.getsource, [modeling_utils, masking_utils, cache_utils, generic, auto_factory]))
    looked_for = re.findall(r'(?:get|has)attr\((?:self\.)?\w*config, "(\w+)"', own + shared)
    return {*config.to_dict(), *config.attribute_map, *looked_for, *re.findall(r"\bconfig\.([a-z_]+)\b", own)}


class Checkpoint:
    def __init__(self, program, folder, model_type, head, changes=None):
        self.program, self.folder, self.head = program, folder, head
        settings = transformers.AutoConfig.for_model(model_type, **TYPES[model_type]["sizes"]).to_dict()
        settings = {key: value for key, value in settings.items() if key not in ("id2label", "label2id", "layer_types")}
        settings |= changes or {}
        shutil.rmtree(folder, ignore_errors=True)
        randomize(HEADS[head].from_config(transformers.AutoConfig.for_model(**settings))).save_pretrained(folder)
        (folder / "config.json").write_text(json.dumps(settings))  # As it was given, before any alias is resolved.
        self.arguments = ["run", folder, "--head", head, "--tensors", folder / "in.safetensors", *CPU, *ONCE]
        save_file(INPUTS, folder / "in.safetensors")

    def change(self, **changes):
        copy_with_config(self.folder, self.folder.with_name("changed"), **changes)
        changed = object.__new__(Checkpoint)
        vars(changed).update(vars(self), folder=self.folder.with_name("changed"))
        changed.arguments = ["run", changed.folder, *self.arguments[2:]]
        return changed

    def first_output(self, outputs):
        return outputs["start_logits" if self.head == "question-answering" else "logits"]

    def theirs(self):
        model = HEADS[self.head].from_pretrained(self.folder, dtype=torch.float32)
        with torch.no_grad():
            return self.first_output(model(**INPUTS))

    def ours(self, *options):
        self.program.text(*self.arguments, "--save", self.folder.with_name("out.safetensors"), *options)
        return self.first_output(load_file(self.folder.with_name("out.safetensors"))).clone()

    def error_from(self, found, expected):
        return relative_error(found, expected, INPUTS["attention_mask"])


@EACH_TYPE
def test_every_key_is_in_one_class(model_type):
    own = TYPES[model_type]
    honoured = {*HONOURED, *own["honoured"], *own["dropouts"], *own.get("elsewhere", ())}
    refused = {*REFUSED, *own["refused"], *own.get("refused with dropout", ())}
    no_effect = {*NO_EFFECT, *own["no effect"]}
    assert not honoured & refused and not honoured & no_effect and not refused & no_effect
    of_other_types = {"attention_dropout"}  # The loader asks any model for it, to advise on FlashAttention.
    assert keys_of(model_type) - honoured - HONOURED_ELSEWHERE - refused - no_effect - of_other_types == set()


@EACH_TYPE
def test_honoured_keys_give_transformers_outputs(floorline, tmp_path, model_type):
    own = TYPES[model_type]
    language_head, *others = own["heads"]
    for key, value in (HONOURED | own["honoured"]).items():
        is_of_classifier = others and key in ("id2label", "num_labels", "problem_type", "eos_token_id")
        head = others[0] if is_of_classifier else language_head
        checkpoint = Checkpoint(floorline, tmp_path / "model", model_type, head, {key: value})
        assert checkpoint.error_from(checkpoint.ours(), checkpoint.theirs()) <= BOUNDS["fp32"], key


@EACH_TYPE
def test_each_rate_of_dropout_acts_alone(floorline, tmp_path, model_type):
    own = TYPES[model_type]
    none = dict.fromkeys(own["dropouts"], 0.0)
    for key in own["dropouts"]:
        head = own["heads"][-1 if key == "qa_dropout" else min(1, len(own["heads"]) - 1)]
        without = Checkpoint(floorline, tmp_path / "model", model_type, head, none)
        expected = without.theirs()
        assert without.error_from(without.ours(), expected) <= BOUNDS["fp32"]
        assert "every dropout rate in the model's config is 0" in floorline.error(*without.arguments, "--dropout")
        assert without.error_from(without.change(**{key: 0.5}).ours("--dropout"), expected) > 1e-3, key


@EACH_TYPE
def test_refused_keys_are_named(floorline, tmp_path, model_type):
    own = TYPES[model_type]
    checkpoint = Checkpoint(floorline, tmp_path / "model", model_type, own["heads"][0])
    for key, value in (REFUSED | own["refused"]).items():
        assert f'config.json: "{key}"' in floorline.error(*checkpoint.change(**{key: value}).arguments)
    for key, value in own.get("refused with dropout", {}).items():
        changed = checkpoint.change(**{key: value})
        assert f'config.json: "{key}"' in floorline.error(*changed.arguments, "--dropout")
        assert changed.error_from(changed.ours(), changed.theirs()) <= BOUNDS["fp32"]


@EACH_TYPE
def test_the_other_keys_change_neither_sides_outputs(floorline, tmp_path, model_type):
    own = TYPES[model_type]
    for head in own["heads"]:
        checkpoint = Checkpoint(floorline, tmp_path / "model", model_type, head)
        expected, changed = checkpoint.theirs(), checkpoint.change(**NO_EFFECT | own["no effect"])
        assert checkpoint.error_from(changed.theirs(), expected) <= 1e-6
        assert checkpoint.error_from(changed.ours(), expected) <= BOUNDS["fp32"]
