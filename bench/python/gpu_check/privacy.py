"""Takes the host's name, the user's name and their folders out of what goes into an archive."""

import contextlib
import json
import os
import pwd
import re
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

# The machine that built the programs shows in their messages, and its folders are not known here.
ANY_HOME = re.compile(r"""/(?:home|Users)/[^/\s"':]+|/root\b""")
ANY_CHECKOUT = re.compile(r"""(?<!\S)/[^\s"':]+?/(?=(?:tests|kernels|engine|bench)/[\w/]+\.(?:cpp|h|cuh?):)""")
EMPTIED_KEYS = ("host", "slurm_job", "visible_devices")
# These hold only floorline's words and the hardware's, which stay even if a host is called cuda or a user bert.
VOCABULARY_KEYS = ("model", "name", "id", "kind", "dtype", "device", "variants", "options")


def any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


class Anonymizer:
    def __init__(self, names: Mapping[str, str], folders: Mapping[str, str]) -> None:
        """Each maps what is private to what stands for it."""
        self.stand_ins = {**names, **folders}
        self.names = re.compile(rf"(?<![^\W_])(?:{any_of(filter(None, names))})(?![^\W_])")
        self.folders = re.compile(rf"(?<![\w.])(?:{any_of(each for each in folders if len(each) > 1)})(?!\w)")

    @classmethod
    def of_this_host(cls, folders: Mapping[Path, str]) -> "Anonymizer":
        host = socket.gethostname()
        users = [os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER")]
        homes = [os.environ.get("HOME", "/")]
        with contextlib.suppress(KeyError):  # A container's user may have no entry.
            entry = pwd.getpwuid(os.getuid())
            users.append(entry.pw_name)
            homes.append(entry.pw_dir)
        paths = {Path(home): "~" for home in homes} | dict(folders)
        return cls(
            dict.fromkeys(users, "USER") | dict.fromkeys((host, host.partition(".")[0]), "HOST"),
            {str(form): stand_in for path, stand_in in paths.items() for form in (path, path.resolve())},
        )

    def without_folders(self, text: str) -> str:
        return ANY_HOME.sub("~", self.folders.sub(lambda found: self.stand_ins[found[0]], ANY_CHECKOUT.sub("", text)))

    def text(self, text: str) -> str:
        return self.names.sub(lambda found: self.stand_ins[found[0]], self.without_folders(text))

    def value(self, value: Any, is_vocabulary: bool = False) -> Any:
        if isinstance(value, str):
            return self.without_folders(value) if is_vocabulary else self.text(value)
        if isinstance(value, list):
            return [self.value(each, is_vocabulary) for each in value]
        if not isinstance(value, dict):
            return value
        return {
            key: ""
            if key in EMPTIED_KEYS and isinstance(each, str)
            else self.value(each, is_vocabulary or key in VOCABULARY_KEYS)
            for key, each in value.items()
        }

    def file(self, name: str, content: bytes) -> tuple[str, bytes]:
        if name.endswith(".pt.trace.json"):  # As PyTorch's are, a trace is named for its host.
            name = self.text(name)
        text = content.decode(errors="replace")
        with contextlib.suppress(ValueError):
            if name.endswith(".json"):
                return name, json.dumps(self.value(json.loads(text))).encode()
        return name, self.text(text).encode()
