"""What differs among the releases that are supported: torch from 2.4, and transformers from 4.45."""

import contextlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor

PACKAGES = ("torch", "transformers", "onnxruntime", "onnxscript", "openvino")


def versions() -> dict[str, str]:
    """Of those that this baseline has imported."""
    found = {name: str(sys.modules[name].__version__) for name in PACKAGES if name in sys.modules}
    return {"python": sys.version.split()[0]} | found


def is_before(package: str, *release: int) -> bool:
    return package in sys.modules and tuple(map(int, re.findall(r"\d+", sys.modules[package].__version__))) < release


def dtype_keyword() -> str:
    return "torch_dtype" if is_before("transformers", 4, 56) else "dtype"


def has_tuples_for_a_cache(model: Any) -> bool:
    is_gpt2 = model.config.model_type == "gpt2"
    return is_gpt2 and "layer_past" in inspect.signature(model.transformer.h[0].forward).parameters


def last_logits_only(model: Any) -> dict[str, int]:
    parameters = inspect.signature(model.forward).parameters
    return {name: 1 for name in ("logits_to_keep", "num_logits_to_keep") if name in parameters}


def can_freeze(compile_mode: str) -> bool:
    """Inductor's first templates for products on frozen weights fail on a batch of sequences."""
    return compile_mode != "max-autotune" or not is_before("torch", 2, 6)


def settle_config(call: Callable[[], object]) -> None:
    """A classifier writes to its config at its first loss, which an older torch cannot compile."""
    if is_before("torch", 2, 11):
        call()


def exports_the_attention_op(on_gpu: bool) -> bool:
    """It came with opset 23. Earlier exporters trace TorchScript, and earlier CUDA providers leave it to the CPU."""
    return not (is_before("torch", 2, 9) or is_before("onnxruntime", 1, 25 if on_gpu else 23))


def prepare_for_stacks() -> None:
    """torch 2.4's profiler imports this while it records stacks, and then writes freed memory for the frames' names."""
    importlib.import_module("torch._inductor.config")


@contextlib.contextmanager
def reading_nothing_back(action: Callable[[], object]) -> Iterator[None]:
    """transformers 4 looks at masks and ids on the host even in a capture, which cannot hold that. The inputs never
    change here, so it gets the answers from a run before."""
    if not is_before("transformers", 5):
        yield
        return
    answers: list[bool] = []

    def read(tensor: Tensor) -> bool:
        answers.append(bool(tensor.item()))
        return answers[-1]

    model_class = sys.modules["transformers"].PreTrainedModel
    with mock.patch.object(model_class, "warn_if_padding_and_no_attention_mask"):
        with mock.patch.object(torch.Tensor, "__bool__", read):
            action()
        with mock.patch.object(torch.Tensor, "__bool__", lambda _: answers.pop(0)):
            yield
