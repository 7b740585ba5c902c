// Tiny models with random biases and norms, against PyTorch and against themselves.

#include <gtest/gtest.h>

#include "engine/runtime/cost.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"
#include "tests/support/processors.h"

namespace floorline::test {
namespace {

constexpr double kFp32Bound = 1e-4;
constexpr double kFp16Bound = 2e-2;  // tf32 has the same mantissa.
constexpr double kBf16Bound = 8e-2;

class Parity : public DeviceTest {
 protected:
  void expect_layers_match_pytorch(Precision precision, double bound) {
    for (const TinyModel& tiny : tiny_models()) {
      const Batch batch = tiny.inputs();
      const TensorMap expected = tiny.expected();
      for (const bool fuse : {false, true}) {
        SCOPED_TRACE(tiny.folder + " " + tiny.head_name + (fuse ? " fused" : " unfused"));
        const auto model = tiny.load(device, {.precision = precision, .fuse = fuse});
        const TensorMap layers = run_once(model, batch, {.plan = {.layers = true}});
        for (const auto& [name, tensor] : expected) {
          if (layers.contains(name)) {
            EXPECT_LE(relative_error(layers.at(name), tensor, batch), bound) << name;
          } else {
            EXPECT_TRUE(fuse) << name << " was not produced";
          }
        }
        // Without layers, buffers are shared.
        for (const auto& [name, tensor] : run_once(model, batch))
          EXPECT_LE(relative_error(tensor, expected.at(name), batch), bound) << name;
      }
    }
  }

  static void expect_close(const TensorMap& found, const TensorMap& expected, const Batch& batch, double bound) {
    ASSERT_EQ(found.size(), expected.size());
    for (const auto& [name, tensor] : expected) EXPECT_LE(relative_error(found.at(name), tensor, batch), bound) << name;
  }
};

class CudaParity : public Parity {};

class CpuParity : public Parity {
  void SetUp() override {}
};

TEST_P(Parity, EveryLayerMatchesPyTorchInFp32) { expect_layers_match_pytorch(Precision::kFp32, kFp32Bound); }
TEST_P(Parity, EveryLayerMatchesPyTorchInFp16) { expect_layers_match_pytorch(Precision::kFp16, kFp16Bound); }
TEST_P(Parity, EveryLayerMatchesPyTorchInBf16) { expect_layers_match_pytorch(Precision::kBf16, kBf16Bound); }
TEST_F(CpuParity, EveryLayerMatchesPyTorchInBf16WithEachUnitAndWithNone) {
  const auto expect_on = [&](const std::shared_ptr<const Device>& cpu) {
    device = cpu;
    expect_layers_match_pytorch(Precision::kBf16, kBf16Bound);
  };
  for_each_bf16_unit(expect_on);
  expect_on(open_cpu(2, Bf16Unit::kOff));
}
TEST_P(CudaParity, EveryLayerMatchesPyTorchInTf32) { expect_layers_match_pytorch(Precision::kTf32, kFp16Bound); }

// A layer's result that is asked for stays in fp32.
TEST_F(CpuParity, StoringAnActivationInBf16ChangesNoBit) {
  for_each_bf16_unit([](const auto& cpu) {
    for (const TinyModel& tiny : tiny_models()) {
      SCOPED_TRACE(tiny.folder + " " + tiny.head_name);
      const auto model = tiny.load(cpu, {.precision = Precision::kBf16});
      Executor narrow(model), wide(model, {.plan = {.layers = true}});
      const auto narrowed_in = [&](Executor& executor) {
        executor.run(tiny.inputs());
        return std::ranges::count(executor.plan().graph.nodes, DType::kBF16,
                                  [](const Node& node) { return outputs(node.op).front().dtype; });
      };
      // What Llama's relatives narrow is no module's result, so it stays narrow when those are asked for.
      const auto in_wide = narrowed_in(wide);
      EXPECT_GT(narrowed_in(narrow), model->network().trains ? in_wide : 0);
      for (const auto& [name, tensor] : narrow.outputs())
        EXPECT_EQ(relative_error(tensor, wide.outputs().at(name), tiny.inputs()), 0) << name;
    }
  });
}

TEST_P(Parity, FusedEqualsUnfused) {
  for (const TinyModel& tiny : tiny_models())
    expect_close(run_once(tiny.load(device), tiny.inputs()),
                 run_once(tiny.load(device, {.fuse = false}), tiny.inputs()), tiny.inputs(), 1e-5);
}

TEST_P(Parity, SkippingPaddingEqualsComputingIt) {
  for (const TinyModel& tiny : tiny_models()) {
    const auto model = tiny.load(device);
    expect_close(run_once(model, tiny.inputs(), {.padding = Padding::kSkip}),
                 run_once(model, tiny.inputs(), {.padding = Padding::kCompute, .round_capacity = false}), tiny.inputs(),
                 1e-5);
  }
}

TEST_P(Parity, EveryVariantServesAWholeModel) {
  const TinyModel tiny = tiny_model("tiny-bert", Head::kMaskedLm);
  const Batch batch = tiny.inputs();
  for (const Op& op : one_of_each_op()) {
    for (const Kernel& kernel : kernels_for(op, GetParam())) {
      SCOPED_TRACE(std::string(name_of(op)) + "=" + std::string(kernel.name));
      const KernelChoice::Named named{.variant = std::string(kernel.name), .may_fall_back = true};
      const KernelChoice choice{.named = {{std::string(name_of(op)), named}}};
      const TensorMap outputs = run_once(tiny.load(device, {.precision = Precision::kFp16, .kernels = choice}), batch);
      EXPECT_LE(relative_error(outputs.at("logits"), tiny.expected().at("logits"), batch), kFp16Bound);
    }
  }
}

TEST_P(Parity, ARowInAPaddedBatchEqualsTheRowAlone) {
  const auto model = tiny_model("tiny-bert", Head::kSequenceClassification).load(device);
  const Batch batch{{"input_ids", integers({2, 5}, {2, 9, 8, 7, 3, 2, 6, 3, 0, 0})},
                    {"attention_mask", integers({2, 5}, {1, 1, 1, 1, 1, 1, 1, 1, 0, 0})}};
  const Tensor alone = run_once(model, {{"input_ids", integers({1, 3}, {2, 6, 3})}}).at("logits");
  for (const Padding padding : {Padding::kSkip, Padding::kCompute}) {
    const std::vector<float> logits = run_once(model, batch, {.padding = padding}).at("logits").to_floats();
    EXPECT_LE(relative_error(Tensor({1, 3}, std::span(logits).last(3)), alone, {}), 1e-5);
  }
}

TEST_P(CudaParity, KernelsForFewRowsServeAWholeModel) {
  const TinyModel tiny = tiny_model("tiny-bert", Head::kMaskedLm);
  const Batch batch{{"input_ids", integers({1, 4}, {2, 9, 8, 3})}};
  const Tensor expected = run_once(tiny.load(open_cpu(1)), batch).at("logits");
  for (const char* op : {"linear", "norm_linear"}) {
    for (const auto& [variant, precision, bound] :
         {std::tuple{"matrix_vector", Precision::kFp32, 1e-5}, {"skinny", Precision::kFp16, kFp16Bound}}) {
      if (precision == Precision::kFp16 && device->info().compute_capability < 80) continue;
      Executor executor(tiny.load(device, {.precision = precision, .kernels = {.named = {{op, {variant}}}}}),
                        {.round_capacity = false});
      executor.run(batch);
      EXPECT_LE(relative_error(executor.outputs().at("logits"), expected, batch), bound) << op << "=" << variant;
      EXPECT_GE(std::ranges::count(executor.plan().steps, variant, [](const Step& step) { return step.kernel.name; }),
                4);
    }
  }
}

// Down the batch, which gives the fixtures' inputs more than 64 tokens.
template <typename T>
Tensor five_times(const Tensor& tensor) {
  std::vector<T> values(5 * tensor.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(tensor.real(i % tensor.size()));
  Shape shape = tensor.shape();
  shape[0] *= 5;
  return {shape, values};
}

// A GPU that lacks a variant falls back, so the H100 is the one that runs them all.
TEST_P(CudaParity, ProductsForManyRowsMatchPyTorch) {
  const TinyModel tiny = tiny_model("tiny-bert", Head::kMaskedLm);
  Batch batch = tiny.inputs();
  for (auto& [name, tensor] : batch) tensor = five_times<int64_t>(tensor);
  const Tensor expected = five_times<float>(tiny.expected().at("logits"));
  for (const auto& [op, variant] :
       {std::pair{"linear", "wgmma"}, {"linear_norm", "wgmma"}, {"linear", "split_k"}, {"linear_norm", "split_k"}}) {
    for (const auto& [precision, bound] : {std::pair{Precision::kFp16, kFp16Bound}, {Precision::kBf16, kBf16Bound}}) {
      SCOPED_TRACE(std::string(op) + "=" + variant);
      const KernelChoice choice = KernelChoice::parse(std::string(op) + "=" + variant + "+auto", DeviceKind::kCuda);
      Executor executor(tiny.load(device, {.precision = precision, .kernels = choice}));
      executor.run(batch);
      EXPECT_LE(relative_error(executor.outputs().at("logits"), expected, batch), bound);
      const bool can_run =
          variant == std::string("wgmma") ? device->info().has_wgmma : device->info().compute_capability >= 80;
      EXPECT_EQ(
          std::ranges::count(executor.plan().steps, variant, [](const Step& step) { return step.kernel.name; }) >= 4,
          can_run);
    }
  }
}

TEST_P(CudaParity, OurOwnKernelsMatchPyTorchAndOverlappingThemChangesNoBit) {
  for (const TinyModel& tiny : tiny_models()) {
    SCOPED_TRACE(tiny.folder + " " + tiny.head_name);
    const Batch batch = tiny.inputs();
    ModelOptions options{.precision = Precision::kFp16, .kernels = {.family = KernelChoice::Family::kOwn}};
    const TensorMap in_turn = run_once(tiny.load(device, options), batch), expected = tiny.expected();
    for (const auto& [name, tensor] : in_turn)
      EXPECT_LE(relative_error(tensor, expected.at(name), batch), kFp16Bound) << name;

    options.kernel_options.overlaps = device->info().has_dependent_launch;
    for (const Launch launch : {Launch::kGraph, Launch::kStream})
      expect_close(run_once(tiny.load(device, options), batch, {.launch = launch}), in_turn, batch, 0);
  }
}

TEST_P(CudaParity, ANormBetweenTwoProductsJoinsTheOneThatIsAskedFor) {
  const TinyModel tiny = tiny_model("tiny-gpt2", Head::kCausalLm);
  const auto count_composites = [&](const char* kernels) {
    Executor executor(
        tiny.load(device, {.precision = Precision::kFp16, .kernels = KernelChoice::parse(kernels, DeviceKind::kCuda)}));
    executor.run(tiny.inputs());
    EXPECT_LE(relative_error(executor.outputs().at("logits"), tiny.expected().at("logits"), tiny.inputs()), kFp16Bound);
    std::map<std::string_view, int> counts;
    for (const Node& node : executor.plan().graph.nodes) ++counts[name_of(node.op)];
    return std::pair(counts["linear_norm"], counts["norm_linear"]);
  };
  EXPECT_EQ(count_composites("own,norm_linear=in_turn"), std::pair(0, 5));
  EXPECT_EQ(count_composites("linear_norm=in_turn"), std::pair(4, 0));
}

TEST_P(CudaParity, AGraphEqualsAStreamAsLengthsChange) {
  const auto model = tiny_model("tiny-bert", Head::kNone).load(device, {.precision = Precision::kFp16});
  Executor graph(model, {.launch = Launch::kGraph}), stream(model, {.launch = Launch::kStream});
  const Plan* first_plan = nullptr;
  for (const std::vector<int64_t>& mask :
       {std::vector<int64_t>{1, 1, 1, 1, 1, 1, 0, 0}, {1, 1, 1, 0, 1, 0, 1, 0}, {1, 1, 0, 0, 0, 1, 1, 1}}) {
    const Batch batch{{"input_ids", integers({2, 4}, {5 + mask[2], 6, 7, 8, 9, 10 + mask[7], 11, 12})},
                      {"attention_mask", integers({2, 4}, mask)}};
    graph.run(batch);
    stream.run(batch);
    expect_close(graph.outputs(), stream.outputs(), batch, 0);
    if (!first_plan) first_plan = &graph.plan();
    EXPECT_EQ(&graph.plan(), first_plan) << "one captured graph should serve all three";
  }
}

TEST(Counts, ParametersEqualPyTorchs) {
  for (const TinyModel& tiny : tiny_models()) {
    const int expected = Config::read(fixture(tiny.folder) / "params.json").integer(tiny.head_name, 0, 1, 1 << 20);
    EXPECT_EQ(count_params(tiny.load(open_cpu(1))->network().graph), expected) << tiny.folder << " " << tiny.head_name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Parity, kBothDevices, device_name);
INSTANTIATE_TEST_SUITE_P(, CudaParity, testing::Values(DeviceKind::kCuda), device_name);

}  // namespace
}  // namespace floorline::test
