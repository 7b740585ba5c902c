"""One mode with one model and batch. Each public method answers the request of that name."""

import contextlib
import functools
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .gemm_trial import measure_gemm_rates
from .memory import measure_memory
from .models import load_model, mark_padding
from .modes import MODES
from .onnx_runtime import require_runtime
from .openvino_runtime import require_openvino
from .profiling import profile_work, write_trace
from .setting import Setting
from .versions import versions

Message = dict[str, Any]
PREPARING_RUNS = 3  # TorchScript optimises in its second run, and torch.compile records its CUDA graph in its third.


def save(tensors: dict[str, Tensor], file: str) -> None:
    copies = {
        name: tensor.detach().to("cpu", torch.float32, copy=True).contiguous() for name, tensor in tensors.items()
    }
    save_file(copies, file)


class Baseline:
    def __init__(self, lifetime: contextlib.ExitStack) -> None:
        self.lifetime = lifetime

    def load(self, request: Message) -> Message:
        self.lifetime.close()  # It may have had another model.
        vars(self).pop("work", None)
        self.setting = setting = Setting(request["device"], request["dtype"], request["threads"], request["scratch"])
        self.generates = request["new_tokens"] > 0
        self.mode = mode = MODES[request["mode"]]
        if request["mode"].startswith("onnxruntime"):
            require_runtime(setting)
        if request["mode"] == "openvino":
            require_openvino(setting)
        setting.apply()
        inputs = load_file(request["inputs"])
        self.model = load_model(request, setting, mode.attention, int(inputs.pop("prompt_length", 0)))
        if request["head"] == "sequence-classification":
            mark_padding(self.model.config, inputs)
        self.inputs = {name: setting.place(tensor).clone() for name, tensor in inputs.items()}

        if not request["backward"]:
            self.lifetime.enter_context(mode.without_autograd())  # From here on, so that warm-up is in the timed mode.
        start = time.perf_counter()
        self.work = mode.prepare(setting, self.model, self.inputs, request)
        runs_us = self.time_runs(PREPARING_RUNS)
        compile_us = 1e6 * (time.perf_counter() - start) - PREPARING_RUNS * min(runs_us)
        mode.check_graphs(setting)
        remark = "; ".join(setting.remarks) or None
        return {"compile_us": compile_us if mode.converts else None, "versions": versions(), "remark": remark}

    def outputs(self, request: Message) -> Message:
        expected = load_file(request["expected"]) if self.generates else {}
        on_device = {name: tensor.to(self.setting.device, torch.long) for name, tensor in expected.items()}
        save(self.work.outputs(on_device), request["file"])
        return {}

    def time(self, request: Message) -> Message:
        with self.mode.refusing_to_compile():
            samples = self.time_runs(request["warmup"] + request["runs"])[request["warmup"] :]
        self.setting.check(self.model)
        return {"samples": samples}

    def time_on_device(self, request: Message) -> Message:
        samples = []
        for _ in range(request["runs"]):
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            start.record()
            self.work.run()
            end.record()
            self.setting.wait()
            samples.append(1e3 * start.elapsed_time(end))
        return {"samples": samples}

    def profile(self, request: Message) -> Message:
        model = None if self.mode.is_captured else self.model
        found = profile_work(self.work.run, model, self.setting, request["runs"])
        return found if self.setting.on_gpu else found | {"gemm_rates": measure_gemm_rates()}

    def memory(self, request: Message) -> Message:
        if self.mode.is_captured or (self.mode.compiles_graphs and self.setting.on_gpu):
            return {"peak_bytes": None}  # A replay allocates nothing.
        return measure_memory(self.work.run, self.model, self.setting, by_module=not self.mode.converts)

    def trace(self, request: Message) -> Message:
        write_trace(self.work.run, None if self.mode.converts else self.model, self.setting, Path(request["folder"]))
        return {}

    def layers(self, request: Message) -> Message:
        """Saves each module's output in a forward pass, and lists them in the order that they end."""
        found: dict[str, Tensor] = {}
        rows = len(next(iter(self.inputs.values())))

        def keep(name: str, _module: object, _arguments: object, output: Any) -> None:
            result = output if isinstance(output, Tensor) else output[0]
            found[name] = (result.expand(rows, *result.shape[1:]) if result.ndim else result).clone()

        with contextlib.ExitStack() as hooks, torch.no_grad():
            for name, module in self.model.named_modules():
                if name:
                    hooks.enter_context(module.register_forward_hook(functools.partial(keep, name)))
            is_image = "pixel_values" in self.inputs  # The MNIST net takes no labels, and a decoder may read them.
            self.model(**{name: tensor for name, tensor in self.inputs.items() if not is_image or name != "labels"})
        save(found, request["file"])
        return {"order": list(found)}

    def time_runs(self, count: int) -> list[float]:
        run, wait, clock = self.work.run, self.setting.wait, time.perf_counter_ns
        samples = []
        wait()
        for _ in range(count):
            start = clock()
            run()
            wait()
            samples.append((clock() - start) / 1e3)
        return samples
