"""Files as Python writes them load, and give what the clean ones do."""

import json
import math
import shutil

import pandas
import pytest
from safetensors.numpy import load_file
from support import CPU, ONCE, TINY_BERT, copy_with_config, relative_error

NON_FINITE = {"a": math.nan, "b": [math.inf, -math.inf], "c": {"__float__": "Infinity"}}
# The bytes of 8 elements. The last is a name that safetensors does not have yet.
OTHER_DTYPES = {"C64": 64, "F4": 4, "F6_E2M3": 6, "F6_E3M2": 6, "F8_E8M0": 8, "F8_E4M3FNUZ": 8, "F8_E5M2": 8, "I2": 2}
ROWS = [{"text": "the cat", "text_pair": "NaN"}, {"text": 'a "b"/\né', "text_pair": "[Infinity]"}]


def assert_gives_pytorchs_logits(floorline, model, tmp_path):
    floorline.text("run", model, *CPU, *ONCE, "--tensors", TINY_BERT / "inputs.safetensors", "--save", tmp_path / "out")
    expected = load_file(TINY_BERT / "sequence-classification.safetensors")["logits"]
    assert relative_error(load_file(tmp_path / "out")["logits"], expected) < 1e-4


def change_tensors(file, change):
    """`change` edits the header, and returns the bytes to append to the data."""
    contents = file.read_bytes()
    end = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:end])
    data = contents[end:] + change(header, len(contents) - end)
    text = json.dumps(header).encode()
    file.write_bytes(len(text).to_bytes(8, "little") + text + data)


def test_non_finite_numbers_load_under_unused_keys(floorline, tmp_path):
    assert_gives_pytorchs_logits(floorline, copy_with_config(TINY_BERT, tmp_path / "M", notes=NON_FINITE), tmp_path)


@pytest.mark.parametrize("key", ["layer_norm_eps", "hidden_size"])
@pytest.mark.parametrize(("value", "word"), [(math.nan, "NaN"), ({"__float__": "Infinity"}, "Infinity")])
def test_a_non_finite_number_that_is_used_is_refused(floorline, tmp_path, key, value, word):
    message = floorline.error("run", copy_with_config(TINY_BERT, tmp_path, **{key: value}), *CPU)
    assert f'"{key}": expected' in message and f"found {word}." in message


def test_an_infinite_model_max_length_is_no_limit(floorline, tmp_path):
    model = shutil.copytree(TINY_BERT, tmp_path / "M")
    file = model / "tokenizer_config.json"
    settings = json.loads(file.read_text()) if file.exists() else {}
    for length in (math.inf, {"__float__": "Infinity"}):
        file.write_text(json.dumps(settings | {"model_max_length": length, "notes": NON_FINITE}))
        assert floorline.lines("tokenize", model, "the cat") == floorline.lines("tokenize", TINY_BERT, "the cat")
    for length in (math.nan, -math.inf):
        file.write_text(json.dumps(settings | {"model_max_length": length}))
        assert '"model_max_length": expected a number' in floorline.error("tokenize", model, "the cat")


def test_unused_tensors_may_have_any_dtype(floorline, tmp_path):
    def add_unused(header, end):
        start = end
        for dtype, size in OTHER_DTYPES.items():
            header[f"extra.{dtype}"] = {"dtype": dtype, "shape": [2, 4], "data_offsets": [end, end + size]}
            end += size
        return bytes(end - start)

    model = shutil.copytree(TINY_BERT, tmp_path / "M")
    change_tensors(model / "model.safetensors", add_unused)
    assert_gives_pytorchs_logits(floorline, model, tmp_path)


@pytest.mark.parametrize(
    ("file", "name"), [("model.safetensors", "classifier.bias"), ("inputs.safetensors", "input_ids")]
)
def test_a_used_tensor_of_such_a_dtype_is_refused(floorline, tmp_path, file, name):
    model = shutil.copytree(TINY_BERT, tmp_path / "M")
    change_tensors(model / file, lambda header, _: header[name].update(dtype="C64") or b"")
    message = floorline.error("run", model, *CPU, "--tensors", model / "inputs.safetensors")
    assert f'{file}: tensor "{name}"' in message and "C64" in message


@pytest.mark.parametrize("indent", [None, 2])
def test_json_arrays_give_what_the_texts_do_as_arguments(floorline, tmp_path, indent):
    def read(contents, name="in.json"):
        (tmp_path / name).write_text(contents)
        return floorline.lines("tokenize", TINY_BERT, "--input", tmp_path / name)

    texts = [row["text"] for row in ROWS]
    assert read(json.dumps(texts, indent=indent)) == floorline.lines("tokenize", TINY_BERT, *texts)
    pairs = floorline.lines("tokenize", TINY_BERT, *texts, *(f"--pair={row['text_pair']}" for row in ROWS))
    assert read("".join(json.dumps(row | NON_FINITE) + "\n" for row in ROWS), "in.jsonl") == pairs
    assert read(json.dumps([row | NON_FINITE for row in ROWS], indent=indent)) == pairs
    assert read(json.dumps([list(row.values()) for row in ROWS], indent=indent)) == pairs
    for orient in ("records", "values"):
        assert read(pandas.DataFrame(ROWS).to_json(orient=orient, indent=indent)) == pairs
