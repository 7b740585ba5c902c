"""Measures whether `floorline diff` can be trusted on this machine, with a DistilBERT of 10 layers at 1 x 16.

The planted slow-down is 3 layers more. It exits with 1 if a check misses its target.
"""

import argparse
import collections
import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import print_row, run, script_parser, table_head

OUTCOMES = {0: "passed", 1: "slower", 3: "cannot tell"}


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def diff_once(args: argparse.Namespace, folder: Path, layers_after: int, *options: str) -> str:
    for name, layers in (("before", 10), ("after", layers_after)):
        (folder / "config.json").write_text(json.dumps({"model_type": "distilbert", "n_layers": layers}))
        work = [str(folder / "config.json"), "--random-weights", "--device", args.device, *options]
        run(args.floorline, "bench", *work, "--output", folder / name)
    return OUTCOMES[run(args.floorline, "diff", folder / "before", folder / "after", status=None).returncode]


def count_slower(args: argparse.Namespace, title: str, layers_after: int, *options: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        outcomes = collections.Counter(diff_once(args, Path(folder), layers_after, *options) for _ in range(args.tries))
    print_row(title, *(outcomes[name] for name in OUTCOMES.values()))
    return outcomes["slower"]


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("--tries", type=int, default=20)
    args = parser.parse_args()

    print(table_head("The second result", "Passed", "Slower", "Cannot tell"))
    found = count_slower(args, "30% more layers", 13)
    false_alarms = [count_slower(args, "The same", 10)]
    with busy_process():
        false_alarms.append(count_slower(args, "The same, beside a busy process", 10))
        if args.device == "cpu":
            false_alarms.append(count_slower(args, "The same on 1 thread, beside a busy process", 10, "--threads", "1"))
    if found < args.tries or max(false_alarms) > args.tries / 20:
        sys.exit("MISSED: the slow-down should be found every time, and the same work be slower at most once in 20")


if __name__ == "__main__":
    main()
