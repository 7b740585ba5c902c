"""The modules that sentence-transformers puts after a transformer, in plain PyTorch and under floorline's names."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class Pooling(nn.Module):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any], prompt_length: int) -> None:
        super().__init__()
        modes = config.get("pooling_mode") or [mode for flag, mode in POOLING_FLAGS.items() if config.get(flag)]
        self.modes = [modes] if isinstance(modes, str) else modes or ["mean"]
        self.prompt_length = prompt_length

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        if mask is None:
            mask = torch.ones(states.shape[:2], dtype=torch.long, device=states.device)
        ranks = mask
        if self.prompt_length or "weightedmean" in self.modes:
            places = torch.arange(1, mask.shape[1] + 1, device=mask.device) - mask.argmax(1, keepdim=True)
            mask = mask * (places > self.prompt_length)
            ranks = mask * places
        parts = [pool(states, ranks if mode == "weightedmean" else mask, mode) for mode in self.modes]
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


def pool(states: Tensor, weights: Tensor, mode: str) -> Tensor:
    if mode in ("cls", "lasttoken"):
        place = weights.argmax(1) if mode == "cls" else weights.shape[1] - 1 - weights.flip(1).argmax(1)
        return states.gather(1, place.view(-1, 1, 1).expand(-1, 1, states.shape[2])).squeeze(1)
    weights = weights.unsqueeze(2)
    if mode == "max":
        return states.masked_fill(weights == 0, float("-inf")).amax(1)
    total = weights.sum(1).float()
    divisor = total.sqrt() if mode == "mean_sqrt_len_tokens" else total
    return ((states * weights.to(states.dtype)).sum(1, dtype=torch.float32) / divisor).to(states.dtype)


class Dense(nn.Module):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        widths = config["in_features"], config["out_features"]
        self.linear = nn.Linear(*widths, bias=config.get("bias", True))
        self.activation_function = getattr(nn, config.get("activation_function", "Tanh").rpartition(".")[2])()
        self.adds_input = config.get("use_residual", False)
        self.residual = nn.Linear(*widths, bias=False) if self.adds_input and widths[0] != widths[1] else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation_function(self.linear(x))
        if not self.adds_input:
            return y
        return y + (x if self.residual is None else self.residual(x))


class LayerNorm(nn.Module):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config["dimension"])

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x)


class Normalize(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return functional.normalize(x)


AFTER_POOLING: dict[str, Callable[[dict[str, Any]], nn.Module]] = {
    "Dense": Dense,
    "Dropout": lambda config: nn.Dropout(config.get("dropout", 0.2)),
    "LayerNorm": LayerNorm,
    "Normalize": lambda _: Normalize(),
}


def add_sentence_modules(model: Any, sentence: dict[str, Any], prompt_length: int) -> list[str]:
    """Has the model give `sentence_embedding` too, and returns the names of the parameters that it gains.

    The modules become the model's children, so that its own keep their names.
    """
    own = set(model.state_dict())
    first, *rest = sentence["modules"]
    model.add_module(first["name"], Pooling(first["config"], prompt_length))
    for module in rest:
        model.add_module(module["name"], AFTER_POOLING[module["name"].partition("_")[2]](module["config"]))
    kept = sentence["truncate_dim"]

    def embed(model: Any, _arguments: object, inputs: dict[str, Tensor], outputs: Any) -> dict[str, Tensor]:
        x = getattr(model, first["name"])(outputs["last_hidden_state"], inputs.get("attention_mask"))
        for module in rest:
            x = getattr(model, module["name"])(x)
        return {**outputs, "sentence_embedding": x if kept is None else x[:, :kept]}

    model.register_forward_hook(embed, with_kwargs=True)
    return [name for name in model.state_dict() if name not in own]
