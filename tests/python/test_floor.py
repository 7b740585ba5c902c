import csv
import io
import json

import pytest
from made_up_traces import by_name
from support import ONCE, TINY_BART, TINY_BERT, TINY_GPT2, copy_with_config

NAMES = "t4,v100,a100,a10,l4,l40s,h100,h100-pcie,h200,b200,rtx3090,rtx4080,rtx4090,rtx5080,rtx5090"


def floors(floorline, *arguments):
    return floorline.document("floor", *arguments)["results"]


def test_berts_floor_from_its_config_alone(floorline, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert", "architectures": ["BertModel"]}')
    [point] = floors(
        floorline, tmp_path / "config.json", "--gpu", "h100", "--dtype", "fp16", "--batch", 32, "--seq", 512
    )
    tokens, width = 32 * 512, 768
    flops = 12 * (24 * tokens * width**2 + 4 * tokens * 512 * width) + 2 * 32 * width**2
    assert (point["gpu"], point["flops"], point["bound"]) == ("h100", flops, "compute")
    assert point["floor_us"] == pytest.approx(flops / 989.5e6)
    assert (point["peaks"]["origin"], point["latency_us"]["median"]) == ("published", None)
    layer = by_name(point["layers"])["encoder.layer.0.output.dense"]
    assert layer["floor_us"] == pytest.approx(8 * tokens * width**2 / 989.5e6)
    assert point["weight_bytes"] == pytest.approx(2 * 109_482_240, rel=0.01)


@pytest.mark.parametrize(
    "work",
    [[TINY_BERT, "--backward"], [TINY_GPT2, "--max-new-tokens", 5], [TINY_BART, "--fuse", "off"], ["preset:mnist"]],
    ids=["training", "generation", "unfused", "images"],
)
def test_it_counts_what_a_profile_on_a_gpu_does(floorline, emulated, work):
    work = [*work, "--batch", 2, "--dtype", "fp16"]
    [point], profile = floors(floorline, *work, "--gpu", "a100"), emulated.document("profile", *work, *ONCE)
    for key in ("flops", "floor_bytes", "params", "kv_cache_bytes"):
        assert point[key] == profile[key]
    assert [(each["name"], each["flops"]) for each in point["layers"]] == [
        (each["name"], each["flops"]) for each in profile["layers"]
    ]


def test_every_card_has_its_peaks_and_their_source(floorline):
    points = floors(floorline, "preset:distilbert", "--gpu", NAMES, "--dtype", "fp16")
    assert ",".join(point["gpu"] for point in points) == NAMES
    for point in points:
        rates, bandwidth = point["peaks"]["flops_per_second"], point["peaks"]["bytes_per_second"]
        assert point["peaks"]["source"].startswith("NVIDIA ") and rates["fp16"] >= 2 * rates["fp32"] * 0.99
        assert point["floor_us"] == pytest.approx(
            1e6 * max(point["flops"] / rates["fp16"], point["floor_bytes"] / bandwidth)
        )


@pytest.mark.parametrize("name", ["H100", "h100-sxm", "NVIDIA H100 80GB HBM3", "H100_SXM5"])
def test_a_name_as_people_type_it(floorline, name):
    assert [point["gpu"] for point in floors(floorline, TINY_BERT, "--gpu", f"{name},RTX 4090,5090")] == [
        *("h100", "rtx4090", "rtx5090")
    ]


def test_compute_takes_over_at_the_stated_batch(floorline):
    work = ["preset:bert-base", "--gpu", "h100", "--dtype", "bf16", "--seq", 16]
    batch = floors(floorline, *work)[0]["compute_bound_batch"]
    assert [point["bound"] for point in floors(floorline, *work, "--batch", f"{batch - 1},{batch}")] == [
        "memory",
        "compute",
    ]
    decoding = floors(floorline, "preset:gpt2", "--gpu", "h100", "--dtype", "bf16", "--seq", 512, "--max-new-tokens", 9)
    assert decoding[0]["compute_bound_batch"] is None  # Each sequence reads its own KV cache.


def test_memory_is_held_against_each_card(floorline, tmp_path):
    large = copy_with_config(TINY_GPT2, tmp_path, n_embd=8192, n_head=64, n_layer=20, n_inner=None)
    assert [point["fits"] for point in floors(floorline, large, "--gpu", "t4,h100", "--dtype", "fp16")] == [False, True]
    assert "does not fit" in floorline.text("floor", large, "--gpu", "t4", "--dtype", "fp16")


def test_cards_stand_side_by_side(floorline):
    arguments = ["floor", "preset:distilbert", "--gpu", "h100,l4"]
    assert any("h100 µs" in line and "l4 µs" in line for line in floorline.text(*arguments).splitlines())
    rows = csv.DictReader(io.StringIO(floorline.text(*arguments, "--format", "csv")))
    assert [row["gpu"] for row in rows if row["name"] == "total"] == ["h100", "l4"]


def test_peaks_from_a_file(floorline, tmp_path):
    cards = [{"name": name, "flops_per_second": {"fp32": 1e9}, "bytes_per_second": 1e15} for name in ("One", "Two")]
    (tmp_path / "cards.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(cards).encode())
    for named, found in ((None, ["One", "Two"]), ("two,t4", ["Two", "t4"]), ("t4", ["t4", "One", "Two"])):
        points = floors(floorline, TINY_BERT, "--peaks", tmp_path / "cards.json", *["--gpu", named] * bool(named))
        assert [point["gpu"] for point in points] == found
    assert (points[1]["peaks"]["origin"], points[1]["floor_us"]) == ("given", pytest.approx(points[1]["flops"] / 1e3))


@pytest.mark.parametrize(
    ("peaks", "cause"),
    [
        ({"flops_per_second": {"bf16": 989}, "bytes_per_second": 3e12}, "in plain units such as 989e12; found 989"),
        ({"flops_per_second": {"half": 1e12}, "bytes_per_second": 3e12}, 'found "half"'),
        ({"flops_per_second": 1e12, "bytes_per_second": 3e12}, "expected an object such as"),
        ({"flops_per_second": {"fp32": 1e12}}, '"bytes_per_second": expected a number'),
        ({"tflops": 1}, 'found "tflops"'),
        ([], "found an empty list"),
    ],
)
def test_a_bad_file_of_peaks(floorline, tmp_path, peaks, cause):
    (tmp_path / "peaks.json").write_text(json.dumps(peaks))
    assert cause in floorline.error("floor", TINY_BERT, "--peaks", tmp_path / "peaks.json")


def test_refusals(floorline, tmp_path):
    assert "--gpu h100" in floorline.error("floor", TINY_BERT, status=2)
    assert "--peaks" in floorline.error("floor", TINY_BERT, "--gpu", "mi300x", status=2)
    assert "t4 has no peak for it" in floorline.error("floor", TINY_BERT, "--gpu", "t4", "--dtype", "bf16")
    gemma = copy_with_config(TINY_BERT, tmp_path, model_type="gemma3")
    assert "floorline.analyze(model" in floorline.error("floor", gemma, "--gpu", "t4")
