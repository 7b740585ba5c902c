"""Finds and runs the floorline command."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NoReturn

from ._printable import printable
from ._processors import unpinned

# Where the library and the command look first for NVIDIA's libraries, so that they take the wheels that PyTorch would.
os.environ["FLOORLINE_SITE_PACKAGES"] = ":".join(str(path) for path in sys.path if os.path.isdir(f"{path}/nvidia"))


class FloorlineError(RuntimeError):
    """floorline refused its input, or failed. The message names the cause."""

    __module__ = "floorline"

    def __str__(self) -> str:
        return printable(super().__str__())


def find_program() -> str:
    program = os.environ.get("FLOORLINE_PROGRAM") or str(Path(__file__).parent / "bin" / "floorline")
    if found := shutil.which(program):
        return found
    raise FloorlineError(f"{program} was not found. Install floorline with pip, or name it in FLOORLINE_PROGRAM.")


def main() -> NoReturn:
    """The command that pip installs. It becomes the program, whose baselines may then use this environment."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if sys.prefix != sys.base_prefix:
        os.environ.setdefault("FLOORLINE_VENV", sys.prefix)
    try:
        program = find_program()
    except FloorlineError as error:
        sys.exit(f"floorline: {error}")
    os.execv(program, [program, *sys.argv[1:]])


def run_program(arguments: Sequence[str]) -> None:
    """Its output goes through sys.stdout as it comes, so that a notebook or a redirection gets it."""
    with _scratch_text() as notes:
        with _started(arguments, stdout=subprocess.PIPE, stderr=notes) as process:
            for line in process.stdout or ():
                print(line, end="", flush=True)
        notes.seek(0)
        lines = notes.readlines()
    sys.stderr.writelines(lines[:-1] if process.returncode > 0 else lines)
    _check(process.returncode, lines[-1] if lines else "")


def capture_program(arguments: Sequence[str]) -> str:
    """Returns its output. Its progress goes through sys.stderr as it comes."""
    with _scratch_text() as output:
        line = held = ""
        with _started(arguments, stdout=output, stderr=subprocess.PIPE) as process:
            for line in process.stderr or ():
                sys.stderr.write(held)
                try:
                    process.wait(0.05)  # Its last words belong in the exception.
                    held = line
                except subprocess.TimeoutExpired:
                    held = ""
                    print(line, end="", file=sys.stderr, flush=True)
        _check(process.returncode, line)
        sys.stderr.write(held)
        output.seek(0)
        return output.read()


def _scratch_text() -> IO[str]:
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")


@contextlib.contextmanager
def _started(arguments: Sequence[str], stdout: int | IO[str], stderr: int | IO[str]) -> Iterator[subprocess.Popen[str]]:
    command = [find_program(), *arguments]
    with unpinned():
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, encoding="utf-8", errors="replace"
        )
    with process:
        try:
            yield process
            process.wait()
        except BaseException:
            process.terminate()  # A notebook interrupts this process alone.
            process.communicate()
            raise


def _check(status: int, last_line: str) -> None:
    if status != 0:
        reason = last_line.removeprefix("floorline: ").strip() if status > 0 else ""
        raise FloorlineError(reason or f"floorline ended with status {status}.")
