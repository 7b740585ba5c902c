"""Which copy of one of NVIDIA's libraries is opened, and what floorline takes cuDNN's interface to be."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, ROOT, nvcc

DECLARATIONS = ROOT / "kernels/cuda/cudnn_api.h"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def plant_wheel(site_packages):
    """Its cuBLASLt has no functions, so `info` gives away whether it was opened."""
    folder = site_packages / "nvidia/cublas/lib"
    folder.mkdir(parents=True)
    for major in (12, 13):
        shutil.copy(BUILD / "libhidden_library.so", folder / f"libcublasLt.so.{major}")


def is_planted(info):
    return "a newer libcublasLt" in (info["why_no_cublaslt"] or "")


def test_in_python_the_wheels_on_its_path_come_before_the_toolkit(emulated, tmp_path):
    plant_wheel(tmp_path / "anywhere")
    command = [sys.executable, "-c", "from floorline._program import main; main()", "info", "--json"]
    path = {"PYTHONPATH": f"{BUILD / 'python'}:{tmp_path / 'anywhere'}"}
    assert is_planted(json.loads(subprocess.check_output(command, env=os.environ | NO_GPU | path)))


@pytest.mark.parametrize(
    ("variable", "prefix"), [("VIRTUAL_ENV", ""), ("FLOORLINE_VENV", ""), ("HOME", ".local"), (None, "venv")]
)
def test_the_command_falls_back_on_the_wheels_that_came_with_pytorch(emulated, tmp_path, variable, prefix):
    plant_wheel(tmp_path / prefix / "lib/python3.12/site-packages")
    program = shutil.copy(BUILD / "floorline", tmp_path)
    hidden = {"LD_PRELOAD": str(BUILD / "libhidden_library.so"), "HIDDEN_LIBRARY": "libcublasLt"}
    machine = NO_GPU | hidden | {"SHOWN_FOLDER": str(tmp_path)} | ({variable: str(tmp_path)} if variable else {})
    assert is_planted(json.loads(subprocess.check_output([program, "info", "--json"], env=os.environ | machine)))


def test_no_source_needs_cudnns_headers():
    sources = [file for folder in ("kernels", "tests") for file in (ROOT / folder).rglob("*.[ch]*")]
    assert DECLARATIONS in sources
    assert [file for file in sources if file.is_file() and b"#include <cudnn" in file.read_bytes()] == []


def test_cudnn_is_declared_as_in_its_own_header(tmp_path):
    wheel = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cudnn")
    if not wheel:
        pytest.skip("needs the cuDNN that comes with PyTorch: scripts/test --references")
    code = re.sub("//.*", "", DECLARATIONS.read_text())
    constants = set(re.findall(r"\bCUDNN_\w+", code))
    types = set(re.findall(r"\bcudnn\w+_t\b", code))
    functions = set(re.findall(r"\b(cudnn\w+)\(", code))
    lines = [
        *(f'show("{name}", typeid({name}), {name});' for name in constants),
        *(f'show("{name}", typeid({name}), sizeof({name}));' for name in types),
        *(f'show("{name}", typeid({name}), 0);' for name in functions),
    ]

    def facts_in(header):
        (tmp_path / "facts.cpp").write_text(f"""#include "{header}"
#include <cstdio>
#include <typeinfo>
void show(const char* name, const std::type_info& type, int value) {{
  std::printf("%s %s %d\\n", name, type.name(), value);
}}
int main() {{ {" ".join(lines)} }}""")
        subprocess.run([nvcc(), "-cudart=none", "facts.cpp", "-o", "facts"], cwd=tmp_path, check=True)
        return subprocess.check_output(tmp_path / "facts", text=True).splitlines()

    expected = facts_in(Path(next(iter(wheel.submodule_search_locations))) / "include/cudnn.h")
    assert len(expected) > 100
    assert facts_in(DECLARATIONS) == expected
