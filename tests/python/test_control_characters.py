"""No text of a user's or a file's steers the terminal."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import termios
import tty

import pytest
from support import CPU, ONCE, TINY_BERT, TINY_GPT2, copy_with_config

HOSTILE = "x\x1b[1m\x1b]0;title\x07\r\x08\x7f\x9b2J\u202e\u2066x"
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@pytest.fixture
def shown(floorline):
    """All that a terminal gets, on stdout and stderr, but for floorline's own bar and styles of whole lines."""

    def run(*arguments, columns=200):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        termios.tcsetwinsize(theirs, (24, columns))
        command, chunks = [floorline.path, *map(str, arguments)], []
        with subprocess.Popen(
            command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}
        ):
            os.close(theirs)
            with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):
                chunks.extend(iter(lambda: terminal.read(4096), None))
        text = b"".join(chunks).decode().replace("\r\x1b[K", "\n")
        text = re.sub(r"^\x1b\[[12]m(.*)\x1b\[0m$", r"\1", text, flags=re.M)
        assert not CONTROL.findall(text), text
        return text

    return run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    labels = {str(index): HOSTILE + str(index) for index in range(3)}
    return copy_with_config(TINY_BERT, tmp_path_factory.mktemp("model") / HOSTILE, id2label=labels)


@pytest.mark.parametrize(
    "words",
    [
        ["run", "cat"],
        ["run", "cat", "--json"],
        ["info"],
        ["info", "--json"],
        ["profile"],
        ["profile", "--format", "markdown"],
        ["profile", "--output", "/dev/stdout"],
        ["bench", "--batch", "1,2", "--label", HOSTILE],
        ["bench", "--format", "csv"],
        ["bench", "--csv", "/dev/stderr"],
        ["compare", "--against", "floorline"],
        ["run", "--input", HOSTILE],
    ],
    ids=lambda words: ascii(" ".join(words)),
)
def test_a_models_name_and_labels(shown, model, words):
    assert "0;title" in shown(words[0], model, *words[1:], *CPU, *([] if words[0] == "info" else ONCE))


def test_texts_and_usage(shown):
    assert "0;title" in shown("run", TINY_GPT2, HOSTILE[5:-3], "--max-new-tokens", 1, *CPU, *ONCE)
    assert "0;title" in shown("run", TINY_BERT, f"--{HOSTILE}")
    assert r"\x9b" in shown("run", os.fsdecode(b"./\x9b2J"), *CPU)


def with_hostile_texts(value, key=""):
    if isinstance(value, dict):
        return {name: with_hostile_texts(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_hostile_texts(inner, key) for inner in value]
    return value + HOSTILE if isinstance(value, str) and key != "kind" else value


def test_every_text_of_a_stored_result(floorline, shown, tmp_path):
    result = floorline.document("compare", TINY_BERT, *CPU, *ONCE, "--against", "floorline", "--batch", "1,2")
    file = tmp_path / "result.json"
    file.write_text(json.dumps(with_hostile_texts(result)))
    for command in (["merge", file], ["merge", file, "--json"], ["merge", file, "--format=csv"], ["diff", file, file]):
        assert "0;title" in shown(*command)


def test_what_a_baseline_prints(shown, tmp_path):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho '{HOSTILE}'; [ $# = 2 ] && echo '{{\"found\": true}}' >&3\n")
    python.chmod(0o755)
    assert "0;title" in shown("compare", TINY_BERT, *CPU, *ONCE, "--python", python, "--verbose")


def test_data_in_a_pipe_keeps_its_meaning(floorline):
    command = [floorline.path, "bench", TINY_BERT, *CPU, *map(str, ONCE), "--label", HOSTILE]
    as_json, as_csv = (subprocess.check_output([*command, flag]).decode() for flag in ("--json", "--format=csv"))
    assert (json.loads(as_json)["results"][0]["label"], CONTROL.findall(as_json)) == (HOSTILE, [])
    assert next(csv.DictReader(io.StringIO(as_csv, newline="")))["label"] == HOSTILE


def test_the_python_package(model):
    import floorline

    with pytest.raises(floorline.FloorlineError) as refusal:
        floorline.load(copy_with_config(TINY_BERT, model.parent / "other", hidden_act=HOSTILE), device="cpu")
    table = floorline.bench(model, device="cpu", runs=1, format="csv")
    for text in (str(refusal.value), repr(floorline.load(model, device="cpu")), repr(table)):
        assert ("0;title" in text, CONTROL.findall(text)) == (True, [])
