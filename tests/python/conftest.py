import os
import sys

import pytest
from support import BUILD, Program

# The files that check answers and refusals alone, and so may share the machine.
SIDE_BY_SIDE = """
    architectures bart checkpoints commands config_keys disassembly effects entities fingerprints generation
    generation_config growth images install layout live_models long_input nvidia_libraries oldest_peers peers
    python_files pytorch refusals sentence_models slurm stored_weights tokenizers tuned_plans
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem.removeprefix("test_") not in SIDE_BY_SIDE.split():
            item.add_marker("alone")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["FLOORLINE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    # Each comparison imports PyTorch anew, which takes three times as long with no bytecode.
    os.environ["PYTHONPYCACHEPREFIX"] = str(BUILD / "bytecode")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def floorline():
    return Program("floorline")


@pytest.fixture(scope="session")
def emulated():
    program = Program("floorline-emulated")
    if not program.path.exists():
        pytest.skip("the emulator needs the CUDA toolkit's headers")
    return program


@pytest.fixture(params=["floorline", "emulated"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def transformers():
    return pytest.importorskip("transformers", reason="needs PyTorch: scripts/test --references")


@pytest.fixture(scope="session")
def compare(floorline, transformers):
    """The arguments of a brief comparison in this Python."""
    return ["compare", "--python", sys.executable, "--device", "cpu", "--warmup", 2, "--runs", 8]


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # The process that deals out the tests hears of every skip.
        return
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("FLOORLINE_TEST_STRICT"):
        print("\nFLOORLINE_TEST_STRICT is set, so no test may skip.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
