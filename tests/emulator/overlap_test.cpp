// What kernels do before they wait for the one ahead, under programmatic dependent launch.

#include "tests/emulator/overlap_fixture.h"

namespace floorline::test {
namespace {

TEST_F(Overlap, NoKernelTouchesAnActivationBeforeItsWait) {
  for (const Op& op : {op_at("activation", "3x40+gelu+bias"),
                       op_at("attention", "2x19x2x64+masked"),
                       op_at("attention", "2x37x1x64+masked"),
                       op_at("cache_write", "2x9x2x64"),
                       op_at("embedding", "5x40x30+norm"),
                       op_at("gather", "5x40"),
                       op_at("linear", "1x72x40"),
                       op_at("cached_attention", "2x9x2x64"),
                       op_at("cached_attention", "2x9x2x64+cross"),
                       op_at("cached_attention", "1x70x2x16+kv1+rotary+norm+window66"),
                       op_at("cached_attention", "2x9x2x8+kv1+cross"),
                       op_at("rotary", "3x2x16+norm"),
                       op_at("rotary_angles", "3x6"),
                       op_at("choose", "2x40"),
                       op_at("choose", "2x40+sample"),
                       op_at("conv_block", "2x6x6"),
                       op_at("layer_norm", "5x40+residual"),
                       op_at("linear", "3x72x40+gelu+residual"),
                       op_at("linear", "9x1600x8"),
                       op_at("linear", "65x136x8+residual"),
                       op_at("linear_norm", "5x264x16+add+residual"),
                       op_at("linear_softmax", "9x16x10"),
                       op_at("norm_linear", "3x72x40+add+residual"),
                       op_at("activation_gradient", "3x40+gelu"),
                       op_at("attention_gradient", "2x19x2x64+masked"),
                       op_at("batch_norm_gradient", "3x8x5x4"),
                       op_at("bias_gradient", "5x1x40"),
                       op_at("conv_weight_gradient", "2x3x6x6x4x3"),
                       op_at("layer_norm_gradient", "5x40+residual+add"),
                       op_at("scatter_add", "9x40x5+add")})
    for (const Kernel& kernel : candidates_in(kernels_for(op, DeviceKind::kCuda), op, device->info()))
      EXPECT_EQ(fault_of(op, kernel), std::nullopt) << name_of(op) << "=" << kernel.label();
}

TEST_F(Overlap, OurProductsFetchWeightsBeforeTheirWait) {
  for (const Op& op : {op_at("linear", "3x72x40+no_bias"), op_at("linear", "65x72x40+no_bias")})
    for (const Kernel& kernel : candidates_in(kernels_for(op, DeviceKind::kCuda), op, device->info()))
      EXPECT_EQ(fault_of(op, kernel, true).has_value(), kernel.name != "cublaslt" && kernel.name != "tiled")
          << kernel.label();
}

}  // namespace
}  // namespace floorline::test
