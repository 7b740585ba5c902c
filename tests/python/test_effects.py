"""An option that has no effect on any of a command's work is an error."""

import subprocess

import numpy as np
import pytest
from support import CPU, ONCE, ROOT, TINY_BERT, TINY_GPT2, copy_with_config

MNIST = "preset:mnist"
MEASURING = ["profile", "bench", "compare"]


def brief(command):
    return [command, *CPU, *ONCE, *(["--against", "floorline"] if command == "compare" else [])]


@pytest.mark.parametrize("command", ["run", *MEASURING])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([TINY_BERT, "--kernels", "activation=vector"], "every activation is fused into another step. With --fuse off"),
        ([TINY_BERT, "--kernels", "conv=direct"], "this work has no conv step"),
        ([MNIST, "--kernels", "conv=direct,conv=direct"], "conv is named twice"),
        ([MNIST, "--kernels", "own,library"], "found both"),
        ([MNIST, "--kernels", "experimental"], "only a GPU has such variants"),
        ([MNIST, "--seq", 64], "--seq has no effect: it is for tokens"),
        ([MNIST, "--mask", "ragged"], "--mask has no effect"),
        ([MNIST, "--padding", "skip"], "--padding has no effect"),
        ([TINY_BERT, "the cat sat", "--batch", 64], "--batch 64: the input fills only 1 row"),
        ([TINY_BERT, "--launch", "graph"], "only a GPU has CUDA graphs"),
        ([TINY_BERT, "--head", "question-answering", "--loss", "--padding", "skip"], "over every position"),
    ],
    ids=range(11),
)
def test_what_the_work_would_ignore(floorline, command, arguments, message):
    assert message in floorline.error(*brief(command), "--random-weights", *arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "--seed", 3], "--seed has no effect"),
        (["bench", "--truncate"], "it cuts texts, and none are given"),
        (["bench", "--temperature", 0, "--top-k", 5], "--temperature 0 turns sampling off"),
        (["bench", "--input", "images", "--labels", "labels"], "only run and --backward use the labels"),
        (["bench", "--kernels", "library", "--tune", "on"], "--tune has no effect"),
        (["profile", "--group", "op", "--fold", "off"], "--fold has no effect"),
        (["profile", "--probe", "none", "--sort", "time"], "gives layers no times"),
        (["compare", "--against", "frozen", "--ladder", "on"], "the ladder needs eager"),
        (["compare", "--against", "floorline", "--verbose"], "runs no Python"),
        (["compare", "--rounds", 20, "--runs", 8], "fewer --runs"),
        (["compare", "--seq", "4,8", "--depth", 2], "only a single point"),
        (["compare", "--json", "--depth", 2], "never cut short"),
    ],
    ids=range(12),
)
def test_what_other_options_leave_without_effect(floorline, arguments, message):
    assert message in floorline.error(*arguments, TINY_BERT, status=2)


def test_others_that_need_the_model_or_the_device(floorline, tmp_path):
    assert "no model is named" in floorline.error("info", "--head", "none", status=2)
    assert "--seed has no effect" in floorline.error("run", TINY_BERT, *CPU, "--seed", 1)
    assert "nothing is sampled" in floorline.error("run", TINY_GPT2, *CPU, "--max-new-tokens", 2, "--seed", 1)
    steady = copy_with_config(TINY_BERT, tmp_path / "m", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    assert "every dropout rate" in floorline.error("profile", steady, *CPU, "--dropout")


def test_threads_are_not_for_a_gpu(emulated):
    assert "--threads has no effect" in emulated.error("profile", TINY_BERT, "--threads", 1)


def test_a_stored_result_may_lack_what_an_option_shows(floorline, tmp_path):
    floorline.text(*brief("bench"), TINY_BERT, "--output", tmp_path / "r.json")
    assert "--depth has no effect" in floorline.error("merge", tmp_path / "r.json", "--depth", 1)
    assert "an eager and a compiled" in floorline.error("merge", tmp_path / "r.json", "--grid-csv", cwd=tmp_path)


@pytest.mark.parametrize("command", MEASURING)
def test_a_file_must_fill_the_batch_that_is_measured(floorline, tmp_path, command):
    (tmp_path / "texts.txt").write_text("the cat\na dog\n")
    (tmp_path / "images").write_bytes(np.array([0x803, 2, 28, 28], ">u4").tobytes() + bytes(2 * 28 * 28))
    for model, file in ((TINY_BERT, "texts.txt"), (MNIST, "images")):
        assert "fills only 2 rows" in floorline.error(*brief(command), model, "--input", tmp_path / file, "--batch", 3)
    assert len(floorline.lines(*brief("run"), TINY_BERT, "--input", tmp_path / "texts.txt", "--batch", 3)) == 2


def test_one_point_of_a_sweep_is_enough_and_the_others_say_so(floorline):
    sweep = [*brief("bench"), TINY_BERT, MNIST, "--batch", 1, "--seq", 4, "--kernels", "conv=direct"]
    assert [result["unused_variants"] for result in floorline.document(*sweep)["results"]] == [["conv=direct"], []]
    assert "no step ran conv=direct" in floorline.text(*sweep, "--shard", "1/2")


def test_unfused_the_variant_runs(floorline):
    profile = floorline.document(*brief("profile"), TINY_BERT, "--kernels", "activation=vector", "--fuse", "off")
    assert profile["variants"]["activation"] == ["vector"]


@pytest.fixture(scope="module")
def picky_plugin(tmp_path_factory):
    """A layer norm for 5 rows, and no other number."""
    source, library = (tmp_path_factory.mktemp("plugin") / name for name in ("picky.cpp", "picky.so"))
    needs = '.needs = [](const LayerNorm& op, const Context&) { return op.y.rows == 5 ? nullptr : "5 rows"; }, .launch'
    source.write_text((ROOT / "examples/plugin/plain_norm.cpp").read_text().replace(".launch", needs))
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", library], check=True)
    return library


@pytest.mark.parametrize("command", ["run", "profile", "bench"])
def test_a_plugin_must_be_named_and_run(floorline, picky_plugin, command):
    work = [*brief(command), TINY_BERT, "--plugin", picky_plugin]
    assert "runs only by name. Add --kernels layer_norm=plain_norm" in floorline.error(*work)
    work += ["--kernels", "layer_norm=plain_norm+auto"]
    assert "supports none of the shapes here. It needs 5 rows" in floorline.error(*work, "--seq", 4)
    floorline.text(*work, "--seq", "4,5" if command == "bench" else 5)
