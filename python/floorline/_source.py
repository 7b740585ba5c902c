"""Where a model's files are."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_DTYPES = {"torch.float32": "fp32", "torch.float16": "fp16", "torch.bfloat16": "bf16"}


@dataclass(frozen=True)
class Source:
    name: str
    options: dict[str, Any] = field(default_factory=dict)  # Those that it implies.
    saved: tempfile.TemporaryDirectory[str] | None = None  # Holds a model that was in memory.

    def shown(self, text: str) -> str:
        """The text without the folder that such a model was saved in."""
        return text.replace(self.saved.name + os.sep, "") if self.saved else text


def find_source(model: Any, given: dict[str, Any], is_compared: bool = False) -> Source:
    """`given` has the caller's options, which come before those that a model in memory implies."""
    if isinstance(model, str | os.PathLike):
        name = os.fsdecode(model)
        return Source(os.path.abspath(name) if os.path.exists(name) else name)
    if not hasattr(model, "named_modules"):
        raise TypeError(f"model: expected a name, a path or a transformers model, found {type(model).__name__}")

    from ._as_eager import implied_options  # These import PyTorch.
    from ._stock import refuse, require_stock

    require_stock(model)
    if not hasattr(model, "save_pretrained"):
        refuse(model, "it only holds a transformers model", "Give that model itself.")
    options = implied_options(model, given) if is_compared else {}
    for key in ("device", "dtype"):
        found = sorted({str(getattr(weight, key)) for weight in model.parameters()})
        if key == "dtype" and (unknown := set(found) - set(_DTYPES)):
            refuse(model, f"it has weights in {min(unknown)}", "Convert it with float(), half() or bfloat16().")
        if len(found) > 1 and not given.get(key):
            refuse(model, f"its weights are {' and '.join(found)}", f"Give {key}=, which then holds for all of them.")
        options[key] = given.get(key) or _DTYPES.get(found[0], found[0])

    saved = tempfile.TemporaryDirectory(prefix="floorline-")
    folder = Path(saved.name, type(model).__name__)
    model.save_pretrained(folder)
    return Source(str(folder), options, saved)
