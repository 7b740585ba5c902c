"""Checks the limits that only a real clock can, and so no test does. They are of the CPU, on an idle machine.

It exits with 1 if one is missed.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from compare_accuracy import verdict

ROOT = Path(__file__).parents[2]
TINY_BERT = ROOT / "tests/fixtures/tiny-bert"
ONCE = ["--warmup=0", "--runs=1"]
HOOK_US = 50_000

BUSY_HOOK = f"""
import time, torch
def hook(module, arguments, output):
    end = time.perf_counter() + {HOOK_US / 1e6} * (type(module).__name__ == "BertPooler")
    while time.perf_counter() < end:
        pass
torch.nn.modules.module.register_module_forward_hook(hook)
"""


class TinyHub(BaseHTTPRequestHandler):
    def do_HEAD(self) -> None:
        file = TINY_BERT / self.path.rpartition("/")[2]
        self.body = file.read_bytes() if file.is_file() else b""
        self.send_response_only(200 if self.body else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", str(len(self.body)))
        if self.body:
            self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
        else:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()

    def do_GET(self) -> None:
        self.do_HEAD()
        self.wfile.write(self.body)


class Checks:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder

    def run(self, *arguments: object, status: int | None = 0, **variables: str) -> str:
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
        if status not in (None, done.returncode):
            sys.exit(f"This ended with status {done.returncode}: {' '.join(command)}\n{done.stderr}")
        return done.stdout

    def seconds(self, *arguments: object, status: int = 0, **variables: str) -> float:
        """The least of three tries."""
        tries = []
        for _ in range(3):
            start = time.perf_counter()
            self.run(*arguments, status=status, **variables)
            tries.append(time.perf_counter() - start)
        return min(tries)

    def tiny_model(self, **sizes: int) -> list[object]:
        file = self.folder / "config.json"
        file.write_text(json.dumps(json.loads((TINY_BERT / "config.json").read_text()) | sizes))
        return [file, "--random-weights", "--device=cpu", "--threads=1"]

    def layers(self) -> list[bool]:
        few, some, many = (
            self.seconds("profile", *self.tiny_model(num_hidden_layers=layers), "--backward", *ONCE)
            for layers in (200, 400, 1000)
        )
        text = f"profile --backward takes {few:.2f}, {some:.2f} and {many:.2f} s with 200, 400 and 1,000 layers"
        return [verdict(many / few <= 8, f"{text}: {many / few:.1f}x for 5x, of 8x allowed")]

    def hub(self) -> list[bool]:
        """The local hub first refuses connections, then fills the cache, and then takes them but never answers."""
        command = ["run", "owner/name", "--device=cpu", *ONCE]
        with HTTPServer(("127.0.0.1", 0), TinyHub, bind_and_activate=False) as hub:
            hub.server_bind()
            variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "*", "HF_HUB_OFFLINE": ""}
            variables |= {"HF_HUB_CACHE": str(self.folder), "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
            refused = self.seconds(*command, status=1, **variables)
            hub.server_activate()
            threading.Thread(target=hub.serve_forever, daemon=True).start()
            self.run(*command, status=0, **variables)
            hub.shutdown()
            silent = self.seconds(*command, status=0, **variables)
        return [
            verdict(refused < 5, f"a hub that cannot be reached is reported in {refused:.2f} s, of 5 allowed"),
            verdict(silent < 1.5, f"with a silent hub, a cached model runs in {silent:.2f} s, of 1.5 allowed"),
        ]

    def delay(self) -> list[bool]:
        library, before, after = (self.folder / name for name in ("planted.so", "before.json", "after.json"))
        source = ROOT / "tests/bench/planted_delay.cpp"
        subprocess.run(["c++", "-std=c++20", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        model = self.tiny_model(hidden_size=58, intermediate_size=8)
        met = []
        for command in (["profile"], ["bench", "--probe=events"], ["compare", "--against=floorline"]):
            for file, delay_ms in ((before, "0"), (after, "2")):
                variables = {"LD_PRELOAD": str(library), "PLANTED_DELAY_MS": delay_ms}
                self.run(*command, *model, "--output", file, status=0, **variables)
            diff, back = (
                json.loads(self.run("diff", *files, "--json", status=None))
                for files in ((before, after), (after, before, "--threshold=50"))
            )
            worst = diff["results"][0]["layers"][0]
            is_found = (worst["name"], worst["verdict"]) == ("bert.pooler:gather", "slower")
            text = f"with 2 ms planted in the pooler, a diff of {command[0]} has {worst['name']} {worst['verdict']}"
            met.append(verdict(is_found and diff["is_slower"] and not back["is_slower"], text))
        return met

    def hook(self) -> list[bool]:
        (self.folder / "sitecustomize.py").write_text(BUSY_HOOK)
        command = ["compare", *self.tiny_model(), "--python", sys.executable, "--json"]
        ladder: Any = json.loads(self.run(*command, status=0, PYTHONPATH=str(self.folder)))["results"][0]["ladder"]
        shares = {part["name"]: part["us"] / HOOK_US for part in ladder["parts"]}
        framework, other = shares.pop("framework"), max(map(abs, shares.values()))
        pooler = next(layer for layer in ladder["layers"] if layer["name"] == "bert.pooler")
        in_layer = pooler["parts_us"]["framework"] / HOOK_US
        return [
            verdict(framework >= 0.9, f"framework overhead has {framework:.0%} of a 50 ms hook, of 90% needed"),
            verdict(in_layer >= 0.8, f"that of the hook's layer has {in_layer:.0%}, of 80% needed"),
            verdict(other <= 0.1, f"the largest other part is {other:.0%} of the hook, of 10% allowed"),
        ]


CHECKS = {"layers": Checks.layers, "hub": Checks.hub, "delay": Checks.delay, "hook": Checks.hook}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floorline", default="build/floorline")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    args = parser.parse_args()

    met = []
    for name in args.checks:
        with tempfile.TemporaryDirectory() as folder:
            met += CHECKS[name](Checks(args.floorline, Path(folder)))
    if not all(met):
        sys.exit(1)


if __name__ == "__main__":
    main()
