"""What the benchmark scripts share: their options, how they run floorline, and how they print what they find."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

ONCE = ("--warmup", "0", "--runs", "1")
Check = tuple[bool, str]  # Whether a target was met, and the figures that say so.


def script_parser(description: str, has_device: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--floorline", default="build/floorline")
    if has_device:
        parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    return parser


def run(
    *command: object, status: int | None = 0, variables: dict[str, str] | None = None, **streams: Any
) -> subprocess.CompletedProcess[str]:
    """Ends the script unless the command ends with `status`. Output is captured, unless `streams` redirect it."""
    words = list(map(str, command))
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run(words, text=True, env=os.environ | (variables or {}), **streams)
    if status not in (None, done.returncode):
        sys.exit(f"This ended with status {done.returncode}: {' '.join(words)}\n{done.stderr or ''}")
    return done


def document(args: argparse.Namespace, *arguments: object, **options: Any) -> Any:
    """What floorline finds on the script's device. `options` are those of run()."""
    return json.loads(run(args.floorline, *arguments, "--device", args.device, "--json", **options).stdout)


def table_row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table_head(first: str, *figures: str) -> str:
    return table_row(first, *figures) + "\n" + table_row("---", *["---:"] * len(figures))


def print_row(*cells: object) -> None:
    print(table_row(*cells), flush=True)


def conclude(checks: Iterable[Check]) -> None:
    """Prints each as it comes, and then exits with 1 if one was missed."""
    status = 0
    for is_met, text in checks:
        print(f"{'met   ' if is_met else 'MISSED'}  {text}", flush=True)
        status |= not is_met
    sys.exit(status)
