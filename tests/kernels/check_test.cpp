#include "kernels/workbench/check.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "kernels/workbench/seeded_op.h"
#include "kernels/workbench/shape_text.h"
#include "tests/kernels/shapes.h"
#include "tests/support/devices.h"

namespace floorline::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

class FindFault : public DeviceTest {
 protected:
  Kernel default_kernel(const Op& op) const {
    const std::vector<Kernel> table = kernels_for(op, GetParam());
    return *std::ranges::find_if(table,
                                 [&](const Kernel& kernel) { return bool(kernel.supports(op, device->info())); });
  }

  // The fault in a kernel that is right about a slightly different op.
  template <typename Typed>
  std::optional<std::string> fault_with(const Typed& op, const std::function<void(Typed&)>& mistake) const {
    const Kernel right = kernels_for(op, GetParam()).back();
    Kernel wrong = right;
    wrong.launch = [&](Op changed, const LaunchContext& context) {
      mistake(std::get<Typed>(changed));
      right.launch(changed, context);
    };
    return find_fault(op, wrong, *device);
  }

  std::vector<DType> activation_types() const {
    if (GetParam() == DeviceKind::kCpu) return {DType::kF32};
    return {kRealTypes.begin(), kRealTypes.end()};
  }
};
INSTANTIATE_TEST_SUITE_P(, FindFault, kBothDevices, device_name);

// Several are large enough for their rows to be repeated and sampled.
std::vector<Op> ops_in(DType dtype) {
  const Operand rows = matrix(dtype, 70, 1024);
  const Operand vector = matrix(dtype, 1, 1024);
  const Operand logits = matrix(dtype, 6, 1000);
  Linear in_tf32 = LinearShape{9, 768, 90, Function::kGeluTanh}.in(DType::kF32, DType::kF32);
  in_tf32.allow_tf32 = true;
  return {
      Activation{rows, vector, rows, Function::kGeluErf},
      Add{rows, rows, rows},
      AttentionShape{.tokens = 100, .sequences = 4, .longest = 70, .heads = 2, .head_size = 32}.in(dtype),
      CacheShape{.sequences = 3, .context = 300, .heads = 2, .head_size = 64}.write(dtype, 20, 9),
      CacheShape{.sequences = 3, .context = 300, .heads = 2, .head_size = 64}.attention(dtype),
      Embedding{{{{indices(70), matrix(dtype, 1 << 30, 1024)}}}, vector, vector, rows, 1e-12F},
      Gather{rows, indices(1), vector},
      LayerNorm{rows, rows, vector, vector, rows, 1e-12F},
      LinearShape{30, 3072, 50, Function::kGeluErf, true, true}.in(dtype, dtype),
      LinearShape{3, 768, 50, Function::kGeluTanh, true, true}.in(dtype, dtype),
      in_tf32,
      Loss{logits, indices(6), matrix(DType::kF32, 1, 1)},
      Normalize{rows, rows},
      Pool{rows, indices(4), indices(70), matrix(dtype, 3, 2048), {Pooling::kMean, Pooling::kLast}},
      Softmax{logits, matrix(DType::kF32, 6, 1000)},
  };
}

TEST_P(FindFault, PassesEveryVariant) {
  for (const DType dtype : activation_types()) {
    for (const Op& op : ops_in(dtype)) {
      for (const Kernel& kernel : kernels_for(op, GetParam())) {
        if (!kernel.supports(op, device->info())) continue;
        EXPECT_EQ(find_fault(op, kernel, *device), std::nullopt) << kernel.name << ": " << describe(op);
      }
    }
  }
}

TEST_P(FindFault, PassesEveryVariantOfAGradient) {
  const std::pair<Op, const char*> cases[] = {{AttentionGradient{}, "2x70x2x32+masked+dropout"},
                                              {LinearInputGradient{}, "9x50x3072+add"},
                                              {LinearWeightGradient{}, "1024x20x70+add"},
                                              {LossGradient{}, "6x1000"}};
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kFp16, Precision::kBf16}) {
    for (const auto& [kind, shape] : cases) {
      const Op op = parse_shape(kind, shape, precision, GetParam());
      for (const Kernel& kernel : candidates_in(kernels_for(op, GetParam()), op, device->info()))
        EXPECT_EQ(find_fault(op, kernel, *device), std::nullopt) << kernel.name << ": " << describe(op);
    }
  }
}

TEST_P(FindFault, SeesAnOutputThatIsNeverWritten) {
  for (const Op& op : ops_in(DType::kF32)) {
    Kernel idle = default_kernel(op);
    idle.launch = [](const Op&, const LaunchContext&) {};
    EXPECT_THAT(find_fault(op, idle, *device), Optional(HasSubstr("nan at row 0, column 0"))) << describe(op);
  }
}

TEST_P(FindFault, SeesWrongValuesInEveryType) {
  for (const DType dtype : activation_types()) {
    const Linear linear = LinearShape{200, 40, 24}.in(dtype, dtype);
    EXPECT_THAT(fault_with<Linear>(linear, [](Linear& op) { op.bias = {}; }), Optional(HasSubstr("at row 0")));
    EXPECT_THAT(fault_with<Linear>(linear, [](Linear& op) { op.x.rows = --op.y.rows; }),
                Optional(HasSubstr("nan at row 199")));

    const Attention attention = AttentionShape{40, 2, 30, 2, 16}.in(dtype);
    EXPECT_TRUE(fault_with<Attention>(attention, [](Attention& op) { op.scale *= 1.25F; }));
    EXPECT_TRUE(fault_with<Attention>(attention, [](Attention& op) { std::swap(op.q, op.k); }));
  }
}

TEST_P(FindFault, SeesAWrongCache) {
  const CacheShape shape{.sequences = 2, .context = 1000, .heads = 2, .head_size = 8};
  EXPECT_TRUE(fault_with<CacheWrite>(shape.write(DType::kF32, 5, 3), [](CacheWrite& op) { op.v = op.k; }));

  // Its result is right, but then it stores the query in the key's place.
  const Op op = shape.attention(DType::kF32);
  const Kernel right = default_kernel(op);
  const Buffer spare = device->allocate(sizeof(float) * 2 * 16);
  Kernel wrong = right;
  wrong.launch = [&](Op changed, const LaunchContext& context) {
    right.launch(changed, context);
    auto& attention = std::get<CachedAttention>(changed);
    attention.k = attention.q;
    attention.y.data = spare.get();
    right.launch(changed, context);
  };
  EXPECT_THAT(find_fault(op, wrong, *device), Optional(HasSubstr("updates its input")));
}

TEST_P(FindFault, SeesAWrongChoiceOrPosition) {
  const Choose op = choose_from(DType::kF32, 3, 100, {.temperature = 1});
  EXPECT_EQ(fault_with<Choose>(op, [](Choose&) {}), std::nullopt);
  EXPECT_THAT(fault_with<Choose>(op, [](Choose& changed) { changed.sampling = {}; }), Optional(HasSubstr("it gives")));
  EXPECT_THAT(
      fault_with<Choose>(choose_from(DType::kF32, 3, 100), [](Choose& changed) { changed.positions = changed.seeds; }),
      Optional(HasSubstr("updates its input")));
}

TEST_P(FindFault, TellsTheGelusApartInFp32) {
  const Linear linear = LinearShape{16, 32, 64, Function::kGeluErf}.in(DType::kF32, DType::kF32);
  EXPECT_TRUE(fault_with<Linear>(linear, [](Linear& op) { op.function = Function::kGeluTanh; }));
}

TEST_P(FindFault, SeesPaddingTakenForValues) {
  const Softmax softmax{matrix(DType::kF32, 2, 10), matrix(DType::kF32, 2, 10)};
  EXPECT_TRUE(fault_with<Softmax>(softmax, [](Softmax& op) { op.x.width = ++op.y.width; }));
}

TEST_P(FindFault, SeesAWriteOutsideTheOutput) {
  const Operand y = matrix(DType::kF32, 4, 64);
  EXPECT_THAT(fault_with<Add>({y, y, y}, [](Add& op) { op.y.data = op.y.row<float>(1); }),
              Optional(HasSubstr("outside its output")));
}

TEST_P(FindFault, SeesWrongSlopesHoweverSmallTheMeanMakesThem) {
  for (const DType dtype : activation_types()) {
    const Operand logits = matrix(dtype, 1024, 16);
    const LossGradient op{logits, matrix(DType::kI32, 1024, 1), logits};
    EXPECT_THAT(fault_with<LossGradient>(op, [](LossGradient& changed) { changed.logits.stride = 0; }),
                Optional(HasSubstr("it gives")));
  }
}

TEST_P(FindFault, ReportsAFailureToPrepareOrLaunch) {
  const Operand y = matrix(DType::kF32, 4, 64);
  const Op op = Add{y, y, y};
  Kernel kernel = default_kernel(op);
  kernel.launch = [](const Op&, const LaunchContext&) { fail("too many registers"); };
  EXPECT_EQ(find_fault(op, kernel, *device), "too many registers");
  kernel.prepare = [](const Op&, const DeviceInfo&) -> std::shared_ptr<const Prepared> { fail("no algorithm"); };
  EXPECT_EQ(find_fault(op, kernel, *device), "no algorithm");
}

// Sums the first `tokens` in parts. The CPU's own variant keeps one running sum, as a GPU's plainest does.
Kernel split_k(const Op& gradient, int tokens) {
  constexpr int kPart = 1024;
  Kernel kernel = kernels_for(gradient, DeviceKind::kCpu).back();
  kernel.launch = [tokens](const Op& bound, const LaunchContext&) {
    const auto& [dy, x, addend, dweight, allow_tf32, allow_bf16] = std::get<LinearWeightGradient>(bound);
    for (int row = 0; row < dweight.rows; ++row) {
      float* const sums = dweight.row<float>(row);
      std::fill_n(sums, dweight.width, 0.F);
      for (int first = 0; first < tokens; first += kPart) {
        float part[kRowMultiple] = {};
        for (int token = first; token < std::min(tokens, first + kPart); ++token) {
          const float slope = dy.row<float>(token)[row], *const values = x.row<float>(token);
          for (int column = 0; column < dweight.width; ++column) part[column] += slope * values[column];
        }
        for (int column = 0; column < dweight.width; ++column) sums[column] += part[column];
      }
    }
  };
  return kernel;
}

TEST(FindFaultInALongSum, AllowsAnyOrderButNoLostTerms) {
  constexpr int kTokens = 1 << 18;
  LinearWeightGradient op{.dy = matrix(DType::kF32, kTokens, 8),
                          .x = matrix(DType::kF32, kTokens, kRowMultiple),
                          .dweight = matrix(DType::kF32, 8, kRowMultiple)};
  op.dy.stride = op.x.stride = 64;  // The wider the seeded rows, the sooner they repeat.
  const auto device = open_cpu(1);
  EXPECT_EQ(find_fault(op, split_k(op, kTokens), *device), std::nullopt);
  EXPECT_THAT(find_fault(op, split_k(op, kTokens - 64), *device), Optional(HasSubstr("it gives")));
}

using CudaFindFault = CudaTest;

// Their sums round otherwise than the plainest variant's, and a norm magnifies that.
TEST_F(CudaFindFault, PassesSplitProductsAndTheNormsAfterThem) {
  for (const char* shape : {"16x520x768+add", "70x264x256+residual"}) {
    for (const Precision precision : {Precision::kFp16, Precision::kBf16}) {
      const Op op = parse_shape(LinearNorm{}, shape, precision, DeviceKind::kCuda);
      const Kernel first = candidates_in(kernels_for(op, DeviceKind::kCuda), op, device->info()).front();
      EXPECT_EQ(find_fault(op, first, *device), std::nullopt) << first.name << ": " << describe(op);
    }
  }
}

TEST_F(CudaFindFault, ReportsALaunchThatCudaRefusesAndLeavesTheDeviceUsable) {
  const Operand y = matrix(DType::kF16, 4, 64);
  const Op op = Add{y, y, y};
  const Kernel right = kernels_for(op, DeviceKind::kCuda).front();
  Kernel empty_grid = right;
  empty_grid.launch = [&](Op changed, const LaunchContext& context) {
    std::get<Add>(changed).y.width = 0;
    right.launch(changed, context);
  };
  EXPECT_THAT(find_fault(op, empty_grid, *device), Optional(HasSubstr("launching a kernel")));
  EXPECT_EQ(find_fault(op, right, *device), std::nullopt);
}

TEST(SeededOp, SequencesCoverEveryTokenAndEachHasAVisibleKey) {
  for (int tokens = 5; tokens <= 5 * 9; ++tokens) {
    const SeededOp seeded(AttentionShape{tokens, 5, 9, 1, 8}.in(DType::kF16), Layout::kRows);
    const auto& op = std::get<Attention>(seeded.op());
    EXPECT_EQ(op.starts.index(0), 0);
    EXPECT_EQ(op.starts.index(5), tokens);
    for (int s = 0; s < 5; ++s) {
      const std::span visible(op.visible.row<int32_t>(op.starts.index(s)),
                              op.visible.row<int32_t>(op.starts.index(s + 1)));
      EXPECT_LE(visible.size(), 9U);
      EXPECT_GT(std::ranges::count(visible, 1), 0);
    }
  }
}

}  // namespace
}  // namespace floorline::test
