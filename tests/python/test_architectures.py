"""Which GPUs a build is for, on machines whose nvidia-smi is made up."""

import os
import shutil
import subprocess

import pytest
from support import ROOT, nvcc

# The real choice of architectures, with nothing to compile.
PROJECT = """cmake_minimum_required(VERSION 3.25)
project(floorline CXX)
include(cmake/Cuda.cmake)
add_custom_target(floorline)
file(APPEND ${PROJECT_SOURCE_DIR}/chosen "${CMAKE_CUDA_ARCHITECTURES}\\n")
"""


@pytest.fixture
def run_on(emulated, tmp_path):
    """Runs a shell command on a machine with these GPUs, and gives what each configuring chose."""
    for folder in ("cmake", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "CMakePresets.json", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "nvidia-smi").write_text('#!/bin/sh\nfor gpu in ${GPUS:?no driver}; do echo "$gpu"; done\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if name != "CUDAARCHS"}

    def run(gpus, command):
        (tmp_path / "chosen").write_text("")
        machine = environment | {"GPUS": gpus, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-euo", "pipefail", "-c", command], cwd=tmp_path, env=machine, check=True)
        return (tmp_path / "chosen").read_text().split()

    return run


def test_a_build_follows_the_gpus_that_it_meets(run_on):
    build = "source scripts/lib/setup.sh; build_program"
    assert run_on("", build) == ["80-virtual"]
    assert run_on("", build) == []

    # What pip and a plain cmake choose.
    assert "ABSENT_GPUS" not in (ROOT / "pyproject.toml").read_text()
    assert run_on("", "cmake --preset release -UFLOORLINE_ABSENT_GPUS") == ["75-real;80;90a-real"]

    assert run_on("7.5 7.5", build) == ["75-real"]
    assert run_on("9.0 6.1 99.0", build) == ["75-real;90a-real;80-virtual"]
    assert run_on("7.5", build) == run_on("", build) == []
    assert run_on("7.5", f"export CUDAARCHS=89; {build}") == ["89"]


@pytest.mark.parametrize(("setting", "expected"), [("ON", "yes"), ("OFF", "no")])
def test_the_scripts_know_whether_a_build_has_cuda(run_on, setting, expected):
    ask = f"source scripts/lib/setup.sh; configure FLOORLINE_CUDA={setting}; has_cuda && echo yes || echo no"
    assert run_on("", f"({ask}) >answer; mv answer chosen") == [expected]


@pytest.mark.parametrize(("gpus", "expected"), [("", "80;90"), ("8.6 9.0", "80;90"), ("7.5", "80;90;75-real")])
def test_a_plugin_is_built_for_this_machines_gpu_too(run_on, tmp_path, gpus, expected):
    (tmp_path / "ask.cmake").write_text(
        "cmake_minimum_required(VERSION 3.25)\ninclude(cmake/FloorlinePlugin.cmake)\n"
        '_floorline_default_architectures()\nfile(WRITE chosen "${CMAKE_CUDA_ARCHITECTURES}")\n'
    )
    assert run_on(gpus, f"cmake -DCMAKE_CUDA_COMPILER={nvcc()} -P ask.cmake") == [expected]
