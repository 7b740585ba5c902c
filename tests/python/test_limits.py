"""Input that is too large, with little memory, time or disk to refuse it in; and long files."""

import json
import struct
import subprocess

import pytest
from support import CPU, ONCE, TINY_BERT, TINY_GPT2, copy_with_config

DEEP = "[" * 100_000 + "]" * 100_000


@pytest.fixture
def model(tmp_path):
    return copy_with_config(TINY_BERT, tmp_path / "model")


@pytest.fixture
def refusal(floorline):
    """Its one message, given 2 GB of addresses and 5 seconds of the processor."""

    def run(*arguments, limit="--as=2000000000"):
        command = ["prlimit", limit, "--cpu=5", floorline.path, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        return done.stderr

    return run


def safetensors_with(header):
    return struct.pack("<Q", len(header)) + header.encode()


def test_a_header_that_claims_100_gb(refusal, model):
    (model / "model.safetensors").write_bytes(struct.pack("<Q", 10**11) + b"{}")
    assert "100000000" in refusal("run", model, *CPU)
    tensor = {"dtype": "F32", "shape": [25 * 10**9], "data_offsets": [0, 10**11]}
    (model / "model.safetensors").write_bytes(safetensors_with(json.dumps({"huge": tensor})))
    assert "100000000000" in refusal("run", model, *CPU)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"])
def test_a_models_json_nested_100000_deep(refusal, model, file):
    text = f'{{"a": {DEEP}}}'
    (model / file).write_bytes(text.encode() if file.endswith(".json") else safetensors_with(text))
    assert "nested at most 128 deep" in refusal("run", model, "cat", *CPU)


def test_a_result_or_a_line_nested_100000_deep(refusal, tmp_path):
    (tmp_path / "deep.jsonl").write_text(f'{{"text": {DEEP}}}')
    assert "nested at most 128 deep" in refusal("report", tmp_path / "deep.jsonl")
    assert "nested at most 128 deep" in refusal("tokenize", TINY_BERT, "--input", tmp_path / "deep.jsonl")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"num_hidden_layers": 10**9}, "to 1024, found 1000000000"),
        ({"vocab_size": 10**9}, "from 1 to 16777216"),
        ({"vocab_size": 10**7, "hidden_size": 1024}, "needs 41.0 GB for its 32-bit weights, and there are 2.0 GB"),
    ],
)
def test_a_model_too_large(refusal, tmp_path, changes, expected):
    assert expected in refusal("run", copy_with_config(TINY_BERT, tmp_path, **changes), "--random-weights", *CPU)


def test_a_batch_too_large_is_refused_with_its_size(refusal):
    """Its logits alone are 64 x 1,024 x 50,257 floats."""
    assert "this batch needs 13." in refusal("run", "preset:gpt2", "--batch", 64, "--seq", 1024, *CPU)


@pytest.mark.parametrize("command", ["profile", "bench"])
def test_a_full_disk_leaves_the_earlier_result_whole(floorline, refusal, tmp_path, command):
    arguments = [command, TINY_BERT, *CPU, *ONCE, "--tune", "off", "--output", tmp_path / "result.json"]
    floorline.text(*arguments)
    before = (tmp_path / "result.json").read_bytes()
    assert "result.json" in refusal(*arguments, limit="--fsize=1000")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("result.json", before)]


@pytest.mark.parametrize(
    ("name", "top", "row"), [("a.txt", "", "{} cat"), ("a.csv", "text,id\n", "cat,{}"), ("a.jsonl", "", '"{} cat"')]
)
def test_ten_times_the_lines_take_the_same_memory(floorline, tmp_path, name, top, row):
    def peak_kilobytes(lines):
        (tmp_path / name).write_text(top + "".join(row.format(10**6 + line) + "\n" for line in range(lines)))
        # A child's peak starts at its parent's, so a small program stands between.
        command = ["time", "--format=%M", floorline.path, "run", TINY_BERT, "--input", tmp_path / name, "--json", *CPU]
        done = subprocess.run([*command, "--threads=1"], capture_output=True, text=True, check=True)
        assert done.stdout.count("\n") == lines
        return int(done.stderr.split()[-1])

    assert peak_kilobytes(100_000) < peak_kilobytes(10_000) + 1000


@pytest.mark.parametrize("source", [TINY_BERT, TINY_GPT2])
def test_a_model_saved_on_windows_gives_the_same_answer(floorline, tmp_path, source):
    for file in copy_with_config(source, tmp_path).iterdir():
        if file.suffix in (".json", ".txt"):
            text = (
                file.read_text()
                if file.suffix == ".txt"
                else json.dumps(json.loads(file.read_text()), indent=1) + "\n\n"
            )
            file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    found, expected = (floorline.lines("run", model, "the cat", *CPU, *ONCE)[0] for model in (tmp_path, source))
    assert found.get("logits", found.get("ids")) == expected.get("logits", expected.get("ids")) is not None
