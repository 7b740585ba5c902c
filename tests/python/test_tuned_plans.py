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


def test_times_at_one_length_choose_and_merge_for_its_bucket_alone(emulated, tmp_path):
    work = [TINY_BERT, "--dtype", "fp16"]
    env = tuned_as_if(emulated, tmp_path, *work, "--seq", 16, fastest=["skinny"])

    def variants(*arguments):
        return emulated.document("profile", *work, *ONCE, *arguments, env=env)["variants"]

    tuned = variants("--seq", 9)
    assert (tuned["linear"], tuned["norm_linear"]) == (["skinny"], ["skinny"])
    for untuned in (variants("--seq", 8), variants("--seq", 9, "--tune", "off")):
        assert "cublaslt" in untuned["linear"] and "norm_linear" not in untuned

    rows = emulated.document("kernels", "list", *work, "--seq", 9, "--op", "norm_linear", env=env)["results"]
    assert {(row["merged"], row["tuned_us"]) for row in rows} == {(True, None)}  # No time is given as this shape's.


@needs_checkpoints
def test_the_example_with_a_tuned_plan(emulated, tmp_path):
    work = [SST2, "--seq", 16, "--dtype", "fp16"]
    env = tuned_as_if(emulated, tmp_path, *work, fastest=["skinny"])
    rows = emulated.document("kernels", "list", *work, "--op", "linear,norm_linear", env=env)["results"]
    assert {(row["variant"], row["merged"]) for row in rows if row["chosen"]} == {("skinny", None), ("skinny", True)}

    [answer] = emulated.lines("run", SST2, SENTENCE, "--dtype", "fp16", "--launch", "stream", env=env)
    assert answer["label"] == "POSITIVE"
    assert answer["logits"] == pytest.approx([-1.5607, 1.6123], rel=2e-2)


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
