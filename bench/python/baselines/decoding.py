"""Greedy generation. For its check, a baseline is fed floorline's tokens, so that one near tie cannot send the two
down different texts; what it would have chosen, and its last logits, are then compared."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .versions import has_tuples_for_a_cache, last_logits_only
from .work import Convert


def as_given(inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """An encoder's positions take no notice of the mask, so its tokens may not move."""
    ids = inputs["input_ids"]
    return ids, inputs.get("attention_mask", torch.ones_like(ids)).long()


def padded_on_the_left(inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The prompts without their masked tokens, and the mask that goes with that."""
    ids, mask = as_given(inputs)
    mask, order = mask.sort(dim=1, stable=True)
    longest = int(mask.sum(1).max())
    return ids.gather(1, order)[:, -longest:].contiguous(), mask[:, -longest:].contiguous()


class FixedCache:
    """Stands in for transformers' cache, over tensors of one size for all passes."""

    def __init__(self, tensors: Sequence[Tensor], slots: Tensor) -> None:
        self.tensors, self.slots = list(tensors), slots

    def get_seq_length(self, *_: object) -> int:
        """It only sets defaults for the positions and the mask, and both are given."""
        return 0

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: object, **__: object) -> tuple[Tensor, Tensor]:
        for index, new in ((2 * layer, keys), (2 * layer + 1, values)):
            self.tensors[index] = self.tensors[index].index_copy_(2, self.slots, new)
        return self.tensors[2 * layer], self.tensors[2 * layer + 1]


def cache_shape(config: Any, sequences: int, slots: int) -> tuple[int, ...]:
    heads = config.num_attention_heads
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    return sequences, getattr(config, "num_key_value_heads", None) or heads, slots, head_size


def sliding_window(config: Any) -> int | None:
    """Mistral's is on every layer, and Qwen's on those that layer_types names."""
    has_such_layers = config.model_type.startswith("qwen") and "sliding_attention" in (
        getattr(config, "layer_types", None) or ()
    )
    return config.sliding_window if config.model_type == "mistral" or has_such_layers else None


class Step(nn.Module):  # type: ignore[misc]
    """One pass. It returns the logits, and then the arguments of the next pass."""

    def __init__(self, model: Any, visible: Tensor) -> None:
        super().__init__()
        self.model, self.options = model, last_logits_only(model)
        self.window, self.slides_everywhere = sliding_window(model.config), model.config.model_type == "mistral"
        self.lowest: float = torch.finfo(model.dtype).min
        self.register_buffer("all_slots", torch.arange(visible.shape[1], device=visible.device))
        padding = torch.zeros_like(visible, dtype=model.dtype).masked_fill(visible == 0, self.lowest)
        self.register_buffer("padding", padding[:, None, None, :])

    def forward(self, ids: Tensor, positions: Tensor, slots: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        cache = FixedCache(tensors, slots)
        logits = self.logits(ids, positions, cache)[:, -1]
        return logits, logits.argmax(1, keepdim=True), positions[:, -1:] + 1, slots[-1:] + 1, *cache.tensors

    def logits(self, ids: Tensor, positions: Tensor, cache: FixedCache) -> Tensor:
        slots = cache.slots
        mask = self.padding.masked_fill(self.all_slots > slots[:, None], self.lowest)
        if ids.shape[1] > 1:  # Padding sees itself, since some kernels make NaN of a row that sees nothing.
            mask = mask.masked_fill(self.all_slots == slots[:, None], 0)
        if self.window:  # transformers adds no window to a mask that it is given whole.
            sliding = mask.masked_fill(self.all_slots <= slots[:, None] - self.window, self.lowest)
            mask = sliding if self.slides_everywhere else {"full_attention": mask, "sliding_attention": sliding}
        return self.model(
            input_ids=ids, position_ids=positions, attention_mask=mask, past_key_values=cache, **self.options
        ).logits


class AppendingStep(Step):
    """For an older transformers, which takes no cache object: it appends the new keys to those that it is given."""

    def logits(self, ids: Tensor, positions: Tensor, cache: FixedCache) -> Tensor:
        visible, count = self.padding[:, 0, 0] == 0, ids.shape[1]
        if count > 1:
            past, mask = None, visible[:, :count]
        else:  # All slots but the last, so that with the new key there are no more than the model has positions.
            kept = [tensor[:, :, :-1] for tensor in cache.tensors]
            past = tuple(zip(kept[::2], kept[1::2]))  # noqa: B905 (torch 2.4 cannot compile `strict`)
            mask = torch.cat([(visible & (self.all_slots < cache.slots))[:, :-1], torch.ones_like(visible[:, :1])], 1)
        states, layers = self.model.transformer(
            ids, past, attention_mask=mask.long(), position_ids=positions, use_cache=True, return_dict=False
        )
        for layer, (keys, values) in enumerate(layers):
            cache.update(keys[:, :, -count:], values[:, :, -count:], layer)
        return self.model.lm_head(states[:, -1:])


class Decoding:
    """The loop that every mode can run: one shape for the prompts, and one for each token after them."""

    def __init__(self, model: Any, inputs: dict[str, Tensor], new_tokens: int, convert: Convert) -> None:
        ids, mask = padded_on_the_left(inputs)
        (sequences, length), config = ids.shape, model.config
        self.chosen = ids.new_zeros(sequences, new_tokens)
        appends = has_tuples_for_a_cache(model)
        spare = 0 if appends else -(length + new_tokens - 1) % 8  # Else attention pads the mask anew in every layer.
        visible = torch.cat([mask, mask.new_ones(sequences, new_tokens - 1 + spare)], 1)
        shape = cache_shape(config, sequences, visible.shape[1])
        cache = [ids.new_zeros(shape, dtype=model.dtype) for _ in range(2 * config.num_hidden_layers)]
        for tensor in cache:  # Else torch.compile makes no CUDA graph of a module that writes to it.
            torch._dynamo.mark_static_address(tensor)

        positions, slots = (mask.cumsum(1) - 1).clamp(min=0), torch.arange(length, device=ids.device)
        self.arguments = (ids, positions, slots, *cache)
        step = (AppendingStep if appends else Step)(model, visible).eval()
        self.prefill = convert(step, self.arguments)
        if new_tokens > 1:
            self.decode = convert(step, tuple(step(*self.arguments)[1:]))

    def run(self, forced: Tensor | None = None) -> Tensor:
        logits, ids, *state = self.prefill(*self.arguments)
        for index in range(self.chosen.shape[1] - 1):
            self.chosen[:, index : index + 1] = ids
            logits, ids, *state = self.decode(ids if forced is None else ids.copy_(forced[:, index, None]), *state)
        self.chosen[:, -1:] = ids
        return logits

    def outputs(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"logits": self.run(expected["tokens"]), "tokens": self.chosen}


class EncoderDecoding:
    """The encoder once, and then the decoder token by token, on transformers' growing cache."""

    def __init__(self, model: Any, inputs: dict[str, Tensor], new_tokens: int) -> None:
        self.model = model
        self.ids, mask = as_given(inputs)
        self.mask = None if mask.all() else mask
        self.start = self.ids.new_full((len(mask), 1), model.config.decoder_start_token_id)
        self.chosen = self.ids.new_zeros(len(mask), new_tokens)

    def run(self, forced: Tensor | None = None) -> Tensor:
        encoded = self.model.get_encoder()(input_ids=self.ids, attention_mask=self.mask)
        ids, cache = self.start, None
        for index in range(self.chosen.shape[1]):
            step = self.model(
                encoder_outputs=encoded,
                attention_mask=self.mask,
                decoder_input_ids=ids,
                past_key_values=cache,
                use_cache=True,
            )
            self.chosen[:, index] = step.logits[:, -1].argmax(1)
            ids, cache = (self.chosen if forced is None else forced)[:, index, None], step.past_key_values
        return step.logits[:, -1]

    def outputs(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"logits": self.run(expected["tokens"]), "tokens": self.chosen}


class Generate:
    """transformers' own loop, with its growing cache."""

    def __init__(self, model: Any, inputs: dict[str, Tensor], new_tokens: int) -> None:
        self.model = model
        model.generation_config = type(model.generation_config)(  # With no end token, as both sides make every token.
            max_new_tokens=new_tokens, do_sample=False, use_cache=True, pad_token_id=0
        )
        model.config.eos_token_id = None
        has_encoder = model.config.is_encoder_decoder
        if has_encoder:
            model.generation_config.decoder_start_token_id = model.config.decoder_start_token_id
        self.ids, self.mask = (as_given if has_encoder else padded_on_the_left)(inputs)
        self.given = 1 if has_encoder else self.ids.shape[1]

    def run(self, **options: object) -> Any:
        return self.model.generate(input_ids=self.ids, attention_mask=self.mask, **options)

    def outputs(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        def allowed(sequence: int, so_far: Tensor) -> list[int]:
            return [int(expected["tokens"][sequence, len(so_far) - self.given])]

        logits = self.run(prefix_allowed_tokens_fn=allowed, output_logits=True, return_dict_in_generate=True).logits
        return {"logits": logits[-1], "tokens": torch.stack([each.argmax(1) for each in logits], 1)}
