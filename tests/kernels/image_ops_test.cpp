// Every variant of the ops on images, on both devices and in every type, against the float64 reference.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "kernels/workbench/check.h"
#include "kernels/workbench/seeded_op.h"
#include "tests/kernels/image_shapes.h"
#include "tests/kernels/op_test.h"
#include "tests/kernels/shapes.h"

namespace floorline::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

using EveryImageVariant = OpTest;
INSTANTIATE_TEST_SUITE_P(, EveryImageVariant, kBothDevices, device_name);

BatchNorm batch_norm(DType dtype, int images, Image image) {
  const Operand x = matrix(dtype, images, image.size());
  const Operand vector = matrix(dtype, 1, image.channels);
  return {x, vector, vector, vector, vector, x, image, 1e-5F};
}

MaxPool max_pool(DType dtype, int images, Image input, int side) {
  MaxPool op{.x = matrix(dtype, images, input.size()), .input = input, .side = side};
  op.y = matrix(dtype, images, op.output().size());
  return op;
}

TEST_P(EveryImageVariant, OfConv) {
  for (const ConvShape& shape : kConvShapes) {
    for (const DType weights : kRealTypes) check_variants(shape.in(activations_for(weights), weights));
    if (!on_cpu()) check_variants(shape.in(DType::kF32, DType::kF32, true));
  }
  for (const Function function : {Function::kGeluErf, Function::kGeluTanh, Function::kSilu, Function::kTanh})
    check_variants(ConvShape{2, {4, 4, 4}, 12, 3, 1, function}.in(DType::kF32, DType::kF32));
  for (int width = 1; on_cpu() && width <= 13; ++width)
    check_variants(ConvShape{2, {3, 2, width + 1}, 8 * width, 2}.in(DType::kF32, DType::kF32));
}

TEST_P(EveryImageVariant, OfTheMnistConvs) {
  for (const DType dtype : activation_types()) check_variants(mnist_conv1(2).in(dtype, dtype));
  check_variants(mnist_conv2(1).in(DType::kF32, DType::kF32));
  if (on_cpu()) check_variants(mnist_conv2(1).in(DType::kF32, DType::kBF16));
}

constexpr Image kImages[] = {{1, 3, 3}, {3, 7, 5}, {10, 14, 14}, {12, 3, 4}, {21, 6, 6}, {32, 9, 8}, {64, 4, 6}};

TEST_P(EveryImageVariant, OfBatchNorm) {
  for (const DType dtype : activation_types()) {
    for (const Image image : kImages) check_variants(batch_norm(dtype, 11, image));

    // A mean far larger than the deviation, and a variance that leaves only epsilon.
    check_variants(batch_norm(dtype, 2, {8, 2, 3}), [](const Op& op) {
      const auto& norm = std::get<BatchNorm>(op);
      for (const Operand& values : {norm.x, norm.mean}) transform(values, [](int, int, double x) { return x + 500; });
      transform(norm.variance, [](int, int channel, double variance) { return channel % 2 * variance; });
    });
  }
}

TEST_P(EveryImageVariant, OfMaxPool) {
  const auto negative_with_nans = [](const Op& op) {
    transform(std::get<MaxPool>(op).x, [](int, int column, double x) { return column % 13 == 0 ? NAN : x - 3; });
  };
  for (const DType dtype : activation_types()) {
    for (const Image image : kImages) {
      for (const int side : {1, 2, 3}) check_variants(max_pool(dtype, 11, image, side));
      check_variants(max_pool(dtype, 2, image, 2), negative_with_nans);
    }
  }
}

TEST_P(EveryImageVariant, PassesTheCheckBeforeFirstUse) {
  std::vector<Op> ops;
  for (const DType dtype : activation_types()) {
    const Conv conv = ConvShape{3, {32, 4, 6}, 24, 3}.in(dtype, dtype, dtype == DType::kF32);
    ops.insert(ops.end(), {conv, batch_norm(dtype, 3, {10, 4, 4}), max_pool(dtype, 3, {10, 4, 4}, 2)});
  }
  for (const Op& op : ops) {
    for (const Kernel& kernel : kernels_for(op, GetParam())) {
      if (!kernel.supports(op, device->info()) || crashes_racecheck(kernel)) continue;
      EXPECT_EQ(find_fault(op, kernel, *device), std::nullopt) << kernel.name << ": " << describe(op);
    }
  }
}

// The op's inputs count up in steps of a quarter from `first`, and wrap after 7 values, in this project's layout.
std::vector<double> reference_on_ramps(const Op& shapes, double first) {
  const SeededOp seeded(shapes, Layout::kRows);
  for (const Operand& input : inputs(seeded.op()))
    transform(input, [&](int row, int column, double) { return first + (row * input.width + column) % 7 / 4.0; });
  return expected_outputs(seeded.op()).front().values;
}

// The expected values are from torch.nn.functional, on the same ramps permuted from NHWC and back.
TEST(ImageReferences, MatchPyTorch) {
  const auto near = [](const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-5), expected); };
  const Conv conv = ConvShape{1, {2, 1, 3}, 2, 2, 1, Function::kIdentity}.in(DType::kF32, DType::kF32);
  EXPECT_THAT(reference_on_ramps(conv, -0.5), near({-0.875, 0.0625, -1.0625, -0.9375, -0.1875, -0.4375, 0.3125, 0.875,
                                                    -0.5625, -0.5, -0.125, 0, -0.375, 0.25, -0.9375, -0.375}));
  EXPECT_THAT(reference_on_ramps(batch_norm(DType::kF32, 1, {2, 1, 3}), 0.5),
              near({0.5, 0.75, 0.8535499, 1.18301, 1.2071, 1.61602}));
  EXPECT_THAT(reference_on_ramps(max_pool(DType::kF32, 1, {2, 3, 5}, 2), -0.5), near({0.75, 1, 1, 0.75}));
}

}  // namespace
}  // namespace floorline::test
