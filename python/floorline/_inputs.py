"""What users give a model, as texts or as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Texts: TypeAlias = str | Iterable[str]
Chat: TypeAlias = Sequence[Mapping[str, Any]]
Chats: TypeAlias = Chat | Sequence[Chat]
Pairs: TypeAlias = list[tuple[str, str | None]]
Arrays: TypeAlias = "dict[str, NDArray[Any]]"


def read_inputs(inputs: Any, pair: Texts | None = None) -> Pairs | Arrays:
    """A lone array is the ids, or with four dimensions the images."""
    if isinstance(inputs, Mapping):
        arrays = {name: _array(name, values) for name, values in inputs.items() if values is not None}
    elif _is_numeric(inputs):
        lone = _array("inputs", inputs)
        arrays = {"pixel_values" if lone.ndim == 4 else "input_ids": lone}
    else:
        return read_texts(inputs, pair)
    if pair is not None:
        raise TypeError("pair goes with texts, not with arrays")
    return arrays


def read_texts(texts: Texts, pair: Texts | None) -> Pairs:
    firsts = _strings("text", texts)
    if pair is None:
        return [(text, None) for text in firsts]
    seconds = _strings("pair", pair)
    if isinstance(texts, str):
        firsts *= len(seconds)
    if len(seconds) != len(firsts):
        raise ValueError(f"pair: expected one for each of {len(firsts)} texts, found {len(seconds)}")
    return list(zip(firsts, seconds, strict=True))


def is_batch_of_chats(chats: Chats) -> bool:
    return isinstance(chats, list | tuple) and bool(chats) and isinstance(chats[0], list | tuple)


def _strings(name: str, texts: Texts) -> list[str]:
    if hasattr(texts, "columns"):
        raise TypeError("expected texts, found a table. Give one of its columns")
    strings = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(strings, 1):
        if not isinstance(text, str):
            raise TypeError(f"{name} {number}: expected str, found {type(text).__name__} {text!r:.40}")
        text.encode()  # Raises on half of a surrogate pair.
    return [str(text) for text in strings]


def _is_numeric(inputs: Any) -> bool:
    first = inputs
    while isinstance(first, list | tuple) and first:
        first = first[0]
    is_array = hasattr(first, "__dlpack__") and getattr(getattr(first, "dtype", None), "kind", "i") not in "OSTU"
    return is_array or (isinstance(first, int | float) and not any(isinstance(item, str) for item in _items(inputs)))


def _items(inputs: Any) -> Iterable[Any]:
    return inputs if isinstance(inputs, list | tuple) else ()


def _array(name: str, values: Any) -> NDArray[Any]:
    import numpy as np  # Here, so that the command starts quickly.

    if hasattr(values, "detach"):  # PyTorch's DLPack refuses a gradient, and NumPy's a GPU and bfloat16.
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    is_foreign = hasattr(values, "__dlpack__") and not isinstance(values, np.ndarray)
    array = np.from_dlpack(values) if is_foreign else np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name}: expected an array of numbers, found {type(values).__name__} of {array.dtype}")
    return np.asarray(array, np.float32 if array.dtype.kind == "f" else np.int64, order="C")
