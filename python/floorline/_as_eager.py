"""How PyTorch runs a model in memory matters only to `compare`, whose baselines must run it the same way."""

from typing import Any

import torch

from ._stock import refuse, transformers_models


def implied_options(model: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options under which a baseline is this model. Refuses it if there are none."""
    if torch.is_autocast_enabled(model.device.type):
        refuse(model, "autocast is on", 'Leave its block, and for 16 bits give dtype="fp16" or "bf16".')
    if options.get("backward"):
        for name, weight in model.named_parameters():
            if not weight.requires_grad or weight._backward_hooks or weight._post_accumulate_grad_hooks:
                state = "has a gradient hook" if weight.requires_grad else "is frozen"
                refuse(model, f"{name} {state}", "backward=True times plain gradients of all weights, so undo that.")
    implied: dict[str, Any] = {}
    for _, inner in transformers_models(model):
        _require_a_plain_pass(model, inner, options)
        implied |= _options_for_attention(model, inner, options.get("against"))
    return implied


def _require_a_plain_pass(model: Any, inner: Any, options: dict[str, Any]) -> None:
    if any(module.training for module in inner.modules()) and not options.get("dropout"):
        refuse(model, "it is in training mode", "Call its eval(), or give backward=True and dropout=True.")
    if inner.is_gradient_checkpointing and options.get("backward"):
        refuse(model, "it has gradient checkpointing", "Call its gradient_checkpointing_disable().")
    for key in ("output_attentions", "output_hidden_states"):
        if getattr(inner.config, key):
            refuse(model, f"its config has {key}, which neither side would compute", "Set that to False.")


def _options_for_attention(model: Any, inner: Any, against: Any) -> dict[str, Any]:
    attention = inner.config._attn_implementation
    if attention not in ("sdpa", "eager"):
        refuse(model, f"its attention is {attention}, which no baseline has", 'Use attn_implementation="sdpa".')
    if attention == "sdpa" or not inner._supports_sdpa:
        return {}
    if not against:
        return {"against": "eager-attention"}
    if {"eager-attention", "all"}.isdisjoint(against.split(",") if isinstance(against, str) else against):
        refuse(model, 'it has attn_implementation="eager"', 'Add "eager-attention" to against, or use "sdpa".')
    return {}
