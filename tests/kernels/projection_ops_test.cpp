// The GEMMs of Llama and its relatives, with a gate after them or an RMSNorm before, against the float64 reference.

#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

using ProjectionOps = OpTest;
INSTANTIATE_TEST_SUITE_P(, ProjectionOps, kBothDevices, device_name);

TEST_P(ProjectionOps, GatedLinear) {
  check_shapes(GatedLinear{}, {"1x1x1+silu", "5x77x21+gelu", "19x40x150+silu+no_bias", "3x64x48+relu"});
  if (on_cpu()) check_shapes(GatedLinear{}, {"1x577x230+silu", "1x256x544+gelu_tanh+no_bias", "150x33x40+silu"});
}

TEST_P(ProjectionOps, RmsLinear) {
  check_shapes(RmsLinear{}, {"1x8x1", "3x72x21+no_bias", "17x77x6+silu"});
  if (on_cpu()) check_shapes(RmsLinear{}, {"1x577x460"});
}

TEST_P(ProjectionOps, RmsGatedLinear) {
  check_shapes(RmsGatedLinear{}, {"1x8x1+silu", "3x72x21+silu+no_bias", "17x77x6+gelu"});
  if (on_cpu()) check_shapes(RmsGatedLinear{}, {"1x577x230+silu"});
}

}  // namespace
}  // namespace floorline::test
