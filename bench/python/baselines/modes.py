"""Each way of running a PyTorch model. bench/request/modes.h lists the same names."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .capture import Captured, require_no_wait_for_the_gpu
from .decoding import Decoding, EncoderDecoding, Generate, Step
from .onnx_runtime import Session
from .openvino_runtime import CompiledModel
from .setting import CannotRun, Setting
from .versions import can_freeze, settle_config
from .work import Call, Forward, ImagePass, Training, Work


def as_it_is(setting: Setting, module: nn.Module, arguments: Sequence[Tensor]) -> Call:
    call: Call = module.forward  # Calling the module would add the wrapper's own overhead to the model's.
    return call


def scripted(setting: Setting, module: nn.Module, arguments: Sequence[Tensor]) -> Any:
    """transformers' models can only be traced."""
    if isinstance(module, ImagePass):
        torch.backends.cudnn.benchmark = True
        if not setting.on_gpu or setting.dtype != "fp32":  # On a GPU it pays only with tensor cores.
            module.to(memory_format=torch.channels_last)
        return torch.jit.script(module)
    return torch.jit.trace(module, arguments, check_trace=False)


def frozen(setting: Setting, module: nn.Module, arguments: Sequence[Tensor]) -> Any:
    return torch.jit.optimize_for_inference(scripted(setting, module, arguments))


def compiled(setting: Setting, module: nn.Module, arguments: Sequence[Tensor], mode: str = "default") -> Call:
    from torch._inductor import config

    # Freezing packs the weights as constants, as PyTorch advises for CPU inference. Inductor chooses layouts itself.
    config.freezing = not setting.on_gpu and not torch.is_grad_enabled() and can_freeze(mode)
    torch.backends.cudnn.benchmark = True
    settle_config(partial(module, *arguments))
    call: Call = torch.compile(module, fullgraph=True, dynamic=False, mode=mode)
    if not (isinstance(module, Step) and setting.on_gpu and mode != "default"):
        return call

    def keeping_the_state(*state: Tensor) -> Sequence[Tensor]:
        """A graph's outputs last only until the next replay, which is to read three of them."""
        torch.compiler.cudagraph_mark_step_begin()
        logits, ids, positions, slots, *_ = call(*state)
        return logits, ids.clone(), positions.clone(), slots.clone(), *state[3:]

    return keeping_the_state


@dataclass(frozen=True)
class Mode:
    convert: Callable[[Setting, nn.Module, Sequence[Tensor]], Call] = as_it_is
    without_autograd: Callable[[], contextlib.AbstractContextManager[Any]] = torch.no_grad
    attention: str | None = None  # transformers' own choice, which is SDPA wherever it has that.
    is_captured: bool = False
    uses_generate: bool = False
    is_compiled: bool = False
    compiles_graphs: bool = False

    @property
    def converts(self) -> bool:
        return self.convert is not as_it_is or self.is_captured

    def prepare(self, setting: Setting, model: Any, inputs: dict[str, Tensor], request: dict[str, Any]) -> Work:
        new_tokens, convert = request["new_tokens"], partial(self.convert, setting)
        if self.uses_generate:
            return Generate(model, inputs, new_tokens)
        if self.is_captured:
            require_no_wait_for_the_gpu(setting, model)
        if new_tokens and model.config.is_encoder_decoder:
            if self.convert is not as_it_is:
                raise CannotRun("with an encoder, only the eager modes and cuda-graph generate.")
            work: Work = EncoderDecoding(model, inputs, new_tokens)
        elif new_tokens:
            work = Decoding(model, inputs, new_tokens, convert)
        else:
            work = (Training if request["backward"] else Forward)(model, inputs, request["outputs"], convert)
        return Captured(work) if self.is_captured else work

    def refusing_to_compile(self) -> contextlib.AbstractContextManager[Any]:
        return torch._dynamo.config.patch(error_on_recompile=True) if self.is_compiled else contextlib.nullcontext()

    def check_graphs(self, setting: Setting) -> None:
        """Where it cannot make a CUDA graph, torch.compile goes on without, and the row would not be what it says."""
        if not (self.compiles_graphs and setting.on_gpu):
            return
        from torch._inductor.cudagraph_trees import get_manager

        has_none = get_manager(torch.cuda.current_device(), create_if_none_exists=False) is None
        if has_none or torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]:
            raise CannotRun("torch.compile made no CUDA graph of it. TORCH_LOGS=perf_hints says why.")


MODES = {
    "eager": Mode(without_autograd=torch.inference_mode),
    "no-grad": Mode(),
    "eager-attention": Mode(without_autograd=torch.inference_mode, attention="eager"),
    "generate": Mode(without_autograd=torch.inference_mode, uses_generate=True),
    "torchscript": Mode(scripted),
    "frozen": Mode(frozen),
    "compile": Mode(compiled, is_compiled=True),
    "compile-graphs": Mode(partial(compiled, mode="reduce-overhead"), is_compiled=True, compiles_graphs=True),
    "max-autotune": Mode(partial(compiled, mode="max-autotune"), is_compiled=True, compiles_graphs=True),
    "cuda-graph": Mode(without_autograd=torch.inference_mode, is_captured=True),
    "onnxruntime": Mode(Session),
    "onnxruntime-graph": Mode(partial(Session, captures=True)),
    "openvino": Mode(CompiledModel),
}
