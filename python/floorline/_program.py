"""Finds and runs the floorline command."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NoReturn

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


def run_request(
    command: str, options: Mapping[str, Any], models: Sequence[str] = (), result_files: Sequence[str] = ()
) -> str:
    """Returns what the command prints. Its progress goes through sys.stderr as it comes."""
    request = {
        "command": command,
        "models": _as_words(models),
        "result_files": _as_words(result_files),
        "options": {keyword: _as_words(value) for keyword, value in options.items()},
    }
    with _scratch_text() as output, tempfile.NamedTemporaryFile("w", prefix="floorline-", suffix=".json") as file:
        print(json.dumps(request), file=file, flush=True)
        line = held = ""
        with _started(["--request", file.name], stdout=output, stderr=subprocess.PIPE) as process:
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


def _as_words(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    if isinstance(value, Iterable) and not isinstance(value, str | os.PathLike):
        return [_as_words(item) for item in value]
    word = os.fsencode(value if isinstance(value, os.PathLike) else str(value))
    return word.decode() if word.isascii() else {"bytes": list(word)}  # A path need not be UTF-8.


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
