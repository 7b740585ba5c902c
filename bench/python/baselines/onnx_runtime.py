"""A module exported to ONNX, and run by ONNX Runtime on tensors that stay where they are."""

import contextlib
import importlib.util
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .old_configs import ROTARY_TYPES
from .setting import CannotRun, Setting
from .versions import exports_the_attention_op

ONNX_TYPES = {torch.float32: 1, torch.int64: 7, torch.float16: 10, torch.bfloat16: 16}  # TensorProto.DataType
CUDA_PROVIDER = "CUDAExecutionProvider"


def require_runtime(setting: Setting) -> None:
    runtime = "onnxruntime-gpu" if setting.on_gpu else "onnxruntime"
    for module, package in (("onnxruntime", runtime), ("onnx", "onnx"), ("onnxscript", "onnxscript")):
        if not importlib.util.find_spec(module):
            raise CannotRun(f"{module} is not installed: pip install {package}")
    import onnxruntime

    if setting.on_gpu and CUDA_PROVIDER not in onnxruntime.get_available_providers():
        raise CannotRun(f"this ONNX Runtime has no CUDA provider: pip install {runtime}")


def export(module: nn.Module, arguments: Sequence[Tensor], file: Path, setting: Setting, **names: list[str]) -> None:
    """With attention as one op, which ONNX Runtime does not find by itself in PyTorch's export."""
    from onnxscript import ir
    from onnxscript.rewriter.ort_fusions import optimize_for_ort

    model_type = module.model.config.model_type if hasattr(module.model, "config") else None
    has_attention_op = model_type in ("gpt2", *ROTARY_TYPES) and exports_the_attention_op(setting.on_gpu)
    copies = tuple(tensor.clone() for tensor in arguments)
    torch.onnx.export(module, copies, str(file), verbose=False, opset_version=23 if has_attention_op else 18, **names)
    if model_type is None or has_attention_op:
        return
    model = ir.load(file)
    if model_type != "gpt2":  # Of GPT-2 it makes a graph that does not load. For the rest it also joins Q, K and V.
        optimize_for_ort(model)
        ir.save(model, file, external_data="fused.data")
    if not any("Attention" in node.op_type for node in model.graph):
        setting.remarks.add("its attention is not fused, which takes a newer torch or ONNX Runtime")


def open_session(file: Path, setting: Setting, captures: bool, allows_cpu_ops: bool) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setting.threads
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(not allows_cpu_ops)))
    if not setting.on_gpu:
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"], enable_fallback=False)

    cuda = {
        "device_id": torch.device(setting.device).index,
        "use_tf32": int(setting.dtype == "tf32"),
        "enable_cuda_graph": int(captures),
    }
    session = onnxruntime.InferenceSession(file, options, providers=[(CUDA_PROVIDER, cuda)], enable_fallback=False)
    if CUDA_PROVIDER not in session.get_providers():  # It has fallen back to the CPU, with only a line in its log.
        raise CannotRun("ONNX Runtime's CUDA provider did not start. It may be built for another CUDA or cuDNN.")
    return session


def open_on_the_device(file: Path, setting: Setting, captures: bool) -> Any:
    """An op that has no CUDA kernel goes to the CPU unannounced, so that is allowed only once it has proved needed."""
    if setting.on_gpu:
        with contextlib.suppress(Exception):  # Any other failure comes again below.
            return open_session(file, setting, captures, allows_cpu_ops=False)
        setting.remarks.add("some of its ops run on the CPU")
    return open_session(file, setting, captures, allows_cpu_ops=True)


def bind(method: Any, name: str, tensor: Tensor) -> None:
    device = tensor.device
    method(name, device.type, device.index or 0, ONNX_TYPES[tensor.dtype], list(tensor.shape), tensor.data_ptr())


class Session:
    def __init__(
        self, setting: Setting, module: nn.Module, arguments: Sequence[Tensor], captures: bool = False
    ) -> None:
        self.setting = setting
        outputs = module(*arguments)
        # Decoding reads one call's outputs in the next, so two sets take turns.
        self.output_sets = [[tensor.new_empty(tensor.shape) for tensor in outputs] for _ in range(2)]
        self.input_names = [f"argument_{index}" for index in range(len(arguments))]
        self.output_names = [f"result_{index}" for index in range(len(outputs))]
        self.bindings: dict[int, tuple[Any, Any, list[Tensor]]] = {}
        with tempfile.TemporaryDirectory(dir=setting.scratch) as folder:
            file = Path(folder) / "model.onnx"
            export(module, arguments, file, setting, input_names=self.input_names, output_names=self.output_names)
            self.session = open_on_the_device(file, setting, captures)

    def bind_anew(self, arguments: Sequence[Tensor]) -> tuple[Any, Any, list[Tensor]]:
        import onnxruntime

        options = onnxruntime.RunOptions()
        options.add_run_config_entry("gpu_graph_id", str(len(self.bindings)))  # A CUDA graph holds its addresses.
        outputs = self.output_sets[any(tensor is arguments[0] for tensor in self.output_sets[0])]
        binding = self.session.io_binding()
        used = {node.name for node in self.session.get_inputs()}
        for name, tensor in zip(self.input_names, arguments, strict=True):
            if name in used:
                bind(binding.bind_input, name, tensor)
        for name, tensor in zip(self.output_names, outputs, strict=True):
            bind(binding.bind_output, name, tensor)
        return binding, options, outputs

    def __call__(self, *arguments: Tensor) -> Sequence[Tensor]:
        key = arguments[0].data_ptr()  # The rest always come with it.
        if key not in self.bindings:
            self.bindings[key] = self.bind_anew(arguments)
        binding, options, outputs = self.bindings[key]
        if self.setting.on_gpu:
            torch.cuda.current_stream().synchronize()  # ONNX Runtime has a stream of its own.
        self.session.run_with_iobinding(binding, options)
        return outputs
