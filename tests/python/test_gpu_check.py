"""The passes, their archives and what is published from them. A stand-in plays the GPU's programs."""

import getpass
import gzip
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest
from gpu_check.archive import Archive, ArchiveWriter
from gpu_check.passes import INFO_SECONDS, PASSES, name_of_stage
from gpu_check.privacy import Anonymizer
from gpu_check.schedule import Schedule
from gpu_check.step import Record, Step
from speed import BF16_TARGETS, TARGETS
from support import BUILD, ROOT, processes_with, wait_until

DRIVER = [sys.executable, ROOT / "bench/python/check_gpu.py", "--fixtures", ROOT / "tests/fixtures"]
TUNING = "tuning-made-up-gpu-7-multiprocessors.json"
PDL_TUNING = "tuning-made-up-gpu-7-multiprocessors-pdl.json"


class MadeUpHost:
    def __init__(self, folder):
        self.folder, self.logs, self.programs = folder, folder / "logs", folder / "programs"
        self.programs.mkdir()
        source = f"#!{sys.executable} -IS\n" + Path(__file__).with_name("made_up_gpu.py").read_text()
        for name in ("floorline", "microbenchmarks", "engine_tests", "kernels_tests", "ncu", "compute-sanitizer"):
            (self.programs / name).write_text(source)
            (self.programs / name).chmod(0o755)
            (self.programs / f"{name}_emulated").touch()
        self.variables = {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "COMMANDS": str(folder / "commands"),
            "HOME": str(folder / "private-home"),
            "TMPDIR": str(folder),
        }

    def start(self, *arguments, **variables):
        command = [*DRIVER, "--programs", self.programs, self.logs, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=os.environ | self.variables | variables, text=True, **pipes)

    def run(self, *arguments, status=0, **variables):
        process = self.start(*arguments, **variables)
        output = process.communicate(timeout=300)[0]
        assert process.returncode == status, output
        return output

    def archive(self, name):
        return Archive.read(self.logs / f"{name}.tar.gz")

    def commands(self):
        return [json.loads(line) for line in (self.folder / "commands").read_text().splitlines()]


@pytest.fixture
def host(tmp_path):
    return MadeUpHost(tmp_path)


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    host = MadeUpHost(tmp_path_factory.mktemp("checked"))
    host.run(*PASSES, "kernels", "ladder", "training", "compiled", "grid")
    return host


def unpassed(archive):
    steps = archive.summary["steps"]
    return {f"{step['stage']} {step['name']}": step["outcome"] for step in steps if step["outcome"] != "passed"}


def test_the_default_is_the_first_pass_and_a_failure_costs_only_its_step(host):
    output = host.run(status=1, FAIL="engine_tests|--seq=960.*--pdl off.*cached", WARN="tune preset:mnist", NO_WGMMA="")
    assert os.listdir(host.logs) == ["first.tar.gz"]
    failed = ["tests engine_tests-1", "tests engine_tests-2", "tuning MNIST-net-x64", "trials wgmma-bert"]
    failed += ["trials wgmma-gpt2", "pdl GPT-2-1x960+64-parity"]
    assert unpassed(host.archive("first")) == dict.fromkeys(failed, "FAILED")
    assert "no step ran wgmma" in output
    assert "| BERT 64x256 | 300 | 20% | 9.00x | 3.00x |" in output


def test_the_speed_targets_have_their_time_and_are_of_the_default_plan(checked):
    first = PASSES["first"]
    speed = [[name_of_stage(stage) for stage in slot.stages] for slot in first.slots].index(["speed"])
    assert INFO_SECONDS + sum(slot.seconds for slot in first.slots[: speed + 1]) <= first.seconds < 7 * 60
    assert all(each.seconds < 9 * 60 for each in PASSES.values())
    lines = [" ".join(command["words"]) for command in checked.commands()]
    targets = [line for line in lines if "eager,cuda-graph" in line]
    assert len(targets) == 7 and not re.search("--pdl|--kernels", " ".join(targets))


def test_llama_is_tuned_and_checked_before_its_time_counts(checked, publish, tmp_path):
    llama = [command for command in checked.commands() if "preset:llama-1b" in command["words"]]
    assert [command["words"][1] for command in llama] == ["kernels", "compare", "bench"]
    assert all("--dtype bf16" in " ".join(command["words"]) for command in llama)
    assert all("--tune cached" in " ".join(each["words"]) and PDL_TUNING in each["cache"] for each in llama[1:])

    first = checked.archive("first")
    assert "970 µs, **missed**" in publish(altered(first, tmp_path, replacing=('"median": 30.0', '"median": 970')))[0]
    assert "Llama-1B 1x32" not in publish(altered(first, tmp_path, {"parity Llama-1B-1x32+128": "FAILED"}))[0]


def test_a_gpu_without_pdl_has_no_trials_and_one_table(host, publish):
    host.run(CAPABILITY="80")
    assert not host.archive("first").outcomes("trials") and not host.archive("first").outcomes("pdl")
    assert not any("--pdl on" in " ".join(command["words"]) for command in host.commands())
    page, tables = publish(host.logs / "first.tar.gz")
    assert "| BERT 8x128 | 360 |  |  |\n" in page
    assert tables.keys() == {TUNING}


def test_the_docs_count_each_stages_commands(checked):
    page = (ROOT / "docs/gpu-check.md").read_text()
    stated = {stage: int(count) for stage, count in re.findall(r"^\| `([a-z-]+)` \| \D[^|]*\| (\d+) \|", page, re.M)}
    found = Counter(step["stage"] for name in PASSES for step in checked.archive(name).summary["steps"])
    found["tests"] += 1  # The stand-in has no cuda_tests.
    del found["info"]
    assert stated == found


@pytest.mark.parametrize(
    ("targets", "heading"),
    [(TARGETS["cpu"], "On a CPU"), (BF16_TARGETS, "On a CPU in bf16"), (TARGETS["cuda"], "On a GPU")],
)
def test_the_docs_state_the_targets_that_are_measured(targets, heading):
    section = (ROOT / "docs/targets.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| ([^|]+?) (\d*x\d[^|]*) \| ([\d.]+)x \|", section, re.M)
    stated = {f"{model} {shape}": float(target) for model, shapes, target in rows for shape in shapes.split(", ")}
    assert stated == {str(work): target for work, target in targets.items() if target}


def test_floorline_accepts_every_command_that_a_gpu_would_get(checked, floorline, tmp_path):
    """Bad usage is status 2, and is found before the missing model or GPU, which is 1."""

    def status_of(words):
        return floorline.attempt(*words, env={"CUDA_VISIBLE_DEVICES": ""}, cwd=tmp_path).returncode

    lines = [["bin/floorline"] * (each["words"][0] == "floorline") + each["words"] for each in checked.commands()]
    tails = {tuple(words[words.index("bin/floorline") + 1 :]) for words in lines if "bin/floorline" in words}
    commands = [words[1:] if words[0] == "floorline" else words for words in tails if "hf-benchmark" not in words]
    with ThreadPoolExecutor(2) as pool:
        statuses = dict(zip(commands, pool.map(status_of, commands), strict=True))
    assert len(statuses) > 100
    assert {words: status for words, status in statuses.items() if status != 1} == {}


@pytest.mark.alone
def test_a_step_that_hangs_is_ended_with_all_that_it_started(host):
    host.run("default-plan", "--time-factor", 0.1, status=1, HANG="bench preset:distilbert", STUBBORN="")
    assert unpassed(host.archive("default-plan")) == {"default-plan DistilBERT-1x16": "TIMED OUT"}
    wait_until(lambda: not processes_with(host.variables["COMMANDS"]))


def test_each_step_gets_half_its_share_even_if_all_before_it_hang(monkeypatch):
    draw, moments = random.Random(1), [0.0]

    def hang(_, batch, deadline):
        moments.append(min(deadline, moments[-1] + batch[0].step.limit_seconds))

    monkeypatch.setattr("time.monotonic", lambda: moments[-1])
    monkeypatch.setattr(Schedule, "run_batch", hang)
    for _ in range(200):
        moments[:], seconds = [0.0], draw.uniform(1, 500)
        limits = [draw.uniform(1, 100) for _ in range(draw.randint(1, 12))]
        Schedule(1, 1, None).run([Record("", Step("", [], limit)) for limit in limits], seconds)
        assert moments[-1] <= seconds
        for limit, (start, end) in zip(limits, pairwise(moments), strict=True):
            assert end - start >= min(limit, 0.5 * seconds * limit / sum(limits)) - 1e-9


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.alone
def test_a_pass_that_is_killed_leaves_its_archive_and_no_process(host, ending):
    with host.start("tuning", "speed", HANG="compare.*--batch=64 --seq=256") as process:
        wait_until((host.folder / "commands.hanging").exists)
        wait_until(lambda: "CUT SHORT" in unpassed(host.archive("speed")).values())
        process.send_signal(ending)
    wait_until(lambda: not processes_with(host.variables["COMMANDS"]))
    text = subprocess.check_output(["tar", "-xOf", host.logs / "speed.tar.gz", "speed/summary.txt"], text=True)
    assert text.startswith("gpu-check speed: NOT FINISHED")
    assert re.findall("passed|CUT SHORT|NOT RUN", text) == ["passed"] * 4 + ["CUT SHORT"] + ["NOT RUN"] * 3
    assert {"speed/BERT-1x128.json", f"cache/{PDL_TUNING}"} <= host.archive("speed").files.keys()


def test_a_later_pass_starts_from_the_tuning_of_the_same_machine(checked, host):
    first = checked.logs / "first.tar.gz"
    host.run("launches", "--from", first)
    assert sorted(host.commands()[-1]["cache"]) == [PDL_TUNING, TUNING]
    assert "is not used" in host.run("launches", "--from", first, DRIVER="14.0")
    assert host.commands()[-1]["cache"] == []
    assert sorted(os.listdir(host.logs)) == ["launches.old.tar.gz", "launches.tar.gz"]


def test_a_stage_that_is_run_again_has_its_finished_points(checked, host):
    host.run("grid", "--from", checked.logs / "grid.tar.gz", status=1, FAIL="compare")
    assert json.loads(host.archive("grid").files["grid/grid.json"])["results"]


def test_ncu_gets_the_slowest_steps_and_the_sanitizer_only_our_kernels(checked):
    def values(words, flag):
        return [value for word, value in pairwise(words) if word == flag]

    lines = [command["words"] for command in checked.commands()]
    forward, _, _, _, decoding, _, _ = (words for words in lines if words[0] == "ncu")
    assert values(forward, "--nvtx-include") == ["floorline@h.0.up/", "floorline@h.0.down/", "floorline@head/"]
    assert values(decoding, "--nvtx-include")[0] == "floorline@decode/*/h.0.up"
    assert [values(forward, flag) for flag in ("--launch-count", "--clock-control")] == [["5"], ["none"]]
    for words in (words for words in lines if words[0] == "compute-sanitizer"):
        is_initcheck = values(words, "--tool") == ["initcheck"]
        assert values(words, "--kernel-name") == ["kns=floorline"] * (not is_initcheck)
        assert values(words, "--kernels") + values(words, "--tune") == ["own", "off"] * is_initcheck


def test_a_tool_that_is_refused_its_counters_is_quoted(host):
    assert "ERR_NVGPUCTRPERM" in host.run("ncu", status=1, FAIL="^ncu.*mnist")
    assert unpassed(host.archive("ncu")) == {"ncu MNIST-net-x64": "FAILED"}


def assert_private(file, *words):
    with tarfile.open(file) as tar:
        assert {(each.uid, each.gid, each.uname, each.gname) for each in tar} == {(0, 0, "", "")}
    text = re.sub(r'"\w+": ', "", gzip.decompress(file.read_bytes()).decode())
    for word in (socket.gethostname(), getpass.getuser(), sys.prefix, str(ROOT), *words):
        assert not re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text), (file.name, word)


def test_no_archive_names_the_host_the_user_or_a_home(checked, host):
    host.run("timings", status=1, FAIL="profile.*--json")
    assert "traces/HOST_1.2.pt.trace.json" in host.archive("timings").files
    for file in [*checked.logs.iterdir(), *host.logs.iterdir()]:
        assert_private(file, "private-home", "builder", "10.1.2.3", "4711", "GPU-5e1f", str(host.folder.parent))
    assert b"USER on HOST, in ~/.cache, built in ~/floorline" in checked.archive("first").files["speed.log"]


def test_any_name_goes_and_the_figures_stay():
    draw = random.Random(1)
    for _ in range(200):
        name = draw.choice(["cuda", "bert", "median", "eager", "7", "é", "a.b-c", "x+y", "gpu_1"])
        anonymizer = Anonymizer({name: "NAME", "": "NONE"}, {f"/data/{name}": "~", "/": "~"})
        before, after = (draw.choice(["", " ", "_", "@", "'", "\n", "=", "/"]) for _ in range(2))
        kept = {"model": "preset:bert-base", "device": {"kind": "cuda"}, "name": "eager", "us": {"median": 7}}
        document = kept | {"host": name, "error": [before + name + after, f"/data/{name}/x", "/usr/lib"]}
        found = json.loads(anonymizer.file("result.json", json.dumps(document).encode())[1])
        assert found == kept | {"host": "", "error": [f"{before}NAME{after}", "~/x", "/usr/lib"]}


@pytest.fixture
def publish(tmp_path):
    """Into a checkout of its own, so that no made-up figure reaches this one."""
    page = tmp_path / "checkout/docs/performance.md"
    page.parent.mkdir(parents=True)
    (tmp_path / "checkout/kernels/workbench").mkdir(parents=True)
    original = re.sub(r"^### .*?(?=^## )", "", (ROOT / "docs/performance.md").read_text(), flags=re.M | re.S)
    page.write_text(original)

    def run(*archives, status=0):
        command = [ROOT / "scripts/gpu-check", "publish", *archives, "--checkout", "checkout"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        tables = {file.name: json.loads(file.read_text()) for file in tmp_path.glob("checkout/*/*/tables/*")}
        if status:
            assert (page.read_text(), tables) == (original, {})
        return done.stderr if status else page.read_text(), tables

    return run


def altered(archive, folder, outcomes=(), replacing=("", "")):
    writer = ArchiveWriter(folder / archive.path.name)
    summary = json.loads(archive.files["summary.json"])
    for step in summary["steps"]:
        step["outcome"] = dict(outcomes).get(f"{step['stage']} {step['name']}", step["outcome"])
    for name, content in (archive.files | {"summary.json": json.dumps(summary).encode()}).items():
        writer.put(name, content.decode().replace(*replacing).encode())
    writer.write()
    return writer.path


def test_archives_become_the_docs_tables_and_the_tuning_tables(checked, publish):
    page, tables = publish(checked.logs / "first.tar.gz")
    assert "| BERT 1x128 | 300 | 20% | 9.00x | 3.00x |  |  | 3.00x (2.90 to 3.10) | 2x, open |" in page
    assert tables == {
        name: json.loads(checked.archive("first").files[f"cache/{name}"]) for name in (TUNING, PDL_TUNING)
    }

    archives = [checked.logs / f"{name}.tar.gz" for name in PASSES]
    page, _ = publish(*archives)
    for row in [
        "| BERT 1x128 | 300 | 20% | 9.00x | 3.00x | 5.00x | 2.40x | 2.40x (2.30 to 2.50) | 2x, met |",
        "| DistilBERT 1x16 | 300 | 20% | 9.00x | 3.00x | 5.00x | 2.40x | 2.40x (2.30 to 2.50) | 2.5x, **missed** |",
        "| BERT 64x256 | 300 | 360 | 1.20x |",
        "| GPT-2 1x960 + 64, a token | 30.0 | 36.0 | 1.20x |",
        "| Llama-1B 1x32 + 128 in bf16 | 30.0 | 80% | 2,000 | 970 µs, met |",
        "| grid barrier | 0.750 |",
        "| MNIST net x64 | skinny | 4.32 | 7% | 62% |",
        "| compute-sanitizer | 11 | 0 | 0 |",
        "### Made-up GPU",
        "## Trusting `compare`",
    ]:
        assert page.count(f"\n{row}\n") == 1, row
    assert publish(*archives)[0] == page


@pytest.mark.parametrize(
    ("step", "plans", "shipped"),
    [
        ("trials wgmma-bert", "300 | 360 | 1.20x", set()),
        ("parity pdl-on-mnist", "300 | 360 | 1.20x", set()),
        ("trials pdl-off-mnist", "300 |  | ", set()),
        ("pdl BERT-1x128-parity", "300 |  | ", {PDL_TUNING}),
        ("speed BERT-1x128", " | 360 | ", set()),
    ],
)
def test_what_failed_its_checks_is_left_out(checked, publish, tmp_path, step, plans, shipped):
    page, tables = publish(altered(checked.archive("first"), tmp_path, {step: "FAILED"}))
    assert f"| BERT 1x128 | {plans} |\n" in page
    assert ("| BERT 1x128 | 300 | 20% |" in page) == (not step.startswith("speed"))
    assert tables.keys() == shipped


@pytest.mark.parametrize("outcome", ["FAILED", "TIMED OUT", "NOT RUN"])
def test_no_table_ships_unless_every_parity_check_passed(checked, publish, tmp_path, outcome):
    first = checked.archive("first")
    step = next(f"parity {step['name']}" for step in first.summary["steps"] if step["stage"] == "parity")
    assert publish(altered(first, tmp_path, {step: outcome}))[1] == {}


@pytest.mark.parametrize(
    ("replacing", "reason"),
    [
        (('"emulated": false', '"emulated": true'), "rehearsal"),
        (('"kind": "cuda"', '"kind": "cpu"'), "rehearsal"),
        (('"rehearsal": false', '"rehearsal": true'), "rehearsal"),
        (('"median": 300.0', '"median": NaN'), "damaged"),
        (('"cublaslt": 5.0', '"cublaslt": -5.0'), "damaged"),
        (('"steps"', '"other"'), "damaged"),
        (('"schema": 1, "pass"', '"schema": 2, "pass"'), "schema is 2"),
    ],
)
def test_rehearsals_and_damaged_archives_are_refused(checked, publish, tmp_path, replacing, reason):
    assert reason in publish(altered(checked.archive("first"), tmp_path, replacing=replacing), status=1)[0]


def test_other_files_and_mixed_machines_are_refused(checked, publish, tmp_path):
    first = checked.logs / "first.tar.gz"
    (tmp_path / "half.tar.gz").write_bytes(first.read_bytes()[:2000])
    for file in (tmp_path / "half.tar.gz", tmp_path / "none", ROOT / "README.md"):
        assert "expected an archive of gpu-check" in publish(file, status=1)[0]
    other = altered(checked.archive("second"), tmp_path, replacing=("0123456789ab", "ba9876543210"))
    assert "differ" in publish(first, other, status=1)[0]


def test_each_gpu_has_a_section_and_its_name_stays_text(checked, publish, tmp_path):
    publish(checked.logs / "first.tar.gz")
    page, _ = publish(altered(checked.archive("third"), tmp_path, replacing=("Made-up GPU", "<b>|[x](y)\\n## z")))
    assert re.findall("^### .*", page, re.M) == ["### Made-up GPU", "### &#60;b&#62;&#124;&#91;x&#93;(y) &#35;&#35; z"]


@pytest.mark.parametrize("words", [["fourth"], ["--jobs", 0], ["--time-factor", "nan"], ["--emulator", "grid"]])
def test_bad_usage_runs_nothing(host, words):
    assert "error: " in host.run(*words, status=2)
    assert not host.logs.exists()


def rehearse(folder, *arguments, **variables):
    command = [*DRIVER, "--programs", BUILD, folder, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_real_programs_leave_a_private_archive_that_cannot_be_published(emulated, publish, tmp_path):
    rehearse(tmp_path, "--emulator", "launches")
    rehearse(tmp_path, "--cpu", "default-plan")
    ways = json.loads(Archive.read(tmp_path / "launches.tar.gz").files["launches/boundaries.json"])
    assert ways == [
        {"name": name, "us": None} for name in ("stream", "graph", "stream, PDL", "graph, PDL", "grid barrier")
    ]
    for name in ("launches", "default-plan"):
        assert_private(tmp_path / f"{name}.tar.gz", str(tmp_path))
        assert "rehearsal" in publish(tmp_path / f"{name}.tar.gz", status=1)[0]


@pytest.mark.full
@pytest.mark.alone
def test_every_pass_in_the_emulator(emulated, transformers, tmp_path):
    rehearse(tmp_path, "--emulator", *PASSES, FLOORLINE_EMULATOR_GPU="h100")
    assert len(Archive.read(tmp_path / "first.tar.gz").outcomes("pdl")) == 14
