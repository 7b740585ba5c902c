// Every variant of the composite ops, against the chain of their parts' references.

#include "kernels/workbench/shape_text.h"
#include "tests/kernels/op_test.h"
#include "tests/support/processors.h"

namespace floorline::test {
namespace {

using EveryCompositeVariant = OpTest;
INSTANTIATE_TEST_SUITE_P(, EveryCompositeVariant, testing::Values(DeviceKind::kCuda), device_name);

TEST_P(EveryCompositeVariant, OfNormLinear) {
  check_shapes(NormLinear{}, {"1x8x1", "1x768x21+gelu_tanh", "3x312x9+add+residual", "4x2048x5+add+no_bias",
                              "16x768x70+gelu+add", "37x1024x12+residual", "5x77x6+add"});
  check_shapes(NormLinear{}, {"2x264x7"}, [](const Op& op) {
    transform(std::get<NormLinear>(op).norm.x, [](int, int, double value) { return value + 500; });
  });
}

TEST_P(EveryCompositeVariant, OfLinearNorm) {
  check_shapes(LinearNorm{},
               {"5x8x8", "16x520x40+add", "21x72x1024+gelu+no_bias", "67x392x72+residual+add", "3x16x13+add"});
  check_shapes(LinearNorm{}, {"6x264x24+add"}, [](const Op& op) {
    transform(std::get<LinearNorm>(op).norm.residual, [](int, int, double value) { return value + 500; });
  });
}

using EveryConvBlock = EveryCompositeVariant;
INSTANTIATE_TEST_SUITE_P(, EveryConvBlock, kBothDevices, device_name);

TEST_P(EveryConvBlock, Variant) { check_shapes(ConvBlock{}, {"1x28x28", "2x6x6", "1x19x11", "1x6x31"}); }

// The CPU's take any block: with padding, other windows, and filters that end within a panel.
TEST(CpuConvBlock, ServesOtherLayersThanTheMnistNets) {
  for (const auto& [words, channels, side] : {std::tuple{"padded", 16, 2}, {"", 6, 3}, {"", 5, 2}}) {
    const ParsedShape text{.sizes = {3}, .words = {words}, .weights = DType::kBF16};
    ConvBlock op{.first = conv_of_images(text, {2, 13, 10}, channels, 3, Function::kTanh)};
    op.second = conv_of_images(text, op.first.output(), 2 * channels, 3, Function::kIdentity);
    op.pool = {.x = op.second.y, .input = op.second.output(), .side = side};
    op.pool.y = text.images(op.pool.output());
    ReferenceCheck reference_check(op);
    for_each_bf16_unit([&](const auto& cpu) {
      for (const Kernel& kernel : candidates_in(kernels_for(op, DeviceKind::kCpu), op, cpu->info()))
        EXPECT_EQ(reference_check.run(kernel, *cpu).fault, std::nullopt) << kernel.name << ": " << describe(op);
    });
  }
}

TEST_P(EveryCompositeVariant, OfLinearSoftmax) {
  check_shapes(LinearSoftmax{}, {"1x8x1", "13x128x10+log", "5x72x32", "2x256x17", "3x20x40+log"});
}

}  // namespace
}  // namespace floorline::test
