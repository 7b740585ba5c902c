"""transformers' generate() as a peer, timed from its first new token to its last so that the prefill is left out."""

import json
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from baselines.decoding import Generate
from baselines.models import load_model
from baselines.setting import Setting
from baselines.versions import versions


class TokenClock:
    """A streamer. It is given the prompt, and then each token."""

    def __init__(self) -> None:
        self.times_ns: list[int] = []

    def put(self, _ids: object) -> None:
        self.times_ns.append(time.perf_counter_ns())

    def end(self) -> None:
        _, first_ns, *later_ns = self.times_ns
        self.token_us = (later_ns[-1] - first_ns) / len(later_ns) / 1e3


class Generator:
    def __init__(self, folder: Path, dtype: str, threads: int) -> None:
        self.folder, self.setting = folder, Setting("cpu", dtype, threads, scratch="")
        self.setting.apply()
        config = json.loads((folder / "config.json").read_text())
        request = {"config": config, "head": "causal-lm", "weights": folder, "outputs": [], "dropout": False}
        self.model = load_model(request, self.setting, attention=None)

    def __str__(self) -> str:
        return json.dumps(versions())

    def generate(self, ids: Any, new_tokens: int, **options: object) -> Any:
        with torch.inference_mode():
            return Generate(self.model, {"input_ids": torch.as_tensor(ids)}, new_tokens).run(**options)

    def continuation(self, prompt: str, tokens: int) -> str:
        """Greedy, with the prompt before it."""
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder)
        return str(tokenizer.decode(self.generate([tokenizer.encode(prompt, add_special_tokens=False)], tokens)[0]))

    def token_us(self, ids: Any, tokens: int) -> float:
        self.generate(ids, tokens + 1, streamer=(clock := TokenClock()))
        self.setting.check(self.model)
        return clock.token_us
