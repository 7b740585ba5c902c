"""A sweep's points are all of one work, whatever becomes of its files meanwhile."""

import copy
import json
import shutil
import subprocess
import sys

import pytest
from safetensors.numpy import load_file, save_file
from support import CPU, ONCE, ROOT, TINY_BERT, copy_with_config, public_data, wait_until


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    source, library = ROOT / "examples/plugin/plain_norm.cpp", tmp_path_factory.mktemp("plugin") / "norm.so"
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", library], check=True)
    return library


class Sweep:
    """Of two points, with its own copies of the program, the model and a plugin."""

    def __init__(self, floorline, plugin, folder):
        self.folder, self.program = folder, copy.copy(floorline)
        self.program.path = shutil.copy(floorline.path, folder / "floorline")
        self.model = copy_with_config(TINY_BERT, folder / "model")
        self.plugin = shutil.copy(plugin, folder / "norm.so")
        work = [self.model, *CPU, *ONCE, "--plugin", self.plugin, "--kernels", "layer_norm=plain_norm"]
        self.profile, self.command = ["profile", *work], ["bench", *work, "--seq", "4,8"]

    def shard(self, number):
        self.program.text(*self.command, "--shard", f"{number}/2", "--output", self.folder / f"{number}.json")
        return self.folder / f"{number}.json"

    def half_done(self):
        self.program.attempt("merge", self.shard(1), "--output", self.folder / "all.json")
        return self.folder / "all.json"


@pytest.fixture
def sweep(floorline, plugin, tmp_path):
    return Sweep(floorline, plugin, tmp_path)


def lengthen(file):
    with open(file, "ab") as opened:
        opened.write(b"\0")


def change_one_weight(sweep):
    weights = {name: values.copy() for name, values in load_file(sweep.model / "model.safetensors").items()}
    weights["bert.encoder.layer.1.output.dense.weight"][3, 5] += 0.125
    save_file(weights, sweep.model / "model.safetensors")


CHANGES = {
    "the config": lambda sweep: copy_with_config(TINY_BERT, sweep.model, hidden_act="relu"),
    "the weights": change_one_weight,
    "a plugin": lambda sweep: lengthen(sweep.plugin),
    "floorline's build": lambda sweep: lengthen(sweep.program.path),
}


def results_in(file):
    return json.loads(file.read_text())["results"]


@pytest.mark.parametrize("part", CHANGES)
def test_changed_work_is_measured_again_and_never_merged(sweep, part):
    saved = sweep.half_done()
    [before] = results_in(saved)
    CHANGES[part](sweep)
    first, second = sweep.folder / "1.json", sweep.shard(2)
    assert f"{part} changed between them" in sweep.program.error("merge", first, second)

    assert (
        f"1 saved point again, since {part} changed" in sweep.program.attempt(*sweep.command, "--output", saved).stderr
    )
    fingerprints = [result["fingerprint"] for result in results_in(saved)]
    assert fingerprints[0] == fingerprints[1] == results_in(second)[0]["fingerprint"] != before["fingerprint"]
    assert f"{part} changed" in sweep.program.attempt("diff", first, saved).stdout


def test_the_same_work_in_other_bytes_is_kept(sweep):
    saved = sweep.half_done()
    [before] = results_in(saved)
    config = sweep.model / "config.json"
    config.write_text(json.dumps(dict(reversed(json.loads(config.read_text()).items())), indent=7))
    save_file(load_file(TINY_BERT / "model.safetensors"), sweep.model / "model.safetensors", {"note": "saved again"})
    sweep.program.text(*sweep.command, "--output", saved)
    assert results_in(saved)[0] == before
    assert sweep.program.document(*sweep.profile)["fingerprint"] == before["fingerprint"]


def test_a_change_during_a_sweep_stops_it(floorline, tmp_path):
    model, output = copy_with_config(TINY_BERT, tmp_path / "model"), tmp_path / "r.json"
    batches = ",".join(["1"] * 1000)
    with floorline.start("bench", model, *CPU, *ONCE, "--batch", batches, "--output", output) as process:
        wait_until(output.exists)
        (copy_with_config(TINY_BERT, tmp_path / "new", num_hidden_layers=1) / "config.json").rename(
            model / "config.json"
        )
        assert "changed during the sweep" in process.communicate()[1]
    assert (process.returncode, len({result["params"] for result in results_in(output)})) == (1, 1)


def test_another_version_of_a_baseline_is_other_work(floorline, compare, transformers, tmp_path):
    newer = tmp_path / "packages/torch-9.9.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text("Name: torch\nVersion: 9.9\n")
    command = [*compare, "preset:mnist", "--against", "no-grad", "--batch", "1,2"]
    [result] = floorline.document(*command, "--shard", "1/2", "--output", tmp_path / "1")["results"]
    versions = result["fingerprint"]["baselines"]
    assert (versions["python"], versions["transformers"]) == (sys.version.split()[0], transformers.__version__)
    floorline.text(*command, "--shard", "2/2", "--output", tmp_path / "2", env={"PYTHONPATH": str(newer.parent)})
    assert "the baselines' versions changed" in floorline.error("merge", tmp_path / "1", tmp_path / "2")


def test_results_with_no_fingerprint_merge_with_each_other_alone(sweep):
    first, second = sweep.shard(1), sweep.shard(2)
    for file, status in ((first, 1), (second, 0)):
        document = json.loads(file.read_text())
        del document["results"][0]["fingerprint"]
        file.write_text(json.dumps(document))
        assert sweep.program.attempt("merge", first, second).returncode == status
    assert (
        "since floorline's build changed" in sweep.program.attempt(*sweep.command, "--output", first, "--resume").stderr
    )


def test_released_results_open(floorline, tmp_path):
    folder = public_data("released/927e6b6")
    assert len(floorline.document("merge", *folder.glob("bench-shard-*.json"))["results"]) == 2
    assert "PyTorch eager" in floorline.text("merge", folder / "compare.json")
    for file in (file for file in folder.iterdir() if not file.name.startswith("tuning")):
        assert "No slow-down" in floorline.text("diff", file, file)
        floorline.text("report", file, "--output", tmp_path / "page.html")
