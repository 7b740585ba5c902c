"""The example plugins, and spoilt copies of them, built outside the checkout as a user would."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from safetensors.numpy import load_file
from support import BOUNDS, BUILD, CPU, ONCE, ROOT, TINY_BERT, TINY_GPT2, processes_with, relative_error, wait_until

EXAMPLE = ROOT / "examples/plugin"
HAS_CUDA = (BUILD / "floorline-emulated").exists()
FP16 = ["--dtype", "fp16"]
NORM = ["layer_norm", "--shape", "5x77+residual", *CPU]
LINEAR = ["linear", "--shape", "3x77x9+gelu+residual", *FP16]
SPOILT = {
    "wrong.cpp": ("plain_norm.cpp", " + beta[i]", " - beta[i]"),
    "nan.cpp": ("plain_norm.cpp", "sqrt(squares", "sqrt(-squares"),
    "throwing.cpp": (
        "plain_norm.cpp",
        "  context.parallel_for",
        '  throw std::runtime_error("no luck");\n  context.parallel_for',
    ),
    "taken.cpp": ("plain_norm.cpp", '"plain_norm"', '"vector"'),
    "newer.cpp": ("plain_norm.cpp", "FLOORLINE_PLUGIN(", "#define kVersion kVersion + 1\nFLOORLINE_PLUGIN("),
    "empty.cpp": ("plain_norm.cpp", "FLOORLINE_PLUGIN(registry)", "void fill(const Registry& registry)"),
    "stuck.cu": ("warp_linear.cu", "  float sum = 0;", "  if (threadIdx.x > 7) return;\n  float sum = 0;"),
    "unchecked.cu": ("warp_linear.cu", "  if (column >= op.y.width) return;\n", ""),
}
FAULTY = ["--kernels", "layer_norm=faulty"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("plugins") / "my kernels")
    with (folder / "CMakeLists.txt").open("a") as lists:
        lists.write("set(FLOORLINE_PLUGIN_GPU OFF)\n")
        for name, (source, old, new) in SPOILT.items():
            text = (EXAMPLE / source).read_text()
            assert old in text
            (folder / name).write_text("#include <stdexcept>\n" + text.replace(old, new))
            if HAS_CUDA or name.endswith(".cpp"):
                lists.write(f"floorline_add_plugin({name.split('.')[0]} {name})\n")
        for source in (ROOT / "tests/kernels/plugins").iterdir():
            if HAS_CUDA or source.suffix == ".cpp":
                lists.write(f'floorline_add_plugin({source.stem} "{source}")\n')
    for command in (["-S", ".", "-B", "build", "-GNinja", f"-DFLOORLINE={ROOT}"], ["--build", "build", "-j2"]):
        subprocess.run(["cmake", *command], cwd=folder, check=True)
    return folder / "build"


@pytest.fixture(params=["cpu", "emulated"])
def example(request, built):
    """A program, its options, and the op and variant that the plugin brings."""
    if request.param == "cpu":
        return (
            request.getfixturevalue("floorline"),
            [*CPU, "--plugin", built / "plain_norm.so"],
            "layer_norm",
            "plain_norm",
        )
    return (
        request.getfixturevalue("emulated"),
        [*FP16, "--plugin", built / "warp_linear-emulated.so"],
        "linear",
        "warp_linear",
    )


def test_it_is_checked_at_a_models_shapes_beside_ours(example):
    program, options, op, variant = example
    results = program.document("kernels", "check", TINY_BERT, "--seq", 3, *options)["results"]
    assert {row["op"] for row in results} == {op}
    theirs = [row for row in results if row["origin"] == "plugin" and not row["needs"]]
    assert {(row["variant"], row["fault"], row["chosen"]) for row in theirs} == {(variant, None, False)}
    assert any(row["chosen"] for row in results)


def test_it_serves_a_whole_model_as_pytorch_does(example, tmp_path):
    program, options, op, variant = example
    work = [
        TINY_BERT,
        "--head",
        "none",
        "--tensors",
        TINY_BERT / "inputs.safetensors",
        *options,
        "--kernels",
        f"{op}={variant}+auto",
        *ONCE,
    ]
    assert variant in program.document("profile", *work)["variants"][op]
    program.text("run", *work, "--save", tmp_path / "out.safetensors")
    found, expected = load_file(tmp_path / "out.safetensors"), load_file(TINY_BERT / "none.safetensors")
    bound = BOUNDS["fp16" if "fp16" in options else "fp32"]
    assert relative_error(found["pooler_output"], expected["pooler_output"]) <= bound


@pytest.mark.parametrize(
    ("fuse", "ops"),
    [
        ("off", ["rms_norm", "rotary", "rotary_angles", "multiply"]),
        ("on", ["rotary", "gated_linear", "rms_norm"]),
        ("on", ["rms_linear", "rms_gated_linear"]),
    ],
)
@pytest.mark.parametrize("name", ["tiny-llama", "tiny-qwen3"])
def test_a_decoders_ops_take_plugins(floorline, built, tmp_path, name, fuse, ops):
    model = ROOT / "tests/fixtures" / name
    work = [model, "--tensors", model / "inputs.safetensors", *CPU, "--fuse", fuse, *ONCE]
    work += ["--plugin", built / "decoder_ops.so", "--kernels", ",".join(f"{op}=plain" for op in ops)]
    variants = floorline.document("profile", *work)["variants"]
    assert [variants[op] for op in ops] == [["plain"]] * len(ops)
    floorline.text("run", *work, "--save", tmp_path / "out")
    found, expected = (load_file(file)["logits"] for file in (tmp_path / "out", model / "causal-lm.safetensors"))
    assert relative_error(found, expected, load_file(model / "inputs.safetensors")["attention_mask"]) <= BOUNDS["fp32"]


def test_it_is_timed_and_diff_shows_what_it_changed(floorline, built, tmp_path):
    plugin = ["--plugin", built / "plain_norm.so"]
    results = floorline.document("kernels", "bench", *NORM, *plugin)["results"]
    assert {row["variant"] for row in results if row["hot_us"] > 0} == {"vector", "plain_norm"}

    bench = ["bench", TINY_BERT, *CPU, "--probe", "events", "--runs", 5, "--output"]
    floorline.text(*bench, tmp_path / "before.json")
    floorline.text(*bench, tmp_path / "after.json", *plugin, "--kernels", "layer_norm=plain_norm")
    done = floorline.attempt("diff", tmp_path / "before.json", tmp_path / "after.json")
    assert "layer_norm=plain_norm" in done.stdout
    assert "x layer_norm, from vector to plain_norm" in done.stdout


@pytest.mark.parametrize(
    ("name", "message"), [("wrong", "where the reference has"), ("nan", "gives NaN at row 0"), ("throwing", "no luck")]
)
def test_a_faulty_one_is_named_untimed_and_kept_out_of_a_model(floorline, built, name, message):
    plugin = ["--plugin", built / f"{name}.so"]
    done = floorline.attempt("kernels", "bench", *NORM, *plugin)
    assert (done.returncode, done.stderr) == (1, "floorline: 1 of 2 checks failed.\n")
    assert message in " ".join(done.stdout.split())
    assert next(line for line in done.stdout.splitlines() if "WRONG" in line).count("B/s") == 0
    assert message in floorline.error("run", TINY_BERT, *CPU, *plugin, "--kernels", "layer_norm=plain_norm")


@pytest.fixture
def faulty(floorline, built, tmp_path):
    """Runs a command with a plugin that has this fault after so many calls."""

    def attempt(fault, *arguments, good_calls=0):
        env = {"FAULT": fault, "GOOD_CALLS": str(good_calls), "OMP_NUM_THREADS": "1"}
        if "tune" in arguments:
            env["FLOORLINE_CACHE"] = str(tmp_path)
        return floorline.attempt(*arguments, "--plugin", built / "faulty_norm.so", env=env)

    return attempt


def rows_by_variant(done):
    return {row["variant"]: row for row in json.loads(done.stdout)["results"]}


def test_one_that_packs_its_weights_into_the_workspace_at_each_call_passes(faulty):
    for command in (["kernels", "bench", *NORM], ["kernels", "tune", *NORM], ["run", TINY_BERT, *CPU, *ONCE]):
        done = faulty("none", *command, *FAULTY)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("fault", "good_calls", "message"),
    [
        ("gamma by width", 0, "cache its weights"),
        ("gamma by address", 0, "cache its weights"),
        ("gamma by its first value", 0, "cache by a sample of its operands"),
        ("gamma's address", 0, "cache an operand's address"),
        ("gamma left in the workspace", 0, "its answer changes from call to call"),
        ("output by address", 0, "cache its output"),
        ("same x", 0, "skips work when its inputs are unchanged"),
        ("output is no NaN", 0, "skips work when its output seems to hold the answer"),
        ("output starts right", 0, "skips work when its output seems to hold the answer"),
        ("idle", 1, "works only on its first calls"),
        ("idle", 100, "works only on its first calls"),
    ],
)
def test_one_that_caches_or_skips_fails_wherever_it_is_admitted(faulty, fault, good_calls, message):
    for action in ("check", "bench", "tune"):
        done = faulty(fault, "kernels", action, *NORM, *FAULTY, "--json", good_calls=good_calls)
        row = rows_by_variant(done)["faulty"]
        assert (done.returncode, row["hot_us"], row["tuned_us"]) == (1, None, None)
        assert message in row["fault"]
    for command in ("run", "profile", "bench"):
        done = faulty(fault, command, TINY_BERT, *CPU, *ONCE, *FAULTY, good_calls=good_calls)
        assert (done.returncode, done.stdout) == (1, "")
        assert message in done.stderr


# The check before use takes 264 calls at these shapes.
@pytest.mark.parametrize(
    "command",
    [
        ["kernels", "bench", *NORM],
        ["kernels", "tune", *NORM],
        ["run", TINY_BERT, *CPU, "--runs", 9],
        ["run", TINY_GPT2, *CPU, "--seq", 1, "--max-new-tokens", 9, "--fuse", "off"],
        ["profile", TINY_BERT, *CPU, "--runs", 9],
        ["bench", TINY_BERT, *CPU, "--runs", 9],
        ["compare", TINY_BERT, *CPU, "--against", "floorline", "--rounds", 1, "--warmup", 0, "--runs", 9],
    ],
    ids=lambda command: command[0],
)
def test_one_that_stops_working_later_fails_the_check_after_timing(faulty, command):
    done = faulty("idle", *command, *FAULTY, good_calls=265)
    assert done.returncode == 1
    assert "works only on its first calls: checked again" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("deed", "when", "actions", "cause"),
    [
        ("crash", "while loading", "list bench", "crashed (Segmentation fault)"),
        ("exit", "while loading", "check tune", "ended with status 0"),
        ("crash", "in needs", "check tune", "crashed (Segmentation fault)"),
        ("exit", "in needs", "list", "ended with status 0"),
        ("crash", "in launch", "check tune", "crashed (Segmentation fault)"),
        ("exit", "in launch", "check bench", "ended with status 0"),
        ("_exit", "in launch", "check", "ended with status 0"),
    ],
)
def test_one_that_ends_its_process_is_a_row_beside_the_others(faulty, built, deed, cause, when, actions):
    for action in actions.split():
        other = [] if action == "tune" else ["--plugin", built / "plain_norm.so"]
        done = faulty(f"{deed} {when}", "kernels", action, *NORM, *FAULTY, *other, "--json")
        rows = rows_by_variant(done)
        lost = rows.pop(str(built / "faulty_norm.so") if when == "while loading" else "faulty")
        assert (done.returncode, lost["origin"], lost.keys()) == (1, "plugin", rows["vector"].keys())
        assert lost["fault"].endswith(f"its process {cause}.")
        assert {name: row["fault"] for name, row in rows.items()} == dict.fromkeys(
            ["vector", "plain_norm"] if other else ["vector"]
        )
        assert all(bool(row["hot_us"]) == (action == "bench") for row in rows.values())


@pytest.mark.alone  # Timing goes by the clock, and on a busy machine may make fewer than 300 calls.
@pytest.mark.parametrize(
    ("fault", "good_calls", "cause"),
    [("crash in launch", 300, "crashed"), ("throw in launch", 300, "no luck"), ("throw in needs", 0, "no luck")],
)
def test_one_that_fails_while_it_is_timed_or_asked_is_a_row_too(faulty, fault, good_calls, cause):
    done = faulty(fault, "kernels", "bench", *NORM, "--json", good_calls=good_calls)
    rows = rows_by_variant(done)
    assert (done.returncode, rows["faulty"]["hot_us"]) == (1, None)
    assert cause in rows["faulty"]["fault"]
    assert rows["vector"]["hot_us"] > 0


def test_a_crash_costs_only_its_shape_and_each_table_comes_once(faulty):
    done = faulty("crash at width 8", "kernels", "check", "layer_norm", "--shape", "2x7,2x8,2x9", *CPU)
    assert (done.returncode, done.stderr) == (1, "floorline: 1 of 6 checks failed.\n")
    assert [line.endswith("FAILED") for line in done.stdout.splitlines() if " plugin " in line] == [False, True, False]
    assert "faulty failed: its process crashed (Segmentation fault)." in done.stdout


def test_one_that_is_lost_while_loading_is_a_row_with_no_op_named(faulty):
    for action in ("list", "check"):
        done = faulty("exit while loading", "kernels", action, *CPU)
        assert done.returncode == 1
        assert "faulty_norm.so failed: while it was loaded, its process ended with status 0." in done.stdout


@pytest.mark.parametrize("when", ["while loading", "in needs", "in launch"])
@pytest.mark.alone
def test_one_that_hangs_is_ended_with_all_that_it_started(floorline, built, tmp_path, when):
    check = ["kernels", "check", "layer_norm", "--shape", "2x7,2x8", *CPU, "--timeout", 1, "--json"]
    env = {"FAULT": f"hang {when}", "MARK": str(tmp_path)}
    done = floorline.attempt(*check, "--plugin", built / "faulty_norm.so", env=env)
    faults = [(row["origin"], row["fault"]) for row in json.loads(done.stdout)["results"]]
    assert (done.returncode, faults.count(("own", None))) == (1, 2)
    assert all("it hung: one call took over 1 s" in fault for origin, fault in faults if origin == "plugin")
    assert done.stderr.count("hanging") == 1
    wait_until(lambda: not processes_with(f"MARK={tmp_path}"))


@pytest.mark.alone
def test_ctrl_c_leaves_no_process_and_no_file(floorline, built, tmp_path):
    env = {"FAULT": "hang in launch", "TMPDIR": str(tmp_path)}
    process = floorline.start("kernels", "check", *NORM, "--plugin", built / "faulty_norm.so", env=env)
    assert process.stderr.readline() == "hanging\n"
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, list(tmp_path.iterdir())) == (-signal.SIGINT, [])
    wait_until(lambda: not processes_with(f"TMPDIR={tmp_path}"))


@pytest.mark.parametrize("command", ["run", "profile", "bench"])
@pytest.mark.parametrize(("fault", "message"), [("exit", "called exit()"), ("crash", "crashed")])
def test_one_that_ends_a_models_process_is_named(faulty, command, fault, message):
    for when, name in (("in launch", "faulty"), ("while loading", "faulty_norm.so")):
        done = faulty(f"{fault} {when}", command, TINY_BERT, *CPU, *FAULTY)
        assert done.returncode != 0
        assert f'{name}" {message}' in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "add"], "is for layer_norm, which is not among the ops examined"),
        (["list", "add"], "is for layer_norm, which is not among the ops examined"),
        (["check", "layer_norm", "--variant", "vector"], '--variant leaves out its "plain_norm"'),
        (["tune", "layer_norm"], "--kernels layer_norm=plain_norm"),
    ],
)
def test_one_that_would_not_be_examined_is_refused(floorline, built, arguments, message):
    assert message in floorline.error("kernels", *arguments, *CPU, "--plugin", built / "plain_norm.so")


def test_the_emulator_finds_rows_read_past_the_weight(emulated, built):
    plugin = ["--plugin", built / "unchecked-emulated.so"]
    for command in (["kernels", "check", *LINEAR], ["run", TINY_BERT, *FP16, "--kernels", "linear=warp_linear+auto"]):
        done = emulated.attempt(*command, *plugin)
        assert done.returncode == 1
        assert "past the end of an allocation" in done.stdout + done.stderr


# At 3x77x9 in fp16, x has 480 bytes, the weight 1,440 and y 96.
@pytest.mark.parametrize(
    ("read", "message"),
    [
        ("weight 1438 load", "it gives NaN"),
        ("weight 1440 load", "reads 2 bytes at offset 1440, past the end of an allocation of 1440 bytes"),
        ("x -2 load", "at offset -2, before the start of an allocation of 480 bytes"),
        ("x 480 vector", "reads 16 bytes at offset 480"),
        ("x 476 memcpy", "reads 6 bytes at offset 476"),
        ("x 1000000000 load", "past the end of an allocation of 480 bytes"),
        ("x -1000000000 load", "before the start of an allocation of 480 bytes"),
        ("y 96 load", "past the end of an allocation of 96 bytes"),
        ("workspace -2 load", "before the start of an allocation of 64 bytes"),
        ("shared 64 load", "past the end of an allocation of 64 bytes"),
    ],
)
def test_the_emulator_finds_a_stray_read_whose_value_is_unused(emulated, built, read, message):
    plugin = ["--plugin", built / "stray_read-emulated.so", "--variant", "stray"]
    assert message in emulated.attempt("kernels", "check", *LINEAR, *plugin, env={"STRAY": read}).stdout


def test_the_emulator_finds_a_plugins_deadlock(emulated, built):
    done = emulated.attempt("kernels", "check", *LINEAR, "--plugin", built / "stuck-emulated.so")
    assert done.returncode == 1
    assert "stuck.cu" in done.stdout


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("absent.so", "no such file"),
        ("../plain_norm.cpp", "found its source"),
        ("CMakeCache.txt", "it does not load"),
        ("empty.so", "lacks FLOORLINE_PLUGIN"),
        ("newer.so", "expected version 1 of floorline/plugin.h, found 2"),
        ("taken.so", 'has a variant "vector" already'),
    ],
)
def test_a_file_that_is_no_plugin_for_this_floorline_is_refused(floorline, built, file, message):
    assert message in floorline.error("kernels", "check", *NORM, "--plugin", built / file)


def test_one_for_another_device_is_refused(floorline, emulated, built):
    assert "built for a GPU" in floorline.error("kernels", "list", *CPU, "--plugin", built / "warp_linear.so")
    assert "built for the emulator" in floorline.error(
        "kernels", "list", *CPU, "--plugin", built / "warp_linear-emulated.so"
    )
    assert "built for the CPU" in emulated.attempt("kernels", "list", "--plugin", built / "plain_norm.so").stderr


def test_one_that_is_older_than_its_source_is_said_to_be(floorline, built, tmp_path):
    old = shutil.copy(built / "plain_norm.so", tmp_path)
    os.utime(old, (1, 1))
    done = floorline.attempt("kernels", "check", *NORM, "--plugin", old)
    assert done.returncode == 0
    assert "is out of date" in done.stderr
