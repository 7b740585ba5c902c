"""floorline's named ranges, which are groups of modules and plain functions, in PyTorch's profiles and traces."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from train_mnist import Net

from .attribution import BACKWARD

METHODS = {Net: {"conv1": "first_block", "conv2": "second_block", "head": "head"}}
Mark = Callable[[str], contextlib.ContextDecorator]


def ranges_of(model: Any) -> dict[str, str]:
    """Each range's name, and the model's method that runs it."""
    return METHODS.get(type(model), {})


@contextlib.contextmanager
def marking_ranges(model: Any, mark: Mark) -> Iterator[None]:
    """The marks are not written into the model, where timed runs would pay for them."""
    with contextlib.ExitStack() as patches:
        for name, method in ranges_of(model).items():
            patches.enter_context(mock.patch.object(model, method, mark(name)(getattr(model, method))))
        yield


def backward_ranges(model: Any, events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a trace's events, spans around each range's gradients. Autograd calls no method that could be marked."""
    marks = [event for event in events if event.get("cat") == "user_annotation" and event["name"] in ranges_of(model)]
    ops = sorted((event for event in events if event.get("cat") == "cpu_op"), key=lambda event: event["ts"])
    owners: dict[int, dict[str, Any] | None] = {}
    spans: list[dict[str, Any]] = []
    last = None
    for op in ops:
        sequence = op["args"].get("Sequence number")
        if op["name"].startswith(BACKWARD):
            owner = last if sequence is None else owners.get(sequence)  # Storing a gradient has no number.
            if owner and owner is not last:
                spans.append(owner | {"tid": op["tid"], "ts": op["ts"], "args": {}})
            if owner:
                spans[-1]["dur"] = op["ts"] + op["dur"] - spans[-1]["ts"]
            last = owner
        elif sequence is not None and op["name"].startswith("aten::"):
            owners[sequence] = next((mark for mark in marks if 0 <= op["ts"] - mark["ts"] < mark["dur"]), None)
    return spans
