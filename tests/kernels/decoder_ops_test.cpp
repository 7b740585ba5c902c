// The element-wise ops of Llama and its relatives, against the float64 reference.

#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

using DecoderOps = OpTest;
INSTANTIATE_TEST_SUITE_P(, DecoderOps, kBothDevices, device_name);

TEST_P(DecoderOps, RmsNorm) {
  check_shapes(RmsNorm{}, {"1x1", "5x77", "3x576", "2x4099", "7x18+heads3", "3x512+heads4"});
  if (!on_cpu()) check_shapes(RmsNorm{}, {"5x24+heads3", "7x240+heads3", "3x2048", "2x5120", "1x8192"});
}

TEST_P(DecoderOps, RmsNormLeavesZerosAndTakesSquaresBeyondFp16) {
  check_shapes(RmsNorm{}, {"2x40"}, [](const Op& op) {
    transform(std::get<RmsNorm>(op).x, [](int row, int, double x) { return row * x * 1e4; });
  });
}

TEST_P(DecoderOps, RotaryAngles) { check_shapes(RotaryAngles{}, {"1x2", "9x6", "5x64", "3x136"}); }

TEST_P(DecoderOps, Rotary) {
  check_shapes(Rotary{}, {"1x1x2", "5x3x6", "5x3x6+norm", "9x3x64", "3x2x128+norm", "2x5x80+norm", "2x1x264",
                          "3x9x16+norm", "1x2x256+norm"});
}

TEST_P(DecoderOps, Multiply) { check_shapes(Multiply{}, {"1x1", "5x77", "9x1536"}); }

}  // namespace
}  // namespace floorline::test
