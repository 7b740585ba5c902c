"""Splits profiled runs into PyTorch's computing and the rest, and both among modules."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

RUN = "floorline::run"
MODULE = "floorline::module "  # A named range is marked as a module with its name in brackets.
BACKWARD = "autograd::engine::evaluate_function: "


@dataclass
class Event:
    name: str
    begin: float  # In µs.
    end: float
    launched_at: float | None = None  # Of a GPU's kernel or copy: when the host began the call that queued it.
    sequence: int = -1  # Autograd gives an op and the function for its gradient the same number.
    children: list["Event"] = field(default_factory=list)

    @property
    def own_us(self) -> float:
        return self.end - self.begin - sum(child.end - child.begin for child in self.children)


@dataclass
class Share:
    """A module's own, without its children's. On a GPU, `outside_us` is the time that it leaves the device idle."""

    compute_us: float = 0
    outside_us: float = 0

    op_calls: int = 0
    all_op_calls: int = 0  # With those that other ops make.
    kernels: int = 0  # On a CPU, the op calls that compute.
    backward_compute_us: float = 0  # The parts of the two times that are in a backward pass.
    backward_outside_us: float = 0

    def add_time(self, compute_us: float, outside_us: float, is_backward: bool) -> None:
        self.compute_us += compute_us
        self.outside_us += outside_us
        self.backward_compute_us += compute_us * is_backward
        self.backward_outside_us += outside_us * is_backward


@dataclass
class Run:
    modules: dict[str, Share] = field(default_factory=lambda: defaultdict(Share))  # The model's own is under "".
    ranges: dict[str, str] = field(default_factory=dict)  # Of each module that is in one.
    kernel_names: Counter[str] = field(default_factory=Counter)

    def total(self, figure: str) -> float:
        return sum(float(getattr(share, figure)) for share in self.modules.values())


def nest(events: Iterable[Event]) -> list[Event]:
    """Gives each span of one thread its children, and returns the outermost."""
    top = Event("", float("-inf"), float("inf"))
    stack = [top]
    for event in sorted(events, key=lambda event: (event.begin, -event.end)):
        while event.begin >= stack[-1].end:
            stack.pop()
        event.end = min(event.end, stack[-1].end)
        stack[-1].children.append(event)
        stack.append(event)
    return top.children


@dataclass(frozen=True)
class Turn:
    """From this moment on, the host is in this module's code, or in its gradient's."""

    begin: float
    module: str
    is_backward: bool


class Attribution:
    def __init__(self, span: Event, computes: Callable[[str], bool]) -> None:
        self.span, self.computes = span, computes
        self.run = Run()
        self.turns = [Turn(span.begin, "", is_backward=False)]
        self.owners: dict[int, str] = {}  # By sequence number.
        self.visit(span, "", is_inside_op=False)

    def turn_at(self, moment: float) -> Turn:
        return self.turns[max(bisect_right(self.turns, moment, key=lambda turn: turn.begin) - 1, 0)]

    def visit(self, event: Event, module: str, is_inside_op: bool) -> bool:
        """Returns whether anything in it computes."""
        outer, is_op = module, event.name.startswith("aten::")
        if event.name.startswith(MODULE):
            module = event.name.removeprefix(MODULE)
            if around := outer[1:-1] if outer.startswith("[") else self.run.ranges.get(outer):
                self.run.ranges[module] = around
            self.turns.append(Turn(event.begin, module, is_backward=False))
        elif event.name.startswith(BACKWARD):  # Storing a gradient has no number, and follows the working out.
            outer = module = self.owners.get(event.sequence, self.turns[-1].module)
            self.turns.append(Turn(event.begin, module, is_backward=True))
        elif is_op and event.sequence >= 0 and not self.turns[-1].is_backward:
            self.owners[event.sequence] = module
        share, computes = self.run.modules[module], is_op and self.computes(event.name)
        share.add_time(event.own_us * computes, event.own_us * (not computes), self.turns[-1].is_backward)
        for child in event.children:
            computes |= self.visit(child, module, is_inside_op or is_op)
        share.all_op_calls += is_op
        if is_op and not is_inside_op:
            share.op_calls += 1
            share.kernels += computes
        if module != outer:
            self.turns.append(Turn(event.end, outer, is_backward=False))
        return computes

    def move_to_device(self, activities: list[Event]) -> None:
        """Takes the times from the GPU instead: each kernel, and the gap before it, go to the module that queued it."""
        for name, share in self.run.modules.items():
            self.run.modules[name] = Share(op_calls=share.op_calls, all_op_calls=share.all_op_calls)
        now = self.span.begin
        for activity in sorted(activities, key=lambda activity: activity.begin):
            turn = self.turn_at(activity.launched_at or 0)
            share = self.run.modules[turn.module]
            idle_us, busy_us = max(activity.begin - now, 0), max(activity.end - max(activity.begin, now), 0)
            share.add_time(busy_us, idle_us, turn.is_backward)
            now = max(now, activity.end)
            if not activity.name.lower().startswith(("memcpy", "memset")):  # In a graph they are in lower case.
                share.kernels += 1
                self.run.kernel_names[activity.name] += 1
        self.run.modules[""].outside_us += max(self.span.end - now, 0)


def attribute(host: list[Event], device: list[Event] | None, computes: Callable[[str], bool]) -> list[Run]:
    """One for each span named RUN. `device` is None on a CPU."""
    runs = []
    for span in nest(host):
        if span.name != RUN:
            continue
        attribution = Attribution(span, computes)
        if device is not None:
            attribution.move_to_device([each for each in device if span.begin <= (each.launched_at or 0) < span.end])
        runs.append(attribution.run)
    return runs
