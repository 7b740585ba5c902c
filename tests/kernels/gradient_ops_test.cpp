// The ops that only training has, and that share no cases with a forward op, against the float64 reference.

#include <cmath>

#include "kernels/workbench/harness.h"
#include "kernels/workbench/shape_text.h"
#include "tests/kernels/image_shapes.h"
#include "tests/kernels/op_test.h"
#include "tests/kernels/shapes.h"

namespace floorline::test {
namespace {

class TrainingOps : public OpTest {
 protected:
  // With the addend in the output's memory, as a tied weight's is.
  template <typename Typed>
  void check_in_place(const char* shape) {
    const SeededOp seeded(parse_shape(Typed{}, shape, Precision::kFp32, GetParam()), Layout::kRows);
    const Expected expected = expected_outputs(seeded.op()).front();
    for (Kernel kernel : kernels_for(seeded.op(), GetParam())) {
      if (crashes_racecheck(kernel)) continue;
      kernel.launch = [launch = kernel.launch](Op op, const LaunchContext& context) {
        outputs(op).front()->data = std::get<Typed>(op).addend.data;
        launch(op, context);
      };
      Harness harness(seeded, kernel, *device);
      harness.run();
      const std::vector<float> found = harness.read(std::get<Typed>(harness.op()).addend);
      for (size_t i = 0; i < found.size(); ++i)
        ASSERT_LE(std::abs(found[i] - expected.values[i]), expected.bounds[i]) << kernel.name;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, TrainingOps, kBothDevices, device_name);

TEST_P(TrainingOps, Dropout) { check_shapes(Dropout{}, {"1x1", "5x77", "131x24"}); }

TEST(Noise, DropsItsShareWithNoPatternAlongRowsColumnsOrSeeds) {
  constexpr int kSide = 400;
  const auto is_kept = [](uint32_t seed, int row, int column) {
    return Noise{0.25F, seed}.of_row(row).factor(column) > 0;
  };
  double kept = 0, with_below = 0, with_beside = 0, with_next_seed = 0;
  for (int i = 0; i < kSide * kSide; ++i) {
    const int row = i / kSide, column = i % kSide;
    if (!is_kept(5, row, column)) continue;
    ++kept;
    with_below += is_kept(5, row + 1, column);
    with_beside += is_kept(5, row, column + 1);
    with_next_seed += is_kept(6, row, column);
  }
  EXPECT_NEAR(kept / kSide / kSide, 0.75, 0.005);  // Four standard errors.
  for (const double both : {with_below, with_beside, with_next_seed}) EXPECT_NEAR(both / kept, 0.75, 0.005);
}

TEST_P(TrainingOps, LinearInputGradient) {
  check_shapes(LinearInputGradient{}, {"1x1x1", "3x77x103+add", "67x65x33", "5x130x2+add"});
  if (on_cpu()) check_shapes(LinearInputGradient{}, {"3x790x1550+add", "150x20x775"});
}

TEST_P(TrainingOps, LinearWeightGradient) {
  check_shapes(LinearWeightGradient{}, {"1x1x1", "3x77x103+add", "67x65x33", "130x5x2+add"});
  if (on_cpu()) check_shapes(LinearWeightGradient{}, {"1541x18x21+add", "7x20x775", "770x5x771"});
  check_in_place<LinearWeightGradient>("9x21x35+add");
}

TEST_P(TrainingOps, BiasGradient) {
  check_shapes(BiasGradient{},
               {"1x1x1", "5x1x77", "131x1x40", "3x35x7", "70x31x2", "1030x1x20", "3x6x8", "3x5x8", "130x130x1"});
}

TEST_P(TrainingOps, ScatterAdd) {
  check_shapes(ScatterAdd{}, {"1x1x1", "70x24x2", "9x300x37+add", "75x7x90", "300x8x3"});
  for (const DType dtype : activation_types()) {
    const Operand x = matrix(dtype, 40, 19), y = matrix(dtype, 7, 19);
    check_variants(
        ScatterAdd{.x = x, .indices = indices(40), .addend = y, .y = y, .offset = 2, .scale = 3, .skipped = 1});
  }
  check_in_place<ScatterAdd>("40x21x9+add");
}

TEST_P(TrainingOps, SoftmaxGradient) { check_shapes(SoftmaxGradient{}, {"1x1", "5x10+log", "6x77", "3x77+log"}); }

TEST_P(TrainingOps, SpanLoss) { check_shapes(SpanLoss{}, {"1x1", "3x7", "19x45"}); }
TEST_P(TrainingOps, SpanLossGradient) { check_shapes(SpanLossGradient{}, {"1x1", "3x7", "19x45"}); }

TEST_P(TrainingOps, BatchNormGradient) { check_shapes(BatchNormGradient{}, {"1x1x1x1", "3x32x5x4", "70x5x3x2"}); }

TEST_P(TrainingOps, MaxPoolGradient) {
  check_shapes(MaxPoolGradient{}, {"1x1x2x2", "3x70x4x4", "9x3x7x5"});
  check_shapes(MaxPoolGradient{}, {"2x8x6x6"}, [](const Op& op) {  // Ties, as after a ReLU.
    transform(std::get<MaxPoolGradient>(op).x, [](int, int, double value) { return value > 1; });
  });
}

TEST_P(TrainingOps, ConvWeightGradient) {
  for (const DType dtype : activation_types()) {
    const auto check = [&](const ConvShape& shape) {
      const Conv conv = shape.in(dtype, dtype);
      check_variants(ConvWeightGradient{conv.y, conv.x, matrix(DType::kF32, conv.filters, conv.weight.width),
                                        conv.input, conv.side, conv.padding});
    };
    for (const ConvShape& shape : kConvShapes) check(shape);
    check({.images = 66, .input = {1, 3, 3}, .filters = 2, .side = 2});
  }
}

}  // namespace
}  // namespace floorline::test
