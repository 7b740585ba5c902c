"""Builds the PyTorch model that floorline is running, from the same files."""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn

from .old_configs import ROTARY_TYPES, readable_config
from .sentence import add_sentence_modules
from .setting import TYPES, CannotRun, Setting
from .versions import dtype_keyword

CLASSES = {
    "none": "AutoModel",
    "sentence-embedding": "AutoModel",
    "sequence-classification": "AutoModelForSequenceClassification",
    "token-classification": "AutoModelForTokenClassification",
    "question-answering": "AutoModelForQuestionAnswering",
    "masked-lm": "AutoModelForMaskedLM",
    "causal-lm": "AutoModelForCausalLM",
    "seq2seq-lm": "AutoModelForSeq2SeqLM",
}


def import_classes(model_type: str) -> None:
    """transformers imports a model's code at its first use, which takes seconds."""
    if model_type != "mnist":
        import transformers

        if model_type in transformers.CONFIG_MAPPING:  # Else loading says which release it needs.
            transformers.MODEL_MAPPING[transformers.CONFIG_MAPPING[model_type]]


def load_mnist_net(weights: Path) -> tuple[Any, list[str]]:
    from train_mnist import Net  # It is among the examples, which a benchmark script does not have on its path.

    net, file = Net(), weights / "model.safetensors" if weights.is_dir() else weights
    missing = net.load_state_dict(load_file(file), strict=False).missing_keys
    return net, [name for name in missing if not name.endswith("num_batches_tracked")]


def load_transformer(request: dict[str, Any], setting: Setting, attention: str | None) -> tuple[Any, list[str]]:
    import transformers  # It takes seconds, and the MNIST net does without.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    keys = readable_config(request["config"]) | {"use_cache": False, "return_dict": True}
    config = transformers.AutoConfig.for_model(**keys)
    config.output_attentions = config.output_hidden_states = False
    if request["head"] == "question-answering":
        config.num_labels = 2
    model_class = getattr(transformers, CLASSES[request["head"]])
    options = {dtype_keyword(): TYPES[setting.dtype], "attn_implementation": attention}
    if request["weights"] is None:
        return model_class.from_config(config, **options), []
    model, report = model_class.from_pretrained(
        request["weights"],
        config=config,
        generation_config=transformers.GenerationConfig(),  # Both sides decode plainly, whatever the checkpoint's says.
        use_safetensors=True,
        output_loading_info=True,
        **options,
    )
    missing = list(report["missing_keys"])
    if hasattr(model, "pooler") and "pooler_output" not in request["outputs"]:
        model.pooler = None
        missing = [name for name in missing if not name.startswith("pooler.")]
    return model, missing


def place(model: Any, setting: Setting) -> None:
    """Rotary frequencies stay in fp32, as from_pretrained leaves them. Rounding them spoils far positions."""
    frequencies = {name: buffer for name, buffer in model.named_buffers() if name.endswith("inv_freq")}
    model.to(setting.device, TYPES[setting.dtype])
    for name, buffer in frequencies.items():
        module, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(module), attribute, buffer.to(setting.device))


def load_model(request: dict[str, Any], setting: Setting, attention: str | None, prompt_length: int = 0) -> Any:
    if request["config"]["model_type"] == "mnist":
        model, missing = load_mnist_net(Path(request["weights"]))
    else:
        model, missing = load_transformer(request, setting, attention)
    if "sentence" in request:
        missing += add_sentence_modules(model, request["sentence"], prompt_length)
    if "added_weights" in request:
        added = load_file(request["added_weights"])
        model.load_state_dict(added, strict=False)
        missing = [name for name in missing if name not in added]
    if missing:
        raise CannotRun(f"not comparable: PyTorch found no {min(missing)} among the weights.")

    place(model, setting)
    model.train(request["dropout"])
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):  # floorline's always use their running statistics.
            module.eval()
    # Loaded weights may be views of the file: small pages at odd addresses, which would slow PyTorch down.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
    return model


def mark_padding(config: Any, inputs: dict[str, Tensor]) -> None:
    """A decoder's classifier finds each last token by the padding id alone, where floorline also reads the mask. So
    masked tokens get that id, as from a tokenizer. A config with none gets one that the batch does not use."""
    if config.model_type not in ROTARY_TYPES:
        return
    ids, vocabulary = inputs["input_ids"], range(config.vocab_size)
    is_real = inputs.get("attention_mask", ids.new_ones(ids.shape)) != 0
    if config.pad_token_id is None or config.pad_token_id not in vocabulary:
        used = set(ids[is_real].tolist())
        config.pad_token_id = next((token for token in vocabulary if token not in used), None)
    if config.pad_token_id is None:
        raise CannotRun("transformers' classifier needs a padding id. Set pad_token_id in the config.")
    ids[~is_real] = config.pad_token_id
