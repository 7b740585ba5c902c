"""llama.cpp as a peer: the ways in which it can run a model, and the fastest of them."""

import itertools
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import run

# For each of Linux's names for an instruction set, ggml's.
INSTRUCTIONS = {"avx2": "AVX2", "avx512f": "AVX512", "avx512_bf16": "AVX512_BF16", "asimd": "NEON"}
SYSTEM_INFO = """import ctypes, sys
llama = ctypes.CDLL(sys.argv[1])
llama.ggml_backend_load_all()
llama.llama_print_system_info.restype = ctypes.c_char_p
print(llama.llama_print_system_info().decode())"""


@dataclass(frozen=True)
class Setup:
    program: Path
    model: Path
    threads: int
    flash_attention: bool = False
    maps_file: bool = True

    def __str__(self) -> str:
        return f"{self.model.stem} weights, `-fa {self.flash_attention:d} -mmp {self.maps_file:d}`"

    def time_us(self, runs: int, prompt: int = 0, context: int = 0, tokens: int = 0) -> list[float]:
        """Of a whole prompt, or of one of `tokens` that are decoded after `context`. llama-bench warms up first."""
        options = {"-m": self.model, "-t": self.threads, "-p": prompt, "-d": context, "-n": tokens, "-r": runs}
        options |= {"-fa": int(self.flash_attention), "-mmp": int(self.maps_file), "-ngl": 0, "-o": "json"}
        [result] = json.loads(run(self.program, *itertools.chain(*options.items())).stdout)
        return [ns / 1e3 / max(tokens, 1) for ns in result["samples_ns"]]

    def backends(self) -> str:
        options = ["-m", self.model, "-t", self.threads, "-p", 0, "-n", 1, "-r", 1, "-o", "json"]
        [result] = json.loads(run(self.program, *options).stdout)
        return str(result["backends"])

    def continuation(self, prompt: str, tokens: int) -> str:
        """Greedy, with the prompt before it."""
        return run(self.program.with_name("llama-simple"), "-m", self.model, "-n", tokens, "-ngl", 0, prompt).stdout


def fastest(setups: Sequence[Setup], **work: int) -> Setup:
    """A second trial among the best guards against a slow spell in the first."""
    times_us = {setup: min(setup.time_us(1, **work)) for setup in setups}
    finalists = sorted(setups, key=times_us.__getitem__)[:3]
    return min(finalists, key=lambda setup: min(times_us[setup], *setup.time_us(2, **work)))


def unused_instructions(system_info: str, cpuinfo: str) -> list[str]:
    used, present = re.findall(r"(\w+) = 1", system_info), cpuinfo.split()
    return [name for flag, name in INSTRUCTIONS.items() if flag in present and name not in used]


def handicap(program: Path) -> str:
    """Why a time of this build would flatter floorline, or nothing. llama-bench does not tell, so its library does."""
    folder = program.resolve().parent
    libraries = [*folder.glob("libllama.so*"), *folder.parent.glob("lib/libllama.so*")]
    if not libraries:
        return "the instructions that it uses are unknown"
    system_info = run(sys.executable, "-c", SYSTEM_INFO, libraries[0], cwd=libraries[0].parent).stdout
    unused = unused_instructions(system_info, Path("/proc/cpuinfo").read_text())
    return f"it does not use this processor's {', '.join(unused)}" if unused else ""
