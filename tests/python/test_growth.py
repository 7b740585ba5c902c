"""Setting a model up takes work in line with its layers. Work is counted in instructions."""

import re
import shutil
import subprocess

import pytest
from support import CPU, ONCE, TINY_BART, TINY_BERT, TINY_GPT2, copy_with_config

pytestmark = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind: scripts/test --references")


@pytest.mark.parametrize(
    ("source", "keys", "options"),
    [
        (TINY_BERT, ["num_hidden_layers"], ["--backward"]),
        (TINY_BART, ["encoder_layers", "decoder_layers"], []),
        (TINY_GPT2, ["n_layer"], ["--max-new-tokens", 2]),
    ],
    ids=["backward", "forward", "generation"],
)
def test_a_later_layer_costs_no_more_than_an_early_one(floorline, tmp_path, source, keys, options):
    def instructions(layers):
        model = copy_with_config(source, tmp_path, **dict.fromkeys(keys, layers))
        command = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={tmp_path}/counts"]
        command += [floorline.path, "run", model, "--random-weights", "--seq", 2, *options, *CPU, *ONCE]
        subprocess.run([*map(str, command), "--threads=1", "--tune=off"], capture_output=True, check=True)
        return int(re.search(r"^summary: (\d+)", (tmp_path / "counts").read_text(), re.M)[1])

    few, some, many = map(instructions, (4, 16, 128))
    assert (many - some) / (128 - 16) < 1.2 * (some - few) / (16 - 4)  # Lookups in trees add a little.
