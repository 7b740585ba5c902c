"""What a tuning cache makes of a plan under default options. tests/tuning/ has how a GPU's is filled."""

import pytest
from support import CPU, ONCE, SENTENCE, SST2, TINY_BERT, needs_checkpoints
from tuning_caches import tuned_as_if, write_tuning_cache


@pytest.mark.parametrize(
    ("program", "variables", "arguments", "expected"),
    [
        ("emulated", {}, [], "auto"),
        ("emulated", {}, ["--tune", "off"], "off"),
        ("emulated", {"NSYS_PROFILING_SESSION_ID": "1"}, [], "cached"),
        ("floorline", {}, CPU, "cached"),
    ],
    ids=["gpu", "overridden", "nsight", "cpu"],
)
def test_only_a_gpu_with_no_profiler_tunes_unasked(request, tmp_path, program, variables, arguments, expected):
    env = variables | {"FLOORLINE_CACHE": str(tmp_path)}
    profile = request.getfixturevalue(program).document("profile", TINY_BERT, *ONCE, *arguments, env=env)
    assert profile["tune"] == expected
    assert not list(tmp_path.glob("tuning-*"))


@pytest.mark.parametrize(
    ("gpu", "arguments", "expected"),
    [
        ("h100", [], "on"),
        ("h100", ["--pdl", "off"], "off"),
        ("", [], "off"),
        ("", ["--pdl", "on"], "on"),
        ("t4", ["--pdl", "auto"], "off"),
    ],
)
def test_pdl_is_the_default_from_9_0_on_and_results_say_what_ran(emulated, gpu, arguments, expected):
    env = {"FLOORLINE_EMULATOR_GPU": gpu}
    work = [TINY_BERT, "--seq", 3, *arguments]
    assert emulated.document("profile", *work, *ONCE, env=env)["pdl"] == expected
    assert emulated.document("bench", *work, *ONCE, env=env)["results"][0]["pdl"] == expected
    assert emulated.document("kernels", "list", *work, env=env)["pdl"] == expected


@pytest.mark.parametrize("command", [["run"], ["bench"], ["kernels", "list"]])
def test_pdl_is_refused_where_the_gpu_lacks_it(emulated, command):
    done = emulated.attempt(*command, TINY_BERT, "--pdl", "on", env={"FLOORLINE_EMULATOR_GPU": "t4"})
    assert done.returncode == 1 and "compute capability 9.0" in done.stdout + done.stderr


def test_times_without_pdl_choose_only_for_plans_without_it(emulated, tmp_path):
    work = ["linear", "--shape", "32x64x64", "--dtype", "fp16"]
    env = tuned_as_if(emulated, tmp_path, *work, "--pdl", "off", fastest=["wgmma"], gpu="h100")

    def chosen(*arguments):
        rows = emulated.document("kernels", "list", *work, *arguments, env=env)["results"]
        return [row["variant"] for row in rows if row["chosen"]]

    assert (chosen("--pdl", "off"), chosen()) == (["wgmma"], ["cublaslt"])


def test_times_at_one_length_choose_and_merge_for_its_bucket_alone(emulated, tmp_path):
    work = [TINY_BERT, "--dtype", "fp16"]
    env = tuned_as_if(emulated, tmp_path, *work, "--seq", 16, fastest=["skinny"], merging=["norm_linear"])

    def variants(*arguments):
        return emulated.document("profile", *work, *ONCE, *arguments, env=env)["variants"]

    tuned = variants("--seq", 9)
    assert (tuned["linear"], tuned["norm_linear"]) == (["skinny"], ["skinny"])
    for untuned in (variants("--seq", 8), variants("--seq", 9, "--tune", "off")):
        assert "cublaslt" in untuned["linear"] and "norm_linear" not in untuned

    rows = emulated.document("kernels", "list", *work, "--seq", 9, "--op", "norm_linear", env=env)["results"]
    assert {(row["merged"], row["tuned_us"]) for row in rows} == {(True, None)}  # No time is given as this shape's.


@pytest.mark.parametrize(("norm_linear_us", "expected"), [(0.5, "norm_linear"), (2, "linear_norm")])
def test_a_norm_joins_the_product_with_which_it_saves_more(emulated, tmp_path, norm_linear_us, expected):
    work = [TINY_BERT, "--dtype", "fp16", "--seq", 16, "--head", "none"]
    listing = emulated.document("kernels", "list", *work)
    us_of = {"linear_norm": 1, "norm_linear": norm_linear_us}
    times_us = {
        row["tuning_key"]: dict.fromkeys(["cublaslt", "skinny", "warp_per_row"], us_of.get(row["op"], 5))
        for row in listing["results"]
    }
    env = write_tuning_cache(tmp_path, listing["environment"], times_us)
    ops = [step["op"] for step in emulated.document("profile", *work, *ONCE, env=env)["steps"]]
    assert ops.count(expected) == {"norm_linear": 3, "linear_norm": 4}[expected]  # No product follows the last norm.


@needs_checkpoints
@pytest.mark.parametrize(
    ("dtype", "texts", "variant", "merged_op"),
    [
        ("fp32", 1, "matrix_vector", None),
        ("fp16", 1, "skinny", "linear_norm"),
        ("fp16", 1, "skinny", "norm_linear"),
        ("fp16", 5, "wgmma", "linear_norm"),
        ("fp16", 5, "split_k", "linear_norm"),
    ],
)
def test_the_example_with_a_tuned_plan_on_an_emulated_h100(emulated, tmp_path, dtype, texts, variant, merged_op):
    options = ["--dtype", dtype]
    work = [SST2, "--batch", texts, "--seq", 16, *options]
    env = tuned_as_if(emulated, tmp_path, *work, fastest=[variant], merging=[merged_op], gpu="h100")
    rows = emulated.document("kernels", "list", *work, env=env)["results"]
    ops = {row["op"] for row in rows if row["chosen"] and row["variant"] == variant and row["merged"] is not False}
    assert ops == {"linear", merged_op} - {None}

    answers = emulated.lines("run", SST2, *[SENTENCE] * texts, *options, "--launch", "stream", env=env)
    assert [answer["label"] for answer in answers] == ["POSITIVE"] * texts
    for answer in answers:
        assert answer["score"] == pytest.approx(0.9598, abs=5e-5 if dtype == "fp32" else 1e-3)


def test_a_cache_of_the_first_release_decides(floorline, tmp_path):
    key = "linear(F32 1x9216, F32 128x9216, F32 1x128) -> F32 1x128 1x9216x128+relu"
    times = {"packed": 197.895, "streams": 163.003, "streams:1": 163.905, "streams:2": 149.543}
    listing = ["kernels", "list", "linear", "--shape", "1x9216x128+relu", *CPU]
    env = write_tuning_cache(tmp_path, floorline.document(*listing)["environment"], {key: times})
    [chosen] = [row for row in floorline.document(*listing, env=env)["results"] if row["chosen"]]
    assert (chosen["variant"], chosen["candidate"], chosen["tuned_us"]) == ("streams", 2, 149.543)


def test_kernels_tune_takes_in_the_softmax_that_only_run_has(floorline, tmp_path):
    env = {"FLOORLINE_CACHE": str(tmp_path)}
    [row] = floorline.document("kernels", "tune", TINY_BERT, "--op", "softmax", *CPU, env=env)["results"]
    assert row["tuned_us"] > 0


def test_the_kernels_command_chooses_as_it_is_told(emulated):
    rows = emulated.document("kernels", "list", "linear", "--shape", "16x8x8", "--dtype", "fp16", "--kernels", "own")
    assert [row["origin"] for row in rows["results"] if row["chosen"]] == ["own"]
