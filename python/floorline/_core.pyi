from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

class LoadOptions:
    device: str
    dtype: str
    head: str | None
    threads: int
    random_weights: bool
    kernels: str
    tune: str
    pdl: str
    on_progress: Callable[[str], None]
    on_warning: Callable[[str], None]
    on_download: Callable[[str, int, int], None]

class RunOptions:
    def __init__(
        self,
        truncate: bool = ...,
        batch: int | None = ...,
        max_new_tokens: int | None = ...,
        temperature: float | None = ...,
        top_k: int | None = ...,
        top_p: float | None = ...,
        seed: int = ...,
        beams: int | None = ...,
        prompt_name: str | None = ...,
        add_special_tokens: bool = ...,
    ) -> None: ...

class Model:
    model_type: str
    head: str
    device: str
    params: int
    labels: list[str]
    def __init__(self, name: str, options: LoadOptions) -> None: ...
    def run(self, texts: Sequence[tuple[str, str | None]], options: RunOptions) -> list[str]: ...
    def tokenize(self, texts: Sequence[tuple[str, str | None]], options: RunOptions) -> dict[str, NDArray[Any]]: ...
    def chat_template(self) -> tuple[dict[str, str], dict[str, str]]: ...
    def forward(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]: ...
    def generate(self, inputs: Mapping[str, NDArray[Any]], options: RunOptions) -> list[list[int]]: ...
