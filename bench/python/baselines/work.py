"""One run of a model, as calls of a module that takes tensors by position, so that every mode can capture it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch  # noqa: F401 (what torch 2.4 compiles looks for this name here)
from torch import Tensor, nn
from torch.nn import functional

GRADIENT = "grad."
Call = Callable[..., Sequence[Tensor]]
# Makes a mode's version of a module, for arguments of these shapes.
Convert = Callable[[nn.Module, Sequence[Tensor]], Call]


class Work(Protocol):
    def run(self) -> object: ...

    def outputs(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        """Under floorline's names. `expected` has floorline's own."""
        ...


class TextPass(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, input_names: list[str], output_names: list[str]) -> None:
        super().__init__()
        self.model, self.input_names, self.output_names = model, input_names, output_names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = self.model(**dict(zip(self.input_names, inputs, strict=True)))
        return tuple(outputs[name] for name in self.output_names)


class ImagePass(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor, labels: Tensor | None = None) -> list[Tensor]:
        logits = self.model(pixel_values)
        if labels is None:
            return [logits]
        return [logits, functional.nll_loss(logits, labels.flatten())]


class Forward:
    def __init__(self, model: Any, inputs: dict[str, Tensor], output_names: list[str], convert: Convert) -> None:
        self.output_names = output_names
        names = sorted(inputs, key=lambda name: name == "labels")
        module = ImagePass(model) if "pixel_values" in inputs else TextPass(model, names, output_names)
        self.arguments = tuple(inputs[name] for name in names)
        module.training = False  # Its own flag alone: the model's say whether there is dropout.
        self.call = convert(module, self.arguments)

    def run(self) -> Sequence[Tensor]:
        return self.call(*self.arguments)

    def named(self, results: Sequence[Tensor]) -> dict[str, Tensor]:
        return dict(zip(self.output_names, results, strict=True))

    def outputs(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.named(self.run())


class Training(Forward):
    """A step without its optimiser. Gradients are made anew each time, as after an optimiser's zero_grad()."""

    def __init__(self, model: Any, inputs: dict[str, Tensor], output_names: list[str], convert: Convert) -> None:
        super().__init__(model, inputs, [name for name in output_names if not name.startswith(GRADIENT)], convert)
        self.parameters: dict[str, Tensor] = dict(model.named_parameters())
        self.loss_index = self.output_names.index("loss")

    def run(self) -> Sequence[Tensor]:
        for parameter in self.parameters.values():
            parameter.grad = None
        results = super().run()
        results[self.loss_index].backward()
        return [result.detach() for result in results]

    def named(self, results: Sequence[Tensor]) -> dict[str, Tensor]:
        gradients = {GRADIENT + name: each.grad for name, each in self.parameters.items() if each.grad is not None}
        return super().named(results) | gradients
