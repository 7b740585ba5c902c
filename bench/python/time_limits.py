"""Checks the limits that only a real clock can, and so no test does. They are of the CPU, on an idle machine.

It exits with 1 if one is missed.
"""

import hashlib
import json
import sys
import tempfile
import threading
import timeit
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain
from pathlib import Path
from typing import Any

from compare_accuracy import plant_busy_hook
from harness import ONCE, Check, conclude, run, script_parser

ROOT = Path(__file__).parents[2]
TINY_BERT = ROOT / "tests/fixtures/tiny-bert"
HOOK_US = 50_000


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


def seconds(*command: object, **options: Any) -> float:
    """The least of three tries."""
    return min(timeit.repeat(lambda: run(*command, **options), repeat=3, number=1))


def tiny_model(folder: Path, **sizes: int) -> list[object]:
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads((TINY_BERT / "config.json").read_text()) | sizes))
    return [file, "--random-weights", "--device=cpu", "--threads=1"]


def check_layers(floorline: str, folder: Path) -> Iterator[Check]:
    few, some, many = (
        seconds(floorline, "profile", *tiny_model(folder, num_hidden_layers=layers), "--backward", *ONCE)
        for layers in (200, 400, 1000)
    )
    text = f"profile --backward takes {few:.2f}, {some:.2f} and {many:.2f} s with 200, 400 and 1,000 layers"
    yield many / few <= 8, f"{text}: {many / few:.1f}x for 5x, of 8x allowed"


def check_hub(floorline: str, folder: Path) -> Iterator[Check]:
    """The local hub first refuses connections, then fills the cache, and then takes them but never answers."""
    command = [floorline, "run", "owner/name", "--device=cpu", *ONCE]
    with HTTPServer(("127.0.0.1", 0), TinyHub, bind_and_activate=False) as hub:
        hub.server_bind()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "*", "HF_HUB_OFFLINE": ""}
        variables |= {"HF_HUB_CACHE": str(folder), "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
        refused = seconds(*command, status=1, variables=variables)
        hub.server_activate()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        run(*command, variables=variables)
        hub.shutdown()
        silent = seconds(*command, variables=variables)
    yield refused < 5, f"a hub that cannot be reached is reported in {refused:.2f} s, of 5 allowed"
    yield silent < 1.5, f"with a silent hub, a cached model runs in {silent:.2f} s, of 1.5 allowed"


def check_delay(floorline: str, folder: Path) -> Iterator[Check]:
    library, before, after = (folder / name for name in ("planted.so", "before.json", "after.json"))
    run("c++", "-std=c++20", "-O2", "-shared", "-fPIC", ROOT / "tests/bench/planted_delay.cpp", "-o", library)
    model = tiny_model(folder, hidden_size=58, intermediate_size=8)
    for command in (["profile"], ["bench", "--probe=events"], ["compare", "--against=floorline"]):
        for file, delay_ms in ((before, "0"), (after, "2")):
            variables = {"LD_PRELOAD": str(library), "PLANTED_DELAY_MS": delay_ms}
            run(floorline, *command, *model, "--output", file, variables=variables)
        diff, back = (
            json.loads(run(floorline, "diff", *files, "--json", status=None).stdout)
            for files in ((before, after), (after, before, "--threshold=50"))
        )
        worst = diff["results"][0]["layers"][0]
        is_found = (worst["name"], worst["verdict"]) == ("bert.pooler:gather", "slower")
        text = f"with 2 ms planted in the pooler, a diff of {command[0]} has {worst['name']} {worst['verdict']}"
        yield is_found and diff["is_slower"] and not back["is_slower"], text


def check_hook(floorline: str, folder: Path) -> Iterator[Check]:
    with_hook = plant_busy_hook(folder, "pooler", HOOK_US)
    done = run(floorline, "compare", *tiny_model(folder), "--python", sys.executable, "--json", variables=with_hook)
    ladder = json.loads(done.stdout)["results"][0]["ladder"]
    shares = {part["name"]: part["us"] / HOOK_US for part in ladder["parts"]}
    framework, other = shares.pop("framework"), max(map(abs, shares.values()))
    pooler = next(layer for layer in ladder["layers"] if layer["name"] == "bert.pooler")
    in_layer = pooler["parts_us"]["framework"] / HOOK_US
    yield framework >= 0.9, f"framework overhead has {framework:.0%} of a 50 ms hook, of 90% needed"
    yield in_layer >= 0.8, f"that of the hook's layer has {in_layer:.0%}, of 80% needed"
    yield other <= 0.1, f"the largest other part is {other:.0%} of the hook, of 10% allowed"


CHECKS = {"layers": check_layers, "hub": check_hub, "delay": check_delay, "hook": check_hook}


def main() -> None:
    parser = script_parser(__doc__, has_device=False)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        groups = (CHECKS[name](args.floorline, Path(tempfile.mkdtemp(dir=scratch))) for name in args.checks)
        conclude(chain.from_iterable(groups))


if __name__ == "__main__":
    main()
