// The GEMMs of Llama and its relatives, with a gate after them or an RMSNorm before, against the float64 reference.

#include <algorithm>

#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

using ProjectionOps = OpTest;
INSTANTIATE_TEST_SUITE_P(, ProjectionOps, kBothDevices, device_name);

TEST_P(ProjectionOps, GatedLinear) {
  check_shapes(GatedLinear{}, {"1x1x1+silu", "5x77x21+gelu", "19x40x150+silu+no_bias", "3x64x48+relu"});
  if (on_cpu()) check_shapes(GatedLinear{}, {"1x577x230+silu", "1x256x544+gelu_tanh+no_bias", "150x33x40+silu"});
  if (!on_cpu()) check_shapes(GatedLinear{}, {"1x24x13+silu", "130x8x101+silu", "17x72x5+gelu"});
}

// Row 1 is zeros. The others start tiny and end near fp16's largest, where squares and products with gamma overflow.
template <typename Fused>
void spread_over_fp16s_range(const Op& op) {
  const RmsNorm& norm = std::get<Fused>(op).norm;
  transform(norm.gamma, [](int, int, double gamma) { return 8 * gamma; });
  transform(norm.x, [](int row, int column, double x) {
    return row == 1 ? 0 : column < 512 ? x * 1e-4 : std::clamp(x * 3e4, -6e4, 6e4);
  });
}

TEST_P(ProjectionOps, RmsLinear) {
  check_shapes(RmsLinear{}, {"1x8x1", "3x72x21+no_bias", "17x77x6+silu"});
  check_shapes(RmsLinear{}, {"1x584x9", "3x584x9"}, spread_over_fp16s_range<RmsLinear>);
  if (on_cpu()) check_shapes(RmsLinear{}, {"1x577x460"});
  if (!on_cpu()) check_shapes(RmsLinear{}, {"1x5120x9", "8x576x37+gelu", "13x1032x5"});
}

TEST_P(ProjectionOps, RmsGatedLinear) {
  check_shapes(RmsGatedLinear{}, {"1x8x1+silu", "3x72x21+silu+no_bias", "17x77x6+gelu"});
  check_shapes(RmsGatedLinear{}, {"3x584x9+silu"}, spread_over_fp16s_range<RmsGatedLinear>);
  if (on_cpu()) check_shapes(RmsGatedLinear{}, {"1x577x230+silu"});
  if (!on_cpu()) check_shapes(RmsGatedLinear{}, {"1x896x19+silu", "2x8192x3+silu", "6x32x37+gelu", "16x24x17+silu"});
}

}  // namespace
}  // namespace floorline::test
