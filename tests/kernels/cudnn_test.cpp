// What the cuDNN convolution must do beyond matching the reference. A run on a GPU checks the library itself.

#include <gmock/gmock.h>

#include <future>
#include <vector>

#include "kernels/cuda/cudnn.h"
#include "kernels/workbench/harness.h"
#include "tests/kernels/image_shapes.h"
#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

using testing::Each;

class CudaCudnn : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (device && !cuda::cudnn_need().empty()) GTEST_SKIP() << "this test needs " << cuda::cudnn_need();
  }

  std::vector<float> result_of(const SeededOp& seeded, const Kernel& variant) const {
    Harness harness(seeded, variant, *device);
    harness.run();
    return harness.read(outputs(harness.op()).front());
  }

  // The kernel, launched `times` over in a graph on a stream of its own.
  Kernel in_a_graph(const Kernel& plain, int times) const {
    Kernel captured = plain;
    captured.launch = [this, plain, times](const Op& op, LaunchContext context) {
      const auto stream = device->make_stream();
      context.stream = stream->handle();
      plain.launch(op, context);  // As a plan does before it captures.
      const Operand y = outputs(op).front();
      stream->fill(y.data, kPoison, y.rows * y.stride * size_of(y.dtype));
      const auto replay = stream->capture([&] {
        for (int i = 0; i < times; ++i) plain.launch(op, context);
      });
      replay->launch();
      stream->synchronize();
    };
    return captured;
  }

  const Kernel kernel = kernels_for(Conv{}, DeviceKind::kCuda).front();
};

TEST_F(CudaCudnn, IsTheDefaultAndReportsItsVersion) {
  EXPECT_EQ(kernel.name, "cudnn");
  EXPECT_EQ(kernel.origin, Origin::kLibrary);
  EXPECT_EQ(kernel.supports(mnist_conv1(64).in(DType::kF32, DType::kF32), device->info()).need, "");
  EXPECT_THAT(device->versions(), testing::Contains(testing::Pair("cudnn", testing::MatchesRegex("9(\\.[0-9]+){2}"))));
}

// TF32 keeps ten bits, and may use more.
TEST_F(CudaCudnn, Fp32KeepsTheBitsThatTf32MayDrop) {
  constexpr float kFactor = 1 + 0x1p-12F;
  constexpr int kTerms = 3 * 3 * 32;
  const auto sums = [&](bool allow_tf32) {
    const SeededOp seeded(mnist_conv2(2).in(DType::kF32, DType::kF32, allow_tf32), Layout::kRows);
    const auto& op = std::get<Conv>(seeded.op());
    transform(op.x, [](int, int, double) { return kFactor; });
    transform(op.weight, [](int, int, double) { return 1; });
    transform(op.bias, [](int, int, double) { return 0; });
    return result_of(seeded, kernel);
  };
  EXPECT_THAT(sums(false), Each(testing::FloatEq(kTerms * kFactor)));
  if (device->info().emulated) {
    EXPECT_THAT(sums(true), Each(kTerms));
  }
}

TEST_F(CudaCudnn, CanBeCaptured) {
  for (const Function function : {Function::kRelu, Function::kSilu}) {
    const SeededOp seeded(ConvShape{3, {1, 9, 9}, 32, 3, 0, function}.in(DType::kF16, DType::kF16), Layout::kRows);
    EXPECT_EQ(result_of(seeded, in_a_graph(kernel, 1)), result_of(seeded, kernel));
  }
}

TEST_F(CudaCudnn, OnePlanServesSeveralThreadsAsTheyLaunchAndCapture) {
  const SeededOp seeded(ConvShape{2, {1, 5, 5}, 8, 3}.in(DType::kF32, DType::kF32), Layout::kRows);
  std::shared_ptr<const Prepared> prepared;
  Kernel shared = kernel;
  shared.prepare = [&](const Op& op, const DeviceInfo& info) {
    if (!prepared) prepared = kernel.prepare(op, info);
    return prepared;
  };
  const std::vector<float> expected = result_of(seeded, shared);

  std::vector<std::future<std::vector<float>>> results(4);
  for (auto& result : results)
    result = std::async(std::launch::async, [&] { return result_of(seeded, in_a_graph(shared, 50)); });
  for (auto& result : results) EXPECT_EQ(result.get(), expected);
}

}  // namespace
}  // namespace floorline::test
