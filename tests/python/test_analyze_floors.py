"""The floors of a recording's ops, and the peaks that they rest on."""

import json
import re

import pytest
from made_up_traces import BF16, Trace


def test_a_gemms_floor_is_at_the_peak_of_the_arithmetic_that_its_kernel_uses(analyze):
    trace = Trace().gemm(1, 10, 1000, 4096, 4096, 4096).gemm(5, 1000, 1100, 1, 4096, 4096)
    trace.gemm(10, 2000, 5000, 4096, 4096, 2048, "float", "ampere_sgemm_128x64_nn")
    trace.gemm(15, 5000, 5900, 4096, 4096, 1024, "float", "sm90_xmma_gemm_f32f32_tf32f32_f32_nn")
    ops = {op["shape"]: (op["arithmetic"], op["bound"], op["floor_us"]) for op in analyze(trace)["ops"]}
    assert ops == {
        "4096x4096x4096": ("bf16", "compute", pytest.approx(2 * 4096**3 / 989.5e6)),
        "1x4096x4096": ("bf16", "memory", pytest.approx(2 * (4096**2 + 2 * 4096) / 3.35e6)),
        "4096x4096x2048": ("fp32", "compute", pytest.approx(4096**3 / 67e6)),
        "4096x4096x1024": ("tf32", "compute", pytest.approx(4096**3 / 2 / 494.5e6)),
    }


def test_a_broadcast_operand_is_read_once_and_a_causal_mask_halves_the_floor(analyze):
    trace = Trace().op("aten::add", 0, 5, [64, 32], [64, 32], []).kernel("add", 1, 10, 20)
    trace.events[0]["args"]["Input Strides"] = [[32, 1], [0, 1], []]
    heads = [2, 8, 4096, 64]
    causal = {"dtype": BF16, "values": ["", "", "", "0.", "True"]}
    trace.op("aten::_scaled_dot_product_flash_attention", 6, 9, heads, heads, heads, [], [], **causal)
    attention, add = analyze(trace.kernel("flash", 7, 20, 900))["ops"]
    assert add["bytes"] == 4 * (2 * 64 * 32 + 32)
    assert attention["flops"] == 4 * 2 * 8 * 4096**2 * 64
    assert attention["floor_us"] == pytest.approx(attention["flops"] / 2 / 989.5e6)


def test_a_floor_counts_only_what_must_be_read_or_multiplied(analyze):
    tokens, no_more = [1, 4096, 8, 64], [[]] * 4
    trace = Trace().op(
        "flash_attn::_flash_attn_forward",
        0,
        4,
        *[tokens] * 3,
        *no_more,
        dtype=BF16,
        values=[*"   0", "", "True", "255"],
    )
    trace.kernel("flash", 1, 10, 900).op("aten::sum", 5, 8, [1000, 100]).kernel("sum", 6, 900, 950)
    trace.events[-3]["args"]["Input Strides"] = [[1, 1]]
    strided = ["", "", "", "[2, 2]", "[0, 0]", "[1, 1]", "False"]
    trace.op("aten::convolution", 9, 12, [1, 8, 10, 10], [4, 8, 1, 1], [], *no_more, values=strided).kernel(
        "conv", 10, 950, 980
    )
    residual = [[5, 16], [5, 32], [32, 16], [32]]
    trace.op("mkldnn::_linear_pointwise", 13, 16, *residual).kernel("fused", 14, 980, 990)
    window, overlapping, shortcut, fused = analyze(trace)["ops"]
    pairs = sum(min(query + 1, 256) for query in range(4096))
    assert window["floor_us"] == pytest.approx(max(4 * 8 * 64 * pairs / 989.5e6, window["bytes"] / 3.35e6), rel=1e-3)
    assert (overlapping["bytes"], shortcut["bytes"]) == (4 * 1099, 4 * (8 * 25 + 32 + 4 * 25))
    assert fused["flops"] == 2 * 5 * 32 * 16


def test_time_with_no_floor_is_stated_with_how_to_record_it(floorline, tmp_path):
    trace = Trace().gemm(1, 10, 20, 64, 64, 64).op("aten::mm", 4, 8).kernel("gemm", 5, 20, 50)
    trace.call("cudaGraphLaunch", 9, 10).work("replayed", 50, 110)
    text = floorline.text("analyze", trace.write(tmp_path / "trace.json"))
    assert re.search(r"no floor 90.0% .*\n +60.0% .*--like\n +30.0% .*record_shapes=True\n", text)
    assert "the published peaks of h100" in text


@pytest.mark.parametrize(
    ("name", "gibibytes", "gpu"),
    [
        ("Tesla T4", 15, "t4"),
        ("Tesla V100-PCIE-16GB", 16, "v100-pcie"),
        ("NVIDIA A100-PG509-200", 39, "a100-40gb"),
        ("NVIDIA A100 80GB PCIe", 79, "a100-pcie"),
        ("NVIDIA A10G", 22, "a10g"),
        ("NVIDIA L4", 22, "l4"),
        ("NVIDIA H100 PCIe", 79, "h100-pcie"),
        ("NVIDIA H100 NVL", 93, "h100-nvl"),
        ("NVIDIA GeForce RTX 4070 Ti", 12, "rtx4070ti"),
        ("NVIDIA GeForce RTX 4090", 24, "rtx4090"),
        *((name, 16, None) for name in ("NVIDIA L40", "NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA H200 NVL", "")),
        *((name, 16, None) for name in ("NVIDIA GeForce RTX 4080 SUPER", "NVIDIA A100-SXM4-40GB MIG 1g.5gb")),
    ],
)
def test_the_card_is_taken_from_the_trace_and_never_guessed(analyze, name, gibibytes, gpu):
    result = analyze(Trace({"id": 0, "name": name, "totalGlobalMem": gibibytes << 30}).gemm(1, 5, 9, 8, 8, 8, "float"))
    assert (result["gpu"], result["ops"][0]["floor_us"] is None) == (gpu, gpu is None)


def test_other_peaks_are_told_from_published_ones(analyze, tmp_path):
    trace, file = Trace().gemm(1, 5, 900, 1000, 1000, 1000), tmp_path / "mi300x.json"
    file.write_text(json.dumps({"flops_per_second": {"BF16": 1e13}, "bytes_per_second": 5e12}))
    given, named = analyze(trace, "--peaks", file), analyze(trace, "--gpu", "A100")
    assert (given["gpu"], given["peaks"]["origin"], given["floor_us"]) == ("mi300x", "given", pytest.approx(200))
    assert (named["gpu"], named["peaks"]["origin"]) == ("a100", "published")
