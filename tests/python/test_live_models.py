"""A model in memory is taken as it is, or refused."""

import contextlib
import functools
import importlib
from unittest import mock

import floorline as package
import pytest
from support import ROOT, TINY_BERT, relative_error

torch = pytest.importorskip("torch", reason="needs PyTorch: scripts/test --references")
transformers = pytest.importorskip("transformers", reason="needs PyTorch: scripts/test --references")
nn, IDS = torch.nn, torch.tensor([[2, 5, 6, 3]])
bert_code = importlib.import_module("transformers.models.bert.modeling_bert")
prune = importlib.import_module("torch.nn.utils.prune")


def bert(**options):
    return transformers.AutoModelForSequenceClassification.from_pretrained(TINY_BERT, **options)


def layer(model):
    return model.bert.encoder.layer[1]


def idle(*_):
    return None


def wrapped(function):
    return functools.wraps(function)(lambda *arguments, **options: function(*arguments, **options))


def patch(owner, name, replace=wrapped):
    return mock.patch.object(owner, name, replace(getattr(owner, name)))


class Own(transformers.BertForSequenceClassification):
    pass


class Packed(torch.Tensor):
    pass


# Each changes the model, or returns another, or a context in which it is changed.
CHANGES = {
    "it has been through torch.compile.*eager,compile": torch.compile,
    "it has been through torch.compile": lambda model: model.compile(),
    "layer.1 has been through torch.compile": lambda model: layer(model).compile(),
    "bert has been through torch.compile": lambda model: model.add_module("bert", torch.compile(model.bert)),
    "patch on its forward": lambda model: setattr(model, "forward", torch.compile(model.forward)),
    "classifier is TorchScript": lambda model: model.add_module("classifier", torch.jit.script(model.classifier)),
    "pooler is a torch.fx": lambda model: model.bert.add_module("pooler", torch.fx.symbolic_trace(model.bert.pooler)),
    "DataParallel, which is no stock": nn.DataParallel,
    "only holds a transformers model": nn.Sequential,
    "holds no transformers model": lambda model: model.classifier,
    "Own, which is no stock": lambda model: Own(model.config).eval(),
    "it has forward hooks": lambda model: model.register_forward_hook(idle),
    "layer.1 has forward pre hooks": lambda model: layer(model).register_forward_pre_hook(idle),
    "layer.1 has backward hooks": lambda model: layer(model).register_full_backward_hook(idle),
    "global forward hooks": lambda _: nn.modules.module.register_module_forward_hook(idle),
    "layer.1 has a patch on its feed_forward_chunk": lambda model: patch(layer(model), "feed_forward_chunk"),
    "BertOutput.forward has been replaced": lambda _: patch(bert_code.BertOutput, "forward"),
    "BertPooler.forward has been replaced": lambda _: patch(bert_code.BertPooler, "forward", torch.compile),
    "Tanh.forward has been replaced": lambda _: mock.patch.object(nn.Tanh, "forward", nn.Identity.forward),
    "BertLayer.feed_forward_chunk has been": lambda _: patch(bert_code.BertLayer, "feed_forward_chunk"),
    "apply_chunking_to_forward has been": lambda _: patch(bert_code, "apply_chunking_to_forward"),
    "functional.layer_norm has been": lambda _: patch(nn.functional, "layer_norm"),
    "functional.scaled_dot_product_attention has": lambda _: patch(nn.functional, "scaled_dot_product_attention"),
    "__call__ has been replaced": lambda _: patch(nn.Module, "__call__"),
    "act_fn.act is relu": lambda model: setattr(layer(model).intermediate.intermediate_act_fn, "act", torch.relu),
    "activation is a ReLU, and by its config a Tanh": lambda m: m.bert.pooler.add_module("activation", nn.ReLU()),
    "layer.1 is missing": lambda model: model.bert.encoder.layer.__delitem__(1),
    "adapter is a Linear, and by its config absent": lambda model: model.add_module("adapter", nn.Linear(2, 2).eval()),
    r"classifier.weight is of shape \[5, ": lambda model: model.add_module("classifier", nn.Linear(33, 5)),
    "is shared with another": lambda model: setattr(layer(model), "output", model.bert.encoder.layer[0].output),
    "LayerNorm.eps is 0.5": lambda model: setattr(layer(model).output.LayerNorm, "eps", 0.5),
    "and by its config a ReLU": lambda model: setattr(model.config, "hidden_act", "relu"),
    "torch.ao.nn.quantized": lambda model: torch.ao.quantization.quantize_dynamic(model, {nn.Linear}),
    "classifier has forward pre hooks": lambda model: prune.l1_unstructured(model.classifier, "weight", 0.5) and None,
    "ParametrizedLinear": lambda model: nn.utils.parametrizations.weight_norm(model.classifier) and None,
    "bias is not a plain": lambda m: setattr(m.classifier, "bias", nn.Parameter(torch.ones(3).as_subclass(Packed))),
    "tensor with values": lambda model: model.to("meta"),
    "torch.float16 and torch.float32. Give dtype=": lambda model: layer(model).half() and None,
    "in torch.float64": lambda model: model.double(),
}
ONLY_IN_PYTORCH = {
    "training mode": (lambda model: model.train(), {}),
    "autocast is on": (lambda _: torch.autocast("cpu"), {}),
    "output_hidden_states": (lambda _: bert(output_hidden_states=True), {}),
    "flash_attention_2": (lambda model: setattr(model.config, "_attn_implementation", "flash_attention_2"), {}),
    'Add "eager-attention"': (lambda _: bert(attn_implementation="eager"), {"against": ["eager", "compile"]}),
    "is frozen": (lambda model: layer(model).requires_grad_(False) and None, {"backward": True}),
    "gradient hook": (lambda model: model.classifier.bias.register_hook(idle), {"backward": True}),
    "gradient checkpointing": (lambda model: setattr(layer(model), "gradient_checkpointing", True), {"backward": True}),
}


@contextlib.contextmanager
def changed_by(change):
    result = change(model := bert())
    with result if hasattr(result, "__enter__") else contextlib.nullcontext():
        yield result if isinstance(result, nn.Module) else model


@pytest.mark.parametrize("words", CHANGES)
def test_a_model_that_is_more_than_its_config_and_weights_is_refused(words):
    with changed_by(CHANGES[words]) as model:
        for call in (package.compare, package.profile, package.bench, package.load):
            with pytest.raises(package.FloorlineError, match=f"cannot be run as it is: .*{words}"):
                call(model)


@pytest.mark.parametrize("words", ONLY_IN_PYTORCH)
def test_compare_refuses_a_model_that_its_baseline_would_run_otherwise(words):
    change, options = ONLY_IN_PYTORCH[words]
    with changed_by(change) as model:
        with pytest.raises(package.FloorlineError, match=words):
            package.compare(model, **options)
        assert package.load(model).head == "sequence-classification"


def test_a_replaced_attention_function_is_refused():
    registry = getattr(bert_code, "ALL_ATTENTION_FUNCTIONS", None)
    if registry is None:  # An older transformers has a class for each.
        replaced = patch(bert_code.BertSdpaSelfAttention, "forward")
    else:
        replaced = mock.patch.dict(registry._local_mapping, sdpa=wrapped(registry["sdpa"]))
    with replaced, pytest.raises(package.FloorlineError, match="has been replaced"):
        package.load(bert())


def test_eager_attention_is_timed_as_that():
    result = package.compare(bert(attn_implementation="eager"), IDS, warmup=0, runs=1, rounds=1)
    assert [(side["name"], side["agrees"]) for side in result["results"][0]["baselines"]] == [("eager-attention", True)]
    with pytest.raises(ValueError, match="differ in attention"):
        package.compare([bert(attn_implementation="eager"), bert()])


@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta", "gpt2", "bart"])
def test_a_stock_model_is_taken_after_ordinary_use(name):
    model = transformers.AutoModel.from_pretrained(ROOT / f"tests/fixtures/tiny-{name}")
    model(IDS, output_hidden_states=True).last_hidden_state.sum().backward()
    model.register_forward_hook(idle).remove()
    model.forward = model.forward  # What undoing a patch leaves.
    model.note = "mine"
    model.resize_token_embeddings(model.config.vocab_size + 3)
    if name == "bert":
        model.pooler = None
    found = package.load(model).run(IDS)["last_hidden_state"]
    assert relative_error(found, model(IDS).last_hidden_state.detach()) < 1e-4


def test_a_dtype_that_is_given_holds_for_all_weights():
    model = bert()
    layer(model).half()
    found = package.load(model, dtype="fp32").run(IDS)["logits"]
    assert relative_error(found, model.float()(IDS).logits.detach()) < 1e-4
