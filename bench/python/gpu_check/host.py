"""The machine as the stages see it, and the commands that they have in common."""

import json
import sys
import tarfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import ONCE
from speed import BERT, DISTILBERT, DTYPES, GPT2, LLAMA, LLAMA_DECODING, LLAMA_DTYPE, MNIST, Work

from .step import RESULT, CheckError

PDL_CAPABILITY = 90
BIN = Path("bin")
FLOORLINE = str(BIN / "floorline")
ROBERTA, BART, QWEN3 = "roberta.json", "bart.json", "qwen3.json"
CONFIGS = {
    ROBERTA: {"model_type": "roberta", "architectures": ["RobertaForSequenceClassification"]},
    BART: {
        "model_type": "bart",
        "architectures": ["BartForConditionalGeneration"],
        "encoder_layers": 2,
        "decoder_layers": 2,
    },
    # Two layers of Qwen3-0.6B's widths, one of them with a sliding window.
    QWEN3: {
        "model_type": "qwen3",
        "architectures": ["Qwen3ForCausalLM"],
        "vocab_size": 8000,
        "hidden_size": 1024,
        "intermediate_size": 3072,
        "num_hidden_layers": 2,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "use_sliding_window": True,
        "sliding_window": 12,
        "max_window_layers": 1,
    },
}
TINY = {
    DISTILBERT: "fixtures/tiny-distilbert",
    BERT: "fixtures/tiny-bert",
    GPT2: "fixtures/tiny-gpt2",
    ROBERTA: "fixtures/tiny-roberta",
    BART: "fixtures/tiny-bart",
    LLAMA: "fixtures/tiny-llama",
    QWEN3: "fixtures/tiny-qwen3",
    MNIST: MNIST,
}
TINY_DECODERS = tuple(f"fixtures/tiny-{name}" for name in ("llama", "mistral", "qwen2", "qwen3"))
# The two generations have contexts of about 128 and 1,024.
WORKS = (
    Work(DISTILBERT, 1, 16),
    Work(BERT, 1, 128),
    Work(BERT, 8, 128),
    Work(BERT, 64, 256),
    Work(GPT2, 1, 96, 64),
    Work(GPT2, 1, 960, 64),
    Work(MNIST, 64),
)


def name_of(work: Work) -> str:
    return str(work).replace(" + ", "+").replace(" ", "-")


def furnish(programs: Path, fixtures: Path, emulated: bool) -> None:
    """Fills the current folder from a bundle's packed programs, or from a build folder."""
    BIN.mkdir()
    if programs.is_dir():
        for twin in programs.glob("*[-_]emulated"):  # Every program that runs kernels has one.
            name = twin.name[: -len("_emulated")]
            (BIN / name).symlink_to(twin if emulated else programs / name)
    elif emulated:
        raise CheckError("a bundle has no emulator. Rehearse with --cpu, or from a checkout.")
    else:
        Path("lib").symlink_to(programs.with_name("lib"))
        with tarfile.open(programs, "r|xz") as packed:
            for member in packed:
                if program := packed.extractfile(member):
                    (BIN / member.name).write_bytes(program.read())
                    (BIN / member.name).chmod(0o755)
    Path("fixtures").symlink_to(fixtures)
    for name, config in CONFIGS.items():
        Path(name).write_text(json.dumps(config))


@dataclass(frozen=True)
class Host:
    device: str  # As --device takes it.
    has_tools: bool  # Else what would run under ncu or compute-sanitizer runs bare.
    environment: dict[str, Any] = field(default_factory=dict)  # From `floorline info`, once that has run.

    @property
    def is_cpu(self) -> bool:
        return self.device == "cpu"

    @property
    def is_emulated(self) -> bool:
        return bool(self.environment.get("emulated"))

    @property
    def is_rehearsal(self) -> bool:
        return self.is_cpu or self.is_emulated

    @property
    def compute_capability(self) -> int:
        return int(self.environment["device"].get("compute_capability", 0))

    @property
    def has_pdl(self) -> bool:
        """If so, the default plan uses it."""
        return self.compute_capability >= PDL_CAPABILITY

    @property
    def has_wgmma(self) -> bool:
        return self.compute_capability == 90

    @property
    def dtype(self) -> str:
        return DTYPES[self.device]

    @property
    def works(self) -> tuple[Work, ...]:
        return WORKS[-1:] if self.is_cpu else WORKS

    @property
    def works_with_llama(self) -> tuple[Work, ...]:
        """Llama-1B's target is a time, so it is spared the minutes that timing PyTorch beside it would take."""
        return self.works if self.is_cpu else (*self.works, LLAMA_DECODING)

    def floorline(self, *arguments: str) -> list[str]:
        return [FLOORLINE, *arguments, "--device", self.device]

    def compare(self, *arguments: str) -> list[str]:
        return self.floorline("compare", *arguments, "--python", sys.executable, "--output", RESULT)

    def arguments(self, work: Work, dtype: str = "") -> list[str]:
        dtype = dtype or (LLAMA_DTYPE if work.model == LLAMA else self.dtype)
        if self.is_rehearsal:
            work = Work(TINY[work.model], min(work.batch, 2), min(work.seq, 9), min(work.new_tokens, 3))
        return [*work.arguments(), *["--random-weights"] * (work.model in CONFIGS), "--dtype", dtype]

    def check(self, work: Work, *options: str, dtype: str = "") -> list[str]:
        """Compares the outputs with PyTorch's, and tunes and times nothing."""
        return self.compare(*self.arguments(work, dtype), "--against", "no-grad", "--probe", "none", *ONCE, *options)
