"""How `analyze` gives work to layers, and shows them."""

import csv
import io
import json

import pytest
from made_up_traces import Trace, by_name, two_blocks
from support import CPU, ONCE, TINY_BERT


def test_kernels_find_their_modules_and_ranges_in_the_backward_pass_too(analyze):
    result = analyze(two_blocks())
    layers, ranges = by_name(result["layers"]), by_name(result["ranges"])
    first = layers["Net_0.Block_0.Linear_0"]
    assert (first["time_us"], first["backward_us"], first["flops"]) == (12, 7, 2 * 64 * 32 * 16)
    assert (layers["Net_0"]["time_us"], layers["Optimizer.step#SGD.step"]["time_us"]) == (17, 2)
    assert {name: row["time_us"] for name, row in ranges.items()} == {
        "step": 19,
        "backward": 7,
        "Optimizer.step#SGD.step": 2,
    }


@pytest.mark.parametrize(
    ("options", "shown", "absent"),
    [
        ([], "Block_0-1", "Block_1"),
        (["--fold", "off"], "Linear_1", "Block_0-1"),
        (["--depth", 1], "Net_0", "Block"),
        (["--group", "range"], "[backward]", "Net_0"),
        (["--group", "op"], "64x32x16", "Net_0"),
        (["--group", "kernel"], "nvjet_tst", "aten::mm"),
        (["--group", "step", "--sort", "time"], "Net_0.Block_0-1.Linear_0:mm", "aten::mm"),
        (["--show", "ops,kernels", "--format", "markdown"], "| nvjet\\_tst |", "Net_0"),
    ],
)
def test_the_tables(floorline, tmp_path, options, shown, absent):
    text = floorline.text("analyze", two_blocks().write(tmp_path / "trace.json"), *options)
    assert shown in text and absent not in text


@pytest.mark.parametrize(
    ("table", "name", "us"), [("layers", "total", 19), ("ops", "aten::mm", 10), ("kernels", "plus", 2)]
)
def test_csv(floorline, tmp_path, table, name, us):
    text = floorline.text("analyze", two_blocks().write(tmp_path / "trace.json"), "--show", table, "--format", "csv")
    assert float(by_name(csv.DictReader(io.StringIO(text)))[name]["time_us"]) == us


def replays(grid=32):
    """Of two_blocks(), twice, with a fill and a kernel of their own."""
    trace = Trace()
    for at in (0, 100):
        trace.call("cudaGraphLaunch", at, at + 5).work("Memset (Device)", at + 8, at + 9, category="gpu_memset")
        trace.work("nvjet_tst", at + 10, at + 13, grid=grid).work("only_here", at + 13, at + 14)
        trace.work("nvjet_tst", at + 14, at + 20, grid=grid).work("times", at + 20, at + 22)
    return trace


def test_a_replay_gets_its_layers_from_an_eager_trace(analyze, tmp_path):
    result = analyze(replays(), "--like", two_blocks().write(tmp_path / "eager.json"))
    layers = by_name(result["layers"])
    assert result["replays"] == {"launches": 2, "kernel_count": 8, "matched_kernels": 6}
    assert [layers[f"Net_0.Block_{n}.Linear_{n}"]["time_us"] for n in range(2)] == [2 * (3 + 2), 2 * 6]
    assert (result["flops"], result["no_floor_by_cause_us"]["graph replay"]) == (4 * 2 * 64 * 32 * 16, 4)


def test_an_eager_trace_of_other_work_is_refused(floorline, tmp_path):
    eager = two_blocks().write(tmp_path / "eager.json")
    other = replays(grid=64).write(tmp_path / "graph.json")
    assert "found only 2 of the 8 replayed kernels" in floorline.error("analyze", other, "--like", eager)
    assert "--like has no effect" in floorline.error("analyze", eager, "--like", eager)


def test_a_graph_for_each_block_finds_its_own_block(analyze, tmp_path):
    eager, replayed = Trace(), Trace()
    for block, at in enumerate(range(0, 400, 100)):
        eager.module(f"Block_{block}", at, at + 50).gemm(at + 5, at + 10, at + 20, 8, 8, 8)
    for number, at in enumerate(range(0, 800, 100)):
        replayed.call("cudaGraphLaunch", at, at + 5).work("nvjet_tst", at + 10, at + 11 + number % 4, grid=8)
    layers = analyze(replayed, "--like", eager.write(tmp_path / "eager.json"))["layers"]
    assert [layer["time_us"] for layer in layers] == [2, 4, 6, 8]


def test_diff_finds_the_slower_layer_of_two_recordings(floorline, tmp_path):
    for name, length in (("before", 10), ("after", 30)):
        trace = Trace()
        for at in range(0, 800, 100):
            trace.range(f"ProfilerStep#{at}", at, at + 99).module("Linear_0", at, at + 9)
            trace.gemm(at + 2, at + 5, at + 5 + length, 8, 8, 8).kernel("last", at + 50, at + 60, at + 70)
        floorline.text("analyze", trace.write(tmp_path / f"{name}.gz"), "--output", tmp_path / f"{name}.json")
    done = floorline.attempt("diff", tmp_path / "before.json", tmp_path / "after.json", "--json")
    layer = by_name(json.loads(done.stdout)["results"][0]["layers"])["Linear_0:mm"]
    assert (done.returncode, layer["change_us"], layer["verdict"]) == (1, 20, "slower")


def test_floorlines_own_trace_gives_its_own_table(floorline, tmp_path):
    profile = floorline.document("profile", TINY_BERT, *CPU, *ONCE, "--trace", tmp_path, "--schedule", "0,0,1,1")
    [result] = floorline.document("analyze", tmp_path)["results"]
    name = "bert.encoder.layer.1.output.dense"
    layer = by_name(result["layers"])[name]
    expected = by_name(profile["layers"])[name]["time_us"]
    assert layer["time_us"] - layer["host_us"] == pytest.approx(expected, abs=1 / 8)  # The trace's resolution.
