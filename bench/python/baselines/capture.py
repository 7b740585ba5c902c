"""The ladder's second rung: eager's kernels, without its host."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from .setting import CannotRun, Setting
from .versions import reading_nothing_back
from .work import Forward, Work

MASK_QUESTIONS = ("_ignore_bidirectional_mask_sdpa", "_ignore_causal_mask_sdpa", "find_packed_sequence_indices")


def answering_as_at_first(question: Callable[..., Any]) -> Callable[..., Any]:
    """Layers with a sliding window and without ask with different sizes, and get different answers."""
    answers: dict[tuple[int, ...], Any] = {}

    def ask(*arguments: object, **options: object) -> Any:
        sizes = tuple(value for value in (*arguments, *options.values()) if isinstance(value, int))
        if sizes not in answers:
            answers[sizes] = question(*arguments, **options)
        return answers[sizes]

    return ask


@contextlib.contextmanager
def keeping_first_answers() -> Iterator[None]:
    """transformers asks whether attention can do without a mask. In a capture it always answers no, and so launches
    heavier kernels than eager does. The inputs never change here, so the answer from before the capture holds."""
    masking = sys.modules.get("transformers.masking_utils")
    with contextlib.ExitStack() as patches:
        for name in MASK_QUESTIONS:
            if hasattr(masking, name):
                patches.enter_context(mock.patch.object(masking, name, answering_as_at_first(getattr(masking, name))))
        yield


def require_no_wait_for_the_gpu(setting: Setting, model: nn.Module) -> None:
    """A capture cannot hold a step at which the host reads a result."""
    name = type(model).__name__
    if name == "BartForSequenceClassification":
        raise CannotRun("transformers' BART classifier finds its last tokens on the host, so it cannot be captured.")
    if name.startswith("Bart") and setting.dtype == "fp16":
        raise CannotRun(
            "in fp16 transformers' BART looks for overflow on the host, so it cannot be captured. Try bf16."
        )


class Captured:
    """Another work's kernels, replayed as one CUDA graph."""

    def __init__(self, work: Work) -> None:
        self.work = work
        side_stream = torch.cuda.Stream()
        side_stream.wait_stream(torch.cuda.current_stream())
        with keeping_first_answers():
            with torch.cuda.stream(side_stream):  # Libraries set themselves up in their first calls.
                for _ in range(3):
                    work.run()
            torch.cuda.current_stream().wait_stream(side_stream)
            self.graph, self.results = self.capture(work.run)

    @staticmethod
    def capture(action: Callable[[], Any]) -> tuple[Any, Any]:
        graph = torch.cuda.CUDAGraph()
        with reading_nothing_back(action), torch.cuda.graph(graph):
            results = action()
        return graph, results

    def run(self) -> None:
        self.graph.replay()

    def outputs(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        if isinstance(self.work, Forward):
            self.run()
            return self.work.named(self.results)
        graph, outputs = self.capture(lambda: self.work.outputs(expected))  # Decoding is checked on other tokens.
        graph.replay()
        torch.cuda.synchronize()
        return {name: tensor.clone() for name, tensor in outputs.items()}
