"""The table of layers, and the figures around it."""

import csv
import io
import json
import re
from itertools import pairwise

import pytest
from support import CPU, KINDS_OF_WORK, ONCE, TINY_BERT, TINY_GPT2, on_a_terminal, passes_of

SUMMED = ("params", "flops", "bytes", "time_us", "floor_us")


def rows_of(program, *arguments):
    return program.document("profile", TINY_BERT, *ONCE, *arguments)["rows"]


def test_a_profile_adds_up(floorline, tmp_path):
    inputs = ["--tensors", TINY_BERT / "inputs.safetensors"]
    profile = floorline.document("profile", TINY_BERT, *inputs, "--runs", 20, "--output", tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text()) == profile
    assert (profile["real_tokens"], profile["computed_tokens"], profile["padded_tokens"]) == (14, 16, 21)
    assert profile["total"]["time_us"] == pytest.approx(sum(step["time_us"] for step in profile["steps"]))

    layers = {layer["name"]: layer for layer in profile["layers"]}
    block = [layers[f"bert.encoder.layer.0.{child}"] for child in ("attention", "intermediate", "output")]
    for key in SUMMED:
        assert layers["bert.encoder.layer.0"][key] == pytest.approx(sum(child[key] for child in block))
    query = layers["bert.encoder.layer.0.attention.self.query"]
    assert (query["params"], query["flops"], query["time_us"]) == (32 * 33, 2 * 16 * 32 * 32, None)
    assert query["fused_into"] == "bert.encoder.layer.0.attention.self"
    assert all((layer["time_us"] is None) == (layer["fused_into"] is not None) for layer in layers.values())


@pytest.mark.parametrize("fuse", ["on", "off"])
@pytest.mark.parametrize(
    ("work", "counts"),
    [
        (["preset:bert-base", "--batch", 2, "--seq", 512], (109_483_778, 193_275_893_760)),
        (["preset:bert-base", "--head", "none", "--batch", 8, "--seq", 64], (109_482_240, 88_190_484_480)),
        (["preset:distilbert"], (66_955_010, 1_364_855_808)),
        (["preset:gpt2", "--seq", 8], (124_439_808, 1_978_871_808)),
        (["preset:mnist"], (1_200_074, 1_535_033_344)),
    ],
)
def test_counts_are_those_of_pytorchs_flop_counter(floorline, work, counts, fuse):
    profile = floorline.document("profile", *work, "--fuse", fuse, *ONCE)
    for parts in ([profile["total"]], profile["steps"], [row for row in profile["rows"] if row["leaf"]]):
        assert (sum(part["params"] for part in parts), sum(part["flops"] for part in parts)) == counts


def test_a_row_follows_from_its_shapes_and_the_ceilings(floorline):
    profile = floorline.document("profile", TINY_BERT, "--batch", 2, "--seq", 5, "--fuse", "off", "--runs", 9)
    ceilings = profile["environment"]["ceilings"]
    [row] = (step for step in profile["steps"] if step["name"] == "bert.encoder.layer.1.intermediate.dense")
    flops, size = 2 * 10 * 32 * 40, 4 * (10 * 32 + 33 * 40 + 10 * 40)
    assert (row["output_shape"], row["params"], row["flops"], row["bytes"]) == ([2, 5, 40], 33 * 40, flops, size)
    floors = {
        "compute": 1e6 * flops / ceilings["flops_per_second"],
        "memory": 1e6 * size / ceilings["bytes_per_second"],
    }
    assert row["floor_us"] == pytest.approx(max(floors.values()))
    assert row["bound"] == max(floors, key=floors.get)
    assert row["flops_per_second"] == pytest.approx(1e6 * flops / row["time_us"])
    assert row["share"] == pytest.approx(row["time_us"] / profile["total"]["time_us"])
    assert row["spread_us"]["count"] == 9


@KINDS_OF_WORK
@pytest.mark.parametrize(
    "view",
    ["", "--fold off", "--depth 1", "--depth 4 --fuse off", "--group step", "--group step --fold off", "--group op"],
)
def test_the_leaves_of_any_view_add_up_to_the_total(floorline, work, view):
    for phase, _ in passes_of(floorline.document("profile", *work, *view.split(), *ONCE)):
        for key in SUMMED:
            assert sum(row[key] or 0 for row in phase["rows"] if row["leaf"]) == pytest.approx(phase["total"][key]), key


def test_repeated_blocks_are_one_row_unless_unfolded(floorline):
    folded = {row["name"]: row for row in rows_of(floorline)}["bert.encoder.layer.0-1.output.dense"]
    unfolded = {row["name"]: row for row in rows_of(floorline, "--fold", "off")}
    assert (folded["blocks"], folded["params"]) == (2, 2 * 41 * 32)
    assert [unfolded[f"bert.encoder.layer.{i}.output.dense"]["params"] for i in (0, 1)] == [41 * 32] * 2


def test_depth_counts_levels_of_modules(floorline):
    assert [row["name"] for row in rows_of(floorline, "--depth", 1)] == ["bert", "classifier"]
    assert rows_of(floorline, "--depth", 0) == []


@pytest.mark.parametrize(("name", "key"), [("time", "time_us"), ("flops", "flops"), ("params", "params")])
def test_sorting_puts_the_largest_first(floorline, name, key):
    values = [row[key] for row in rows_of(floorline, "--group", "op", "--sort", name)]
    assert values == sorted(values, reverse=True)
    assert len(set(values)) > 2


@pytest.mark.alone  # They are left out when the ceilings were measured on a busy machine.
def test_the_closing_lines_name_the_most_time_above_the_floor(floorline, tmp_path):
    text = floorline.text("profile", TINY_BERT, "--group", "step", "--runs", 9, "--output", tmp_path / "result.json")
    rows = json.loads((tmp_path / "result.json").read_text())["rows"]
    rows.sort(key=lambda row: (row["floor_us"] or 0) - (row["time_us"] or 0))
    assert re.findall(r"above the floor in (\S+),", text) == [row["name"] for row in rows[:3]]


@KINDS_OF_WORK
def test_the_parts_of_the_wall_time_add_up(floorline, work):
    profile = floorline.document("profile", *work, *CPU, "--runs", 9)
    wall = profile["wall_us"]
    parts = [wall[part] for part in ("kernels", "gaps", "copies", "host", "remainder")]
    assert min(parts) >= 0
    assert sum(parts) == pytest.approx(wall["total"])
    assert wall["kernels"] == pytest.approx(profile["total"]["time_us"])
    assert profile["latency_us"]["count"] == profile["probed_latency_us"]["count"] == 9
    assert profile["setup_us"].keys() >= {"load", "tokenize", "tune", "capture"}


def test_csv_and_markdown_hold_the_rows_of_the_json(floorline, tmp_path):
    text = floorline.text("profile", TINY_BERT, *ONCE, "--format", "csv", "--output", tmp_path / "result.json")
    profile = json.loads((tmp_path / "result.json").read_text())
    *records, total = csv.DictReader(io.StringIO(text))
    assert [(record["name"], int(record["flops"]), float(record["time_us"])) for record in records] == [
        (row["name"], row["flops"], row["time_us"]) for row in profile["rows"]
    ]
    assert (total["name"], int(total["params"])) == ("total", profile["params"])

    title, *lines = floorline.text("profile", TINY_BERT, *ONCE, "--format", "markdown", "--label", "<b>|").splitlines()
    table = [line for line in lines if line.startswith("|")]
    assert title.startswith(r"\<b\>\|: ")
    assert len(table) == len(records) + 3
    assert len({line.count("|") for line in table}) == 1


@pytest.mark.parametrize("columns", [60, 80, 100])
def test_the_table_fits_one_screen(floorline, columns):
    text = on_a_terminal(floorline, columns, "profile", "preset:distilbert", *ONCE)
    assert "\033[1m" in text
    lines = re.sub(r"\033\[\d+m", "", text).splitlines()
    assert max(map(len, lines)) <= columns
    assert [line.startswith("total") for line in lines].index(True) < 24
    assert any("layer.0-5" in line for line in lines)


def test_a_pipe_gets_every_column_and_no_styles(floorline):
    text = floorline.text("profile", TINY_BERT, "--runs", 5)
    assert "\033" not in text
    [headings] = (re.split(r"  +", line) for line in text.splitlines() if line.startswith("layer"))
    assert ",".join(headings) == "layer,output,params,FLOPs,bytes,time µs,±,share,rate,floor µs,bound,kernel"


@KINDS_OF_WORK
def test_memory_is_accounted_for_step_by_step(either, work):
    profile = either.document("profile", *work, *ONCE)
    parts = [profile[f"{part}_bytes"] for part in ("weight", "arena", "kv_cache", "workspace")]
    assert sum(parts) == profile["peak_bytes"]
    for phase, _ in passes_of(profile):
        steps, peak = phase["steps"], phase["arena_peak"]
        for step, following in pairwise(steps):
            assert following["alive_bytes"] == step["alive_bytes"] - step["freed_bytes"] + following["taken_bytes"]
        assert peak["bytes"] == max(step["alive_bytes"] for step in steps) <= profile["arena_bytes"]
        assert peak["bytes"] == sum(tensor["bytes"] for tensor in peak["tensors"])


def test_the_peak_names_its_tensors(floorline):
    work = ["profile", TINY_GPT2, "--head", "none", "--seq", 16, *CPU, *ONCE]
    peak = floorline.document(*work)["arena_peak"]
    largest = peak["tensors"][0]
    assert (largest["shape"], largest["bytes"]) == ([1, 16, 3 * 32], 4 * 16 * 3 * 32)
    assert largest["name"].endswith("h.0.attn.c_attn")
    assert re.search(rf"\n{largest['name']} +1x16x96 ", floorline.text(*work, "--show", "memory"))


@pytest.mark.alone
class TestCeilings:
    @pytest.fixture(autouse=True)
    def empty_cache(self, monkeypatch, tmp_path):
        monkeypatch.setenv("FLOORLINE_CACHE", str(tmp_path))

    @staticmethod
    def shown(floorline, *arguments):
        return floorline.document(*arguments, *CPU)["environment"]["ceilings"]

    def test_are_measured_once_for_each_device(self, floorline, tmp_path):
        first = self.shown(floorline, "info", "--threads", 1)
        assert self.shown(floorline, "profile", TINY_BERT, *ONCE, "--threads", 1) == first
        assert self.shown(floorline, "info", "--threads", 2) != first
        again = self.shown(floorline, "info", "--threads", 1, "--remeasure")
        assert self.shown(floorline, "info", "--threads", 1) == again != first
        assert len(list(tmp_path.iterdir())) == 2

    @pytest.mark.parametrize("damage", [lambda text: text[:40], lambda text: re.sub(r'd": [^,]+', 'd": 0', text)])
    def test_are_measured_again_if_their_file_is_damaged(self, floorline, tmp_path, damage):
        self.shown(floorline, "info")
        [file] = tmp_path.iterdir()
        file.write_text(damage(file.read_text()))
        rate = self.shown(floorline, "info")["flops_per_second"]
        assert json.loads(file.read_text())["flops_per_second"] == rate > 0

    @pytest.mark.parametrize(
        ("variable", "folder"), [("FLOORLINE_CACHE", "kept"), ("XDG_CACHE_HOME", "kept/floorline")]
    )
    def test_go_under_the_home_folder_for_a_tilde(self, floorline, monkeypatch, tmp_path, variable, folder):
        monkeypatch.chdir(tmp_path)
        floorline.text("info", *CPU, env={"FLOORLINE_CACHE": "", "HOME": str(tmp_path), variable: "~/kept"})
        assert [file.parent for file in tmp_path.rglob("ceilings-*.json")] == [tmp_path / folder]

    def test_need_no_cache(self, floorline):
        done = floorline.attempt("info", env={"FLOORLINE_CACHE": "/dev/null/cache"})
        assert (done.returncode, "FLOP/s" in done.stdout, "not cached" in done.stderr) == (0, True, True)
