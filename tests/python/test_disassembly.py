"""The machine code in the program, for each GPU that it was compiled for."""

import re
import shutil
import subprocess

import pytest
from support import BUILD


def dump(option):
    """What cuobjdump prints, as pairs of an architecture and its part of the text."""
    if not (shutil.which("cuobjdump") and shutil.which("nvdisasm")):
        pytest.skip("needs cuobjdump and nvdisasm: scripts/test --references")
    for file in sorted((BUILD / "kernels/CMakeFiles/floorline_gpu_kernels.dir").rglob("*.o")):
        listing = subprocess.run(["cuobjdump", option, file], capture_output=True, text=True, check=True).stdout
        for part in listing.split("arch = sm_")[1:]:
            yield int(re.match(r"\d+", part)[0]), part


@pytest.fixture(scope="module")
def kernels(emulated):
    """Each kernel's instructions, by its architecture and mangled name."""
    return {
        (architecture, function.split()[0]): re.findall(r"^\s+/\*\w+\*/\s+(?:@\S+ )?([\w.]+)", function, re.MULTILINE)
        for architecture, part in dump("--dump-sass")
        for function in part.split("Function : ")[1:]
    }


@pytest.fixture(scope="module")
def registers(emulated):
    return {
        (architecture, name): int(count)
        for architecture, part in dump("--dump-resource-usage")
        for name, count in re.findall(r"Function (\w+):\s+REG:(\d+)", part)
    }


def instances(kernels, name, from_architecture=0):
    found = {key: code for key, code in kernels.items() if name in key[1] and key[0] >= from_architecture}
    assert found
    return found.items()


def count(code, pattern):
    return sum(bool(re.match(pattern, instruction)) for instruction in code)


@pytest.mark.parametrize(
    "name", ["linear_tensor_core", "linear_split_k", "attention_tensor_core", "conv_block_tensor_core"]
)
def test_tensor_core_kernels_copy_asynchronously_and_load_whole_matrices(kernels, name):
    for key, code in instances(kernels, name, 80):
        assert all(count(code, pattern) for pattern in (r"HMMA\.16816\.F32", "LDSM", r"LDGSTS.*\.128")), key


@pytest.mark.parametrize("name", ["linear_matrix_vector", "linear_skinny"])
def test_kernels_for_few_rows_load_128_bits_at_a_time(kernels, name):
    for key, code in instances(kernels, name, 80):
        wide = count(code, r"LDG\..*128")
        assert wide >= 5, key
        assert count(code, r"LDG\.") - wide <= 2, f"{key}: only the bias and the residual come by the element"


def runs_of_products(code):
    """How many WGMMAs there are from one wait to the next."""
    return [count(run.split(), "HGMMA") for run in " ".join(code).split("WARPGROUP.DEPBAR") if "HGMMA" in run]


def test_the_wgmma_gemm_copies_by_tma_and_waits_once_a_step(kernels):
    """ptxas would wait after each product, if it took the accumulators to be in use between them."""
    for key, code in instances(kernels, "linear_wgmma", 90):
        assert runs_of_products(code) in ([4], [8]), key
        assert count(code, "UTMALDG") > 0, key


def test_wgmma_attention_waits_once_for_each_of_its_two_gemms(kernels):
    for key, code in instances(kernels, "attention_wgmma", 90):
        assert runs_of_products(code) in ([4, 4], [4, 8], [8, 8]), key
        assert count(code, r"FENCE\.VIEW\.ASYNC") == 1, key


@pytest.mark.parametrize(
    "name", ["linear_tensor_core", "linear_split_k", "attention_wgmma", "partial_sums", "layer_norm_warp", "activation"]
)
def test_results_are_stored_128_bits_at_a_time(kernels, name):
    for key, code in instances(kernels, name, 90 if "wgmma" in name else 80):
        assert count(code, r"STG\..*128") == count(code, r"STG?\.") > 0, key


def test_the_wgmma_gemm_stores_results_128_bits_at_a_time_and_partial_sums_64(kernels):
    for key, code in instances(kernels, "linear_wgmma", 90):
        results, partial_sums = count(code, r"STG\..*128"), count(code, r"STG\..*64")
        assert results > partial_sums, key
        assert results + partial_sums == count(code, r"STG?\."), key


def test_six_slices_of_partial_sums_are_loaded_before_any_is_added(kernels):
    for key, code in instances(kernels, "partial_sums", 80):
        between_sums = " ".join(code).split("FADD")
        assert max(len(re.findall(r"LDG\S*128", run)) for run in between_sums) >= 12, key


def test_two_blocks_of_skinny_fit_in_a_multiprocessors_registers(registers):
    for key, of_a_thread in instances(registers, "linear_skinny"):
        assert of_a_thread <= 128, key


def test_no_kernel_uses_local_memory(kernels):
    assert [key for key, code in instances(kernels, "") if count(code, r"(LDL|STL)\b")] == []


def test_no_kernel_that_starts_early_has_loads_that_could_pass_its_wait(kernels):
    for key, code in instances(kernels, "7OverlapE"):
        assert count(code, r"LDG.*CONSTANT") == 0, key
        assert (count(code, "ACQBULK") > 0) == (key[0] >= 90), key
