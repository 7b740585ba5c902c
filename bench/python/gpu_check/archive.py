"""A pass's one file: a tar.gz that is whole at every moment."""

import gzip
import json
import tarfile
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .step import CheckError, Outcome

SCHEMA = 1
SUFFIX = ".tar.gz"
MOST_BYTES = 256 << 20


def write_whole(file: Path, content: bytes) -> None:
    partial = file.with_name(f".{file.name}.part")
    partial.write_bytes(content)
    partial.replace(file)


class ArchiveWriter:
    """gzip streams may be joined, so each file is compressed once, however often the archive is written."""

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.name.removesuffix(SUFFIX)
        self.members: dict[str, bytes] = {}

    def put(self, name: str, content: bytes) -> None:
        header = tarfile.TarInfo(f"{self.folder}/{name}")  # It has no owner.
        header.size, header.mtime = len(content), int(time.time())
        padding = bytes(-len(content) % tarfile.BLOCKSIZE)
        self.members[name] = gzip.compress(header.tobuf() + content + padding, compresslevel=6)

    def write(self) -> None:
        write_whole(self.path, b"".join(self.members.values()) + gzip.compress(bytes(2 * tarfile.BLOCKSIZE)))


@dataclass(frozen=True)
class Archive:
    """One that may have come from anybody: it is read into memory, and never extracted."""

    path: Path
    files: dict[str, bytes]
    summary: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Archive":
        files, size = {}, 0
        try:
            with tarfile.open(path, "r:gz") as tar:
                for member in tar:
                    if (size := size + member.size + tarfile.BLOCKSIZE) > MOST_BYTES:
                        raise ValueError(f"it unpacks to over {MOST_BYTES >> 20} MiB")
                    if member.isfile() and (file := tar.extractfile(member)):
                        files[member.name.partition("/")[2]] = file.read()
            summary = json.loads(files["summary.json"])
            if summary["schema"] != SCHEMA:
                raise ValueError(f"its schema is {summary['schema']!r}, and this floorline reads {SCHEMA}")
        except (OSError, EOFError, zlib.error, tarfile.TarError, ValueError, KeyError, TypeError) as error:
            raise CheckError(f"{path}: expected an archive of gpu-check. {type(error).__name__}: {error}") from error
        return cls(path, files, summary)

    def outcomes(self, stage: str, prefix: str = "") -> dict[str, Outcome]:
        steps = [step for step in self.summary["steps"] if step["stage"] == stage and step["name"].startswith(prefix)]
        return {step["name"]: Outcome(step["outcome"]) for step in steps}
