"""Checks and times floorline on a GPU. Each pass or stage leaves one archive in LOGS. See docs/gpu-check.md."""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from gpu_check.archive import SUFFIX, Archive
from gpu_check.figures import section
from gpu_check.findings import Findings, reporting_damage
from gpu_check.host import Host, furnish
from gpu_check.passes import EXTRAS, PASSES, STAGES, name_of_stage
from gpu_check.privacy import Anonymizer
from gpu_check.run import Run, Settings
from gpu_check.stages.timing import INDUCTOR_CACHE
from gpu_check.step import CheckError

REHEARSAL_TIME_FACTOR = 10


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("gpu-check", description=__doc__, allow_abbrev=False)
    parser.add_argument("logs", metavar="LOGS", type=Path)
    parser.add_argument(
        "names", metavar="NAME", nargs="*", help=f"first (the default), second, third, or a stage: {', '.join(STAGES)}"
    )
    parser.add_argument(
        "--from",
        dest="earlier",
        metavar="ARCHIVE",
        type=Path,
        action="append",
        default=[],
        help="start from its tuning, as from that of the archives in LOGS",
    )
    parser.add_argument(
        "--jobs", metavar="N", type=int, help="steps that may run at once (default: by cores and memory)"
    )
    parser.add_argument("--time-factor", metavar="X", type=float, help="multiplies every time limit")
    rehearsal = parser.add_mutually_exclusive_group()
    rehearsal.add_argument("--cpu", action="store_true", help="rehearse on the CPU, at small sizes")
    rehearsal.add_argument("--emulator", action="store_true", help="rehearse the passes in the emulator")
    for supplied in ("--programs", "--fixtures"):  # By the scripts that start this one.
        parser.add_argument(supplied, type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()

    args.names = args.names or ["first"]
    for name in args.names:
        if name not in PASSES | STAGES:
            parser.error(f"expected one of {', '.join(PASSES | STAGES)}; found {name}")
        if args.emulator and name in map(name_of_stage, EXTRAS):
            parser.error(f"{name} needs times, which the emulator does not give. Rehearse it with --cpu")
    for flag, value in (("--jobs", args.jobs), ("--time-factor", args.time_factor)):
        if value is not None and not 0 < value < 1e6:
            parser.error(f"{flag}: expected a positive number, found {value}")
    return args


def variables_for_steps(work: Path) -> dict[str, str]:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return {
        "PATH": f"{os.environ.get('PATH', os.defpath)}:{toolkit}/bin",
        "FLOORLINE_FIXTURES": str(work / "fixtures"),
        # cuBLASLt and cuDNN may be there only as wheels. The toolkit's come first, as they do for `scripts/run`.
        "FLOORLINE_VENV": sys.prefix,
        "TORCHINDUCTOR_CACHE_DIR": str(work / INDUCTOR_CACHE),
        "RC_PARAMS": "seed=1",
        "HF_HUB_OFFLINE": "1",
        "PYTHONUNBUFFERED": "1",
    }


def archives_in(logs: Path) -> list[Archive]:
    """Oldest first, so that the latest tuning counts."""
    files = [file for name in PASSES | STAGES if (file := logs / (name + SUFFIX)).exists()]
    return [Archive.read(file) for file in sorted(files, key=lambda file: file.stat().st_mtime)]


def figures_in(archive: Path) -> str:
    try:
        with reporting_damage():
            return section(Findings([Archive.read(archive)]))
    except CheckError as error:
        return f"No figures: {error}"


def check(args: argparse.Namespace, work: Path) -> bool:
    began = time.monotonic()
    logs, programs, fixtures = args.logs.resolve(), args.programs.resolve(), args.fixtures.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    given = [Archive.read(file) for file in args.earlier]
    folders = {Path(sys.prefix): "PYTHON", programs.parent: "FLOORLINE", logs: "LOGS", work: "."}
    folders |= {Path(__file__).parent: "FLOORLINE/python", fixtures: "fixtures"}
    is_rehearsal = args.cpu or args.emulator
    settings = Settings(
        logs=logs,
        host=Host("cpu" if args.cpu else "cuda", has_tools=not is_rehearsal),
        anonymizer=Anonymizer.of_this_host(folders),
        time_factor=args.time_factor or (REHEARSAL_TIME_FACTOR if is_rehearsal else 1),
        jobs=args.jobs,
    )

    os.chdir(work)
    furnish(programs, fixtures, args.emulator)
    Path(INDUCTOR_CACHE).mkdir()
    os.environ.update(variables_for_steps(work))
    has_passed = True
    for name in args.names:
        run = Run(name, (PASSES | STAGES)[name], settings, began)
        has_passed &= run.perform(archives_in(logs) + given)
        if name in PASSES and run.host.environment and not run.host.is_rehearsal:
            print("\n" + figures_in(run.writer.path))
        print(f"Wrote {run.writer.path}", flush=True)
        began = time.monotonic()
    return has_passed


def main() -> None:
    args = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(prefix="floorline-check-") as work:
            sys.exit(0 if check(args, Path(work)) else 1)
    except (CheckError, OSError) as error:
        sys.exit(f"gpu-check: {error}")


if __name__ == "__main__":
    main()
