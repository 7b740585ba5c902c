"""A model in memory travels as its config and weights. This refuses one that is more than those."""

import copy
from collections.abc import Iterator
from typing import Any, NoReturn

import torch
from torch import nn

from ._patches import find_patch, home_of, is_replacement, is_stock_class
from ._program import FloorlineError

_HOOKS = ("forward_pre_hooks", "forward_hooks", "backward_pre_hooks", "backward_hooks")
_OWN_HOOKS = "transformers.utils.output_capturing"  # They stay, idle, after one call with output_hidden_states.
_FRESH = "Give one as from_pretrained makes it."


def refuse(model: Any, cause: str, remedy: str) -> NoReturn:
    raise FloorlineError(f"{type(model).__name__} cannot be run as it is: {cause}. {remedy}")


def transformers_models(module: nn.Module, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The outermost, with the prefix of their modules' names."""
    if any(kind.__name__ == "PreTrainedModel" for kind in type(module).__mro__):
        yield prefix, module
    else:
        for name, child in module.named_children():
            yield from transformers_models(child, f"{prefix}{name}.")


def require_stock(model: nn.Module) -> None:
    modules = {name or "it": module for name, module in model.named_modules()}
    for name, module in modules.items():
        _require_stock_class(model, name, module)
        _require_no_hook(model, name, module)
    for kind in dict.fromkeys(map(type, modules.values())):
        if patch := find_patch(kind):
            refuse(model, f"{patch} has been replaced", "Undo that patch first.")
    for hooks in _HOOKS:
        if getattr(nn.modules.module, f"_global_{hooks}"):
            refuse(model, f"all modules have global {hooks.replace('_', ' ')}", "Remove them first.")
    for name, weight in model.named_parameters():
        if type(weight) is not nn.Parameter or weight.layout != torch.strided or weight.is_meta:
            refuse(model, f"{name} is not a plain, dense tensor with values", _FRESH)
    if not (inner_models := list(transformers_models(model))):
        refuse(model, "it holds no transformers model", "Give one that does.")
    for prefix, inner in inner_models:
        _require_built_from_its_config(model, prefix, inner)


def _require_stock_class(model: nn.Module, name: str, module: nn.Module) -> None:
    if hasattr(module, "_orig_mod") or module._compiled_call_impl is not None:
        remedy = 'Give the model as it was before, and for compare add against="eager,compile".'
        refuse(model, f"{name} has been through torch.compile", remedy)
    if isinstance(module, torch.jit.ScriptModule):
        remedy = 'Give the model as it was before, and for compare add against="eager,torchscript".'
        refuse(model, f"{name} is TorchScript", remedy)
    if not is_stock_class(kind := type(module)):
        cause = f"{name} is a {kind.__module__}.{kind.__name__}, which is no stock layer or model"
        refuse(model, cause, "Take off wrappers, and merge adapters and parametrizations into the weights.")


def _require_no_hook(model: nn.Module, name: str, module: nn.Module) -> None:
    for hooks in _HOOKS:
        if any(home_of(hook) != _OWN_HOOKS for hook in getattr(module, f"_{hooks}").values()):
            refuse(model, f"{name} has {hooks.replace('_', ' ')}", "Remove them first.")
    for attribute, value in vars(module).items():
        method = getattr(type(module), attribute, None)
        is_put_back = getattr(value, "__func__", None) is method and getattr(value, "__self__", None) is module
        if callable(method) and not isinstance(method, type) and not is_put_back:
            patcher = "accelerate's hook" if hasattr(module, "_hf_hook") else "a patch"
            refuse(model, f"{name} has {patcher} on its {attribute}", "Remove that first.")


def _require_built_from_its_config(model: nn.Module, prefix: str, inner: Any) -> None:
    config = copy.deepcopy(inner.config)
    if config._attn_implementation not in ("sdpa", "eager"):  # The others ask for a GPU, or for their packages.
        config._attn_implementation = "sdpa" if inner._supports_sdpa else "eager"
    with torch.device("meta"):
        twin = type(inner)(config)
    if getattr(inner.base_model, "pooler", True) is None:  # add_pooling_layer=False, which the weights tell.
        twin.base_model.pooler = None
    found, expected = _describe(inner), _describe(twin)
    for name in expected | found:
        is_extra_attribute = name not in expected and name not in dict(inner.named_modules()) | inner.state_dict()
        if not is_extra_attribute and found.get(name) != expected.get(name):
            cause = f"{prefix}{name} is {found.get(name, 'missing')}, and by its config {expected.get(name, 'absent')}"
            refuse(
                model, cause, "Build the model from a config that says so, as from_pretrained(name, key=value) does."
            )
    distinct = dict(inner.named_parameters())
    for name, _ in twin.named_parameters():
        if name not in distinct:
            refuse(model, f"{prefix}{name} is shared with another module, and by its config is not", _FRESH)


def _describe(model: nn.Module) -> dict[str, str]:
    """Each module, weight and setting in words, by its name."""
    words = {}
    for name, module in model.named_modules(remove_duplicate=False):
        prefix = f"{name}." if name else ""
        words[name] = f"a {type(module).__name__}"
        for key, weight in module.named_parameters(recurse=False):
            words[prefix + key] = f"of shape {list(weight.shape)}"
        for key, value in vars(module).items():
            if key.startswith("_") or key in ("training", "name_or_path", "gradient_checkpointing"):
                continue
            if isinstance(value, bool | int | float | str | tuple | None):
                words[prefix + key] = repr(value)
            elif callable(value):
                words[prefix + key] = "patched" if is_replacement(value) else getattr(value, "__name__", "a function")
    return words
