"""A module converted for OpenVINO's CPU plugin, and run on tensors that stay where they are."""

import copy
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from .plain_losses import PLAIN_LOSSES
from .setting import CannotRun, Setting

PRECISIONS = {"fp32": "f32", "tf32": "f32", "fp16": "f16", "bf16": "bf16"}
ATTEND = nn.functional.scaled_dot_product_attention
ELEMENT_TYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16", torch.int64: "i64"}


def import_openvino() -> Any:
    """Importing it would report to its makers and write an id into the home folder. Where its telemetry package cannot
    be imported, it uses a stub."""
    if not importlib.util.find_spec("openvino"):
        raise CannotRun("openvino is not installed: pip install openvino")
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None
    return importlib.import_module("openvino")


def compile_exactly(model: Any, setting: Setting) -> Any:
    """By itself OpenVINO takes bf16 where the CPU has it, and it replaces a setting that it lacks without a word."""
    ov = import_openvino()
    precision = getattr(ov.Type, PRECISIONS[setting.dtype])
    required = {
        "INFERENCE_PRECISION_HINT": precision,
        "KV_CACHE_PRECISION": precision,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        "INFERENCE_NUM_THREADS": setting.threads,
        "NUM_STREAMS": 1,
    }
    # Like every other side, it may use all the processors, and no thread is bound to one.
    hints = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_HYPER_THREADING": True, "ENABLE_CPU_PINNING": False}
    compiled = ov.Core().compile_model(model, "CPU", hints | required | {"NUM_STREAMS": "1"})
    for name, expected in required.items():
        if (found := compiled.get_property(name)) != expected:
            raise CannotRun(f"not comparable: OpenVINO's {name} should be {expected}, and is {found}.")
    return compiled


def require_openvino(setting: Setting) -> None:
    """The settings are tried on one op, so that a refusal does not wait for the conversion."""
    ov = import_openvino()
    # It would put another type in fp16's place, and emulate bf16.
    capabilities = ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    if setting.dtype in ("fp16", "bf16") and setting.dtype.upper() not in capabilities:
        raise CannotRun(f"OpenVINO has no {setting.dtype} on this CPU.")
    x = ov.opset13.parameter([1], ov.Type.f32)
    compile_exactly(ov.Model([ov.opset13.relu(x)], [x]), setting)


def attend_never_blind(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, **options: Any
) -> Tensor:
    """Padding that lies a whole window past the text sees no key, for which OpenVINO gives NaN. So it sees itself."""
    if attn_mask is not None and attn_mask.dtype == torch.bool and query.shape[-2] == key.shape[-2]:
        attn_mask = attn_mask | (torch.eye(key.shape[-2]) > 0)
    return ATTEND(query, key, value, attn_mask, **options)


def convert(module: nn.Module, arguments: Sequence[Tensor], outputs: Sequence[Tensor]) -> Any:
    """The graph is in fp32, as OpenVINO wants it: the plugin narrows it. Inputs and outputs keep PyTorch's types."""
    ov = import_openvino()
    if any(parameter.dtype != torch.float32 for parameter in module.parameters()):
        module = copy.deepcopy(module).float()
    examples = tuple(tensor.float().clone() if tensor.is_floating_point() else tensor.clone() for tensor in arguments)
    patches: dict[str, Any] = dict(PLAIN_LOSSES)
    if getattr(getattr(module.model, "config", None), "sliding_window", None):
        patches["scaled_dot_product_attention"] = attend_never_blind
    with mock.patch.multiple(nn.functional, **patches):
        traced = torch.jit.trace(module, examples, check_trace=False, strict=False)
    shapes = [(ov.Shape(list(tensor.shape)), element_type(tensor)) for tensor in examples]
    steps = ov.preprocess.PrePostProcessor(ov.convert_model(traced, example_input=examples, input=shapes))
    for port, tensors in ((steps.input, arguments), (steps.output, outputs)):
        for index, tensor in enumerate(tensors):
            port(index).tensor().set_element_type(element_type(tensor))
    return steps.build()


def element_type(tensor: Tensor) -> Any:
    return getattr(sys.modules["openvino"].Type, ELEMENT_TYPES[tensor.dtype])


def shared(tensor: Tensor) -> Any:
    """As bytes, since NumPy has no bf16."""
    ov = sys.modules["openvino"]
    return ov.Tensor(tensor.view(-1).view(torch.uint8).numpy(), ov.Shape(list(tensor.shape)), element_type(tensor))


def layer_types(compiled: Any) -> list[str]:
    return [op.get_rt_info()["layerType"].astype(str) for op in compiled.get_runtime_model().get_ordered_ops()]


class CompiledModel:
    def __init__(self, setting: Setting, module: nn.Module, arguments: Sequence[Tensor]) -> None:
        outputs = module(*arguments)
        # Decoding reads one call's outputs in the next, so two sets take turns.
        self.output_sets = [[tensor.new_empty(tensor.shape) for tensor in outputs] for _ in range(2)]
        self.compiled = compile_exactly(convert(module, arguments, outputs), setting)
        if "Softmax" in layer_types(self.compiled):
            setting.remarks.add("its attention is not fused at this shape")
        self.requests: dict[int, tuple[Any, list[Tensor]]] = {}

    def bind_anew(self, arguments: Sequence[Tensor]) -> tuple[Any, list[Tensor]]:
        outputs = self.output_sets[any(tensor is arguments[0] for tensor in self.output_sets[0])]
        request = self.compiled.create_infer_request()
        for index, tensor in enumerate(arguments):
            request.set_input_tensor(index, shared(tensor))
        for index, tensor in enumerate(outputs):
            request.set_output_tensor(index, shared(tensor))
        return request, outputs

    def __call__(self, *arguments: Tensor) -> Sequence[Tensor]:
        key = arguments[0].data_ptr()  # The rest always come with it.
        if key not in self.requests:
            self.requests[key] = self.bind_anew(arguments)
        request, outputs = self.requests[key]
        request.infer(share_outputs=True)
        return outputs
