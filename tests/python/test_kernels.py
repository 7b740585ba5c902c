"""The kernels command, and tuning."""

import json

import pytest
from support import CPU, ONCE, TINY_BERT, TINY_GPT2, copy_with_config

SHAPE = "3x512x512+gelu"


@pytest.fixture
def cache(tmp_path):
    return {"FLOORLINE_CACHE": str(tmp_path / "cache")}


@pytest.fixture
def tunable(tmp_path):
    """A model with two products large enough to have candidates on the CPU."""
    sizes = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 4096, "num_hidden_layers": 2}
    return [copy_with_config(TINY_BERT, tmp_path / "model", **sizes), "--random-weights", *CPU]


def rows(program, *arguments, **options):
    return program.document("kernels", *arguments, **options)["results"]


def times_in(cache_folder):
    [file] = cache_folder.glob("tuning-*.json")
    return json.loads(file.read_text())["times_us"]


def test_list_names_each_variant_and_the_form_of_a_shape(emulated):
    assert [(row["variant"], row["origin"]) for row in rows(emulated, "list", "Linear")][:2] == [
        ("cublaslt", "library"),
        ("matrix_vector", "own"),
    ]
    assert "--shape BATCHxSEQxHEADSxHEAD [+causal +cross +masked +dropout]" in emulated.text("kernels", "list")


def test_untimed_the_library_has_the_product_and_the_rest_say_what_they_need(emulated):
    found = rows(emulated, "list", "linear", "--shape", "128x768x768", "--dtype", "fp16")
    assert [(row["variant"], row["candidate"]) for row in found if row["chosen"]] == [("cublaslt", 0)]
    assert {row["variant"]: row["needs"] for row in found if row["needs"]} == {
        "matrix_vector": "at most 8 rows",
        "skinny": "at most 64 rows",
        "wgmma": "compute capability 9.0, and a build for sm_90a",
    }


@pytest.mark.parametrize(
    "work", [[TINY_BERT, "--mask", "ragged"], [TINY_GPT2, "--max-new-tokens", 3]], ids=["bert", "gpt2"]
)
def test_check_covers_every_step_of_a_model(either, work):
    work = [*work, "--batch", 2, "--seq", 5, "--dtype", "fp16"]
    found = rows(either, "check", *work)
    assert all(row["share_of_bound"] <= 1 for row in found if not row["needs"])

    profile = either.document("profile", *work, *ONCE)
    steps = [
        step
        for part in (profile, profile.get("prefill"), profile.get("decode"))
        for step in (part or {}).get("steps", [])
    ]
    chosen = [row for row in found if row["chosen"] and row["merged"] is None]
    assert sum(row["steps"] for row in chosen) == len(steps)
    assert {(row["op"], row["variant"]) for row in chosen} == {(step["op"], step["variant"]) for step in steps}


def test_bench_gives_errors_times_rates_and_the_floor(floorline):
    document = floorline.document("kernels", "bench", "linear", "--shape", SHAPE, "--variant", "packed", *CPU)
    ceilings, [row, *others] = document["environment"]["ceilings"], document["results"]
    assert [other["candidate"] for other in others] == [1, 2]
    assert (row["flops"], row["bytes"]) == (2 * 3 * 512 * 512, 4 * (512 * 512 + 512 + 2 * 3 * 512))
    floor = max(row["flops"] / ceilings["flops_per_second"], row["bytes"] / ceilings["bytes_per_second"])
    assert row["floor_us"] == pytest.approx(1e6 * floor)
    assert row["bytes_per_second"] == pytest.approx(1e6 * row["bytes"] / row["cold_us"])
    assert row["hot_us"] > 0
    assert 0 < row["error"] < 1e-4
    assert "hot µs cold µs" in " ".join(floorline.text("kernels", "bench", "add", *CPU).split())


@pytest.mark.parametrize("action", ["bench", "tune"])
def test_the_emulator_times_nothing(emulated, action, cache):
    done = emulated.attempt("kernels", action, "linear", env=cache)
    assert (done.returncode, done.stdout) == (1, "")
    assert "times would mean nothing" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["check", "linear", "--shape", "3x4"], 1, "expected ROWSxDEPTHxWIDTH"),
        (["check", "layer_nrom"], 1, "The ops are: activation"),
        (["check", "layernorm"], 1, "Did you mean layer_norm?"),
        (["check", "lineer"], 1, "Did you mean linear?"),
        (["check", "--op", "gemm"], 1, 'no op "gemm"'),
        (["check", "linear_norm"], 1, "an op for GPUs"),
        (["check", "add", "--variant", "fast"], 1, 'no variant "fast"'),
        (["check", "linear", "--shape", SHAPE, "--variant", "streams"], 1, "it was not checked: it needs one row"),
        (["check", TINY_BERT, "--op", "conv"], 1, "has no step of these ops"),
        (["check", "linear", "--dtype", "tf32"], 1, "tf32"),
        (["check", "linear", "--pdl", "on"], 1, "compute capability 9.0"),
        (["check", "--shape", "3x4"], 2, "--shape is for one op"),
        (["check", "linear", "--batch", 2], 2, "it is for a model"),
    ],
)
def test_a_mistake_is_named(floorline, arguments, status, message):
    done = floorline.attempt("kernels", *arguments, *CPU)
    assert done.returncode == status
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["check", "linear", "--shape", SHAPE, "--seq", 8], 2, "--seq: it is for a model"),
        (["check", "linear", "--random-weights"], 2, "--random-weights: it is for a model"),
        (["check", "linear", "--timeout", 5], 2, "there is no --plugin"),
        (["list", "--kernels", "own"], 2, "--kernels: with no MODEL or --shape"),
        (["list", "linear", "--dtype", "fp16"], 2, "--dtype: with no MODEL or --shape"),
        (["list", "preset:mnist", "--seq", 64], 1, "--seq"),
        (["list", "preset:mnist", "--mask", "ragged"], 1, "--mask"),
        (["list", TINY_BERT, "--padding", "compute"], 1, "--padding"),
        (["list", TINY_BERT, "--op", "layer_norm", "--loss"], 1, "--loss has no effect"),
        (["list", TINY_BERT, "--op", "linear", "--dropout"], 1, "--dropout has no effect"),
        (["list", TINY_BERT, "--op", "attention", "--backward"], 1, "--backward has no effect"),
        (["check", "add", "--dtype", "fp16"], 1, "--dtype has no effect"),
        (["check", "add", "--kernels", "linear=packed"], 1, "linear is not among the ops examined"),
        (["list", "linear", "--shape", SHAPE, "--kernels", "linear=streams+auto"], 1, "supports none of these shapes"),
    ],
)
def test_an_option_with_no_effect_is_refused(floorline, arguments, status, message):
    assert message in floorline.error("kernels", *arguments, *CPU, status=status)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--threads=1", "it is for the CPU"),
        ("--kernels=library", "no library has"),
    ],
)
def test_an_option_with_no_effect_on_a_gpu_is_refused(emulated, option, message):
    done = emulated.attempt("kernels", "check", "gather", option)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_a_gpu_takes_kernels_experimental_and_the_cpu_does_not(floorline, emulated):
    assert rows(emulated, "list", "linear", "--shape", "16x8x8", "--kernels", "experimental")
    assert "only a GPU has such" in floorline.error("kernels", "check", "gather", "--kernels", "experimental", *CPU)


def test_a_bench_names_each_shape_in_a_log(floorline):
    done = floorline.attempt("kernels", "bench", "add", "--shape", "1x16,2x16", *CPU)
    assert done.returncode == 0
    assert "floorline: 1/2; add 1x16\nfloorline: 2/2; add 2x16\n" in done.stderr


def test_options_that_have_an_effect_are_taken_even_at_their_defaults(floorline):
    work = ["--batch", 1, "--seq", 16, "--mask", "ragged", "--padding", "skip", "--fuse", "off", "--loss", "--dropout"]
    assert {"loss", "dropout"} <= {row["op"] for row in rows(floorline, "list", TINY_BERT, *work, *CPU)}


def test_bench_tunes_once_and_says_so_unless_told_not_to(floorline, tunable, cache, tmp_path):
    def tunes(command, *arguments):
        done = floorline.attempt(command, *tunable, *ONCE, *arguments, env=cache)
        assert done.returncode == 0, done.stderr
        return done.stderr.count("tuning linear")

    assert [tunes("run"), tunes("bench", "--tune", "off"), tunes("bench"), tunes("bench")] == [0, 0, 2, 0]
    assert [len(times) for times in times_in(tmp_path / "cache").values()] == [3, 3]


def test_the_cached_times_decide_a_plan(floorline, tunable, cache, tmp_path):
    work = [*tunable, "--seq", 1]
    rows(floorline, "tune", *work, "--op", "linear", env=cache)
    [file] = (tmp_path / "cache").glob("tuning-*.json")
    stored = json.loads(file.read_text())
    for times in stored["times_us"].values():
        times["packed:2"] = 1e-3
    file.write_text(json.dumps(stored))

    def variants(*arguments):
        return set(floorline.document("profile", *work, *ONCE, *arguments, env=cache)["variants"]["linear"])

    assert (variants(), variants("--tune", "off")) == ({"packed"}, {"packed", "streams"})


def test_processes_that_tune_at_once_all_reach_the_cache(floorline, cache, tmp_path):
    tune = ["kernels", "tune", "linear", *CPU, "--threads", 1, "--shape"]
    processes = [floorline.start(*tune, f"{count}x8x8,{count}x16x8", env=cache) for count in range(1, 5)]
    for process in processes:
        assert "warning" not in process.communicate()[1]
        assert process.returncode == 0
    assert len(times_in(tmp_path / "cache")) == 8


def test_a_damaged_cache_is_set_aside_and_filled_again(floorline, tunable, cache, tmp_path):
    rows(floorline, "tune", "linear", "--shape", "1x8x8", *CPU, env=cache)
    [file] = (tmp_path / "cache").glob("tuning-*.json")
    file.write_text("{")
    done = floorline.attempt("bench", *tunable, *ONCE, env=cache)
    assert done.returncode == 0
    assert done.stderr.count(f"set the tuning cache aside as {file}.damaged") == 1
    assert len(times_in(tmp_path / "cache")) == 2


def test_memory_and_work_grow_no_faster_than_the_batch(floorline):
    small, large = floorline.document("bench", TINY_BERT, "--batch", "8,80", *ONCE, *CPU)["results"]
    assert large["flops"] == 10 * small["flops"]
    assert large["weight_bytes"] == small["weight_bytes"]
    assert large["peak_bytes"] - large["weight_bytes"] <= 10 * (small["peak_bytes"] - small["weight_bytes"])
