"""Running the program as a user would."""

import contextlib
import json
import os
import pty
import re
import shutil
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("FLOORLINE_BUILD", ROOT / "build"))
TINY_BERT = ROOT / "tests/fixtures/tiny-bert"
TINY_DISTILBERT = ROOT / "tests/fixtures/tiny-distilbert"
TINY_BART = ROOT / "tests/fixtures/tiny-bart"
TINY_GPT2 = ROOT / "tests/fixtures/tiny-gpt2"
TINY_LLAMA = ROOT / "tests/fixtures/tiny-llama"
TINY_DECODERS = {name: ROOT / f"tests/fixtures/tiny-{name}" for name in ("llama", "mistral", "qwen2", "qwen3")}
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTENCE = "I've been waiting for a HuggingFace course my whole life."
BOUNDS = {"fp32": 1e-4, "fp16": 2e-2, "bf16": 8e-2}
ONCE = ["--warmup", 0, "--runs", 1]
CPU = ["--device", "cpu"]
# The clock jumps by a second for each sequence in the pooler of planted_model().
PLANTED = {"LD_PRELOAD": str(BUILD / "libplanted_delay.so"), "PLANTED_DELAY_MS": "1000"}
# One pass with modules, two phases, and named ranges.
KINDS_OF_WORK = pytest.mark.parametrize(
    "work",
    [[TINY_BERT], [TINY_GPT2, "--max-new-tokens", 3], ["preset:mnist", "--batch", 1]],
    ids=["bert", "generation", "mnist"],
)


class Program:
    def __init__(self, name):
        self.path = BUILD / name

    def attempt(self, *arguments, stdin="", env=None, cwd=None):
        command = [self.path, *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, env=os.environ | (env or {}), cwd=cwd, timeout=900
        )

    def start(self, *arguments, env=None):
        """With Ctrl-C in force, which a shell switches off for what it runs in the background."""
        command = ["env", "--default-signal", self.path, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, env=os.environ | (env or {}), **pipes)

    def text(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stderr
        assert "warning" not in done.stderr
        return done.stdout

    def document(self, *arguments, **options):
        return json.loads(self.text(*arguments, "--json", **options))

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self.text(*arguments, "--json", **options).splitlines()]

    def error(self, *arguments, status=1, **options):
        """The one message of a refusal."""
        done = self.attempt(*arguments, **options)
        messages = [line for line in done.stderr.splitlines() if not line.startswith("floorline: using ")]
        assert (done.returncode, done.stdout, len(messages)) == (status, "", 1), done.stderr
        return messages[0]


def on_a_terminal(program, columns, *arguments, no_color=""):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    command = [program.path, *map(str, arguments)]
    subprocess.run(
        command, stdout=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color}, check=True, timeout=600
    )
    os.write(theirs, b"\0")
    with open(ours, "rb", buffering=0) as terminal:
        text = b"".join(iter(lambda: terminal.read(1), b"\0")).decode()
    os.close(theirs)
    return text


def passes_of(profile):
    """Each phase of a profile, with how many passes it makes."""
    phases = [profile[name] for name in ("prefill", "decode") if profile.get(name)]
    return [(phase, phase["passes"]) for phase in phases] or [(profile, 1)]


def copy_with_config(source, folder, **changes):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
    return folder


def planted_model(folder):
    sizes = {"hidden_size": 58, "num_attention_heads": 2, "intermediate_size": 8, "num_hidden_layers": 2}
    return [copy_with_config(TINY_BERT, folder / "planted", **sizes), "--random-weights", *CPU, "--threads", 1]


def processes_with(word):
    """The state of each living process that has this word in its environment, by its command line."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if word.encode() in (folder / "environ").read_bytes():
                command = (folder / "cmdline").read_text().replace("\0", " ")
                found[f"{folder.name} {command}"] = (folder / "stat").read_text().rsplit(")")[-1].split()[0]
    return found


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end
        time.sleep(0.01)
    return result


def nvcc():
    """The one that the build found."""
    found = re.search(r"^CUDAToolkit_NVCC_EXECUTABLE:\w+=(/.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else pytest.skip("needs the CUDA toolkit")


def dropped_rounds(result):
    """A container's CPU quota may have cost a comparison some."""
    return 0 if result["keeps_throttled_rounds"] else result["throttled_rounds"]


def relative_error(found, expected, mask=None):
    found, expected = np.asarray(found, np.float64), np.asarray(expected, np.float64)
    assert found.shape == expected.shape
    if mask is not None and found.shape[:2] == tuple(mask.shape):
        found, expected = found[np.asarray(mask) == 1], expected[np.asarray(mask) == 1]
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def gradient_errors(found, expected):
    """Each relative to its own norm, or to 1% of the largest if that is more."""
    found, expected = (
        {name: np.asarray(value, np.float64) for name, value in side.items() if name.startswith("grad.")}
        for side in (found, expected)
    )
    assert {name: value.shape for name, value in found.items()} == {
        name: value.shape for name, value in expected.items()
    }
    least = 0.01 * max(map(np.linalg.norm, expected.values()))
    return {
        name: np.linalg.norm(found[name] - value) / max(np.linalg.norm(value), least)
        for name, value in expected.items()
    }


def published(case_id):
    cases = json.loads(public_data("expected-outputs.json").read_text())["cases"]
    return next(case for case in cases if case["id"] == case_id)


def public_data(name):
    if not os.environ.get("FLOORLINE_TEST_DATA"):
        pytest.skip("FLOORLINE_TEST_DATA does not name the public test data")
    return Path(os.environ["FLOORLINE_TEST_DATA"]) / name


needs_checkpoints = pytest.mark.skipif(
    not os.environ.get("FLOORLINE_TEST_CHECKPOINTS"), reason="needs real checkpoints: scripts/test --references"
)
