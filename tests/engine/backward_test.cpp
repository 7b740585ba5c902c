#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "engine/models/source.h"
#include "engine/runtime/cost.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"

namespace floorline::test {
namespace {

constexpr double kGradientBound = 5e-4;

std::vector<TinyModel> models_with_a_loss() {
  std::vector<TinyModel> models = tiny_models();
  std::erase_if(models, [](const TinyModel& tiny) {
    return tiny.head == Head::kNone || !tiny.load(open_cpu(1))->network().trains;
  });
  return models;
}

// The loss, and each gradient under its name in the fixtures.
TensorMap train_once(Executor& executor, const Batch& batch) {
  executor.run(batch);
  TensorMap tensors{{"loss", *executor.output("loss")}};
  for (auto& [name, gradient] : executor.gradients()) tensors.emplace("grad." + name, std::move(gradient));
  return tensors;
}

TensorMap train_once(std::shared_ptr<const Model> model, const Batch& batch, ExecutorOptions options = {}) {
  options.plan.backward = true;
  Executor executor(std::move(model), options);
  return train_once(executor, batch);
}

double norm_of(const std::vector<float>& values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  return std::sqrt(squares);
}

// Some gradients are zero but for rounding, so an error is relative to at least 1% of the largest one's norm.
void expect_gradients_near(const TensorMap& found, const TensorMap& expected, double bound) {
  double largest = 0;
  for (const auto& [name, tensor] : expected)
    largest = std::max(largest, name == "loss" ? 0 : norm_of(tensor.to_floats()));
  EXPECT_EQ(found.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    ASSERT_TRUE(found.contains(name)) << name;
    ASSERT_EQ(found.at(name).shape(), tensor.shape()) << name;
    std::vector<float> errors = found.at(name).to_floats();
    for (int64_t i = 0; i < tensor.size(); ++i) errors[i] -= tensor.real(i);
    EXPECT_LE(norm_of(errors) / std::max(norm_of(tensor.to_floats()), 0.01 * largest), bound) << name;
  }
}

TensorMap autograds(const TinyModel& tiny) { return read_fixture(tiny.folder, tiny.head_name + "-gradients"); }

class Backward : public DeviceTest {};

TEST_P(Backward, EveryGradientMatchesAutograd) {
  for (const TinyModel& tiny : models_with_a_loss()) {
    SCOPED_TRACE(tiny.folder + " " + tiny.head_name);
    expect_gradients_near(train_once(tiny.load(device), tiny.inputs(), {.padding = Padding::kSkip}), autograds(tiny),
                          kGradientBound);
    expect_gradients_near(train_once(tiny.load(device, {.fuse = false}), tiny.inputs(),
                                     {.launch = Launch::kStream, .round_capacity = false}),
                          autograds(tiny), kGradientBound);
  }
}

TEST_P(Backward, SixteenBitsAndOurOwnKernelsComeNearIt) {
  for (const TinyModel& tiny : {tiny_model("tiny-gpt2", Head::kCausalLm), tiny_model("tiny-bart", Head::kSeq2SeqLm)}) {
    SCOPED_TRACE(tiny.folder);
    expect_gradients_near(train_once(tiny.load(device, {.precision = Precision::kBf16}), tiny.inputs()),
                          autograds(tiny), 8e-2);
    const ModelOptions own{.precision = Precision::kFp16, .kernels = {.family = KernelChoice::Family::kOwn}};
    expect_gradients_near(train_once(tiny.load(device, own), tiny.inputs()), autograds(tiny), 2e-2);
  }
}

TEST_P(Backward, AForwardKernelWithAnotherLayoutChangesNothing) {
  const TinyModel tiny = tiny_model("tiny-bert", Head::kMaskedLm);
  const KernelChoice plainest{.named = {{"linear", {std::string(kernels_for(Linear{}, GetParam()).back().name)}}}};
  expect_gradients_near(train_once(tiny.load(device, {.kernels = plainest}), tiny.inputs()), autograds(tiny),
                        kGradientBound);
}

TEST_P(Backward, ASecondStepRepeatsTheFirstToTheBit) {
  const TinyModel tiny = tiny_model("tiny-bart", Head::kSeq2SeqLm);
  Executor executor(tiny.load(device), {.plan = {.backward = true, .dropout_seed = 1}});
  const TensorMap first = train_once(executor, tiny.inputs());
  expect_gradients_near(train_once(executor, tiny.inputs()), first, 0);
}

// A checkpoint with some of its parameters moved.
class MovedWeights final : public WeightSource {
 public:
  MovedWeights(std::unique_ptr<WeightSource> source, const TensorMap& directions, float distance)
      : source_(std::move(source)), directions_(directions), distance_(distance) {}

  bool has(const Parameter& parameter) const override { return source_->has(parameter); }
  void check(const Parameter& parameter) const override { source_->check(parameter); }

  void read(const Parameter& parameter, int64_t first, std::span<float> values) const override {
    source_->read(parameter, first, values);
    for (const std::string& name : parameter.names)
      if (const Tensor* direction = find_tensor(directions_, "grad." + name))
        for (size_t i = 0; i < values.size(); ++i) values[i] += distance_ * direction->real(first + i);
  }

 private:
  std::unique_ptr<WeightSource> source_;
  const TensorMap& directions_;
  float distance_;
};

class WithDropout : public DeviceTest {
 protected:
  static constexpr ExecutorOptions kOptions{.launch = Launch::kStream, .plan = {.dropout_seed = 11}};

  // Of length 1 or so, and partly along the gradient, so that the slope is large beside the loss's rounding. A frozen
  // row's gradient is 0 whatever its slope, so nothing moves where that is so.
  Tensor direction_for(const Tensor& gradient) {
    std::vector<float> values = gradient.to_floats();
    const double length = norm_of(values), each = 1 / std::sqrt(values.size());
    for (float& value : values) value = value == 0 ? 0 : value / length + (random_() % 2 ? each : -each);
    return {gradient.shape(), values};
  }

  void expect_slope(const TinyModel& tiny, const TensorMap& directions, const TensorMap& gradients, float step) {
    const auto loss_at = [&](float distance) {
      const ModelSource source(fixture(tiny.folder));
      auto weights = std::make_unique<MovedWeights>(source.weights(false), directions, distance);
      Network network = build_network(source.config(), *weights, tiny.head);
      const auto model = std::make_shared<Model>(std::move(network), std::move(weights), device, ModelOptions{});
      return double{run_once(model, tiny.inputs(), kOptions).at("loss").real(0)};
    };
    double slope = 0;
    for (const auto& [name, direction] : directions)
      for (int64_t i = 0; i < direction.size(); ++i) slope += direction.real(i) * gradients.at(name).real(i);
    constexpr double kLossRounding = 2e-6;
    EXPECT_NEAR((loss_at(step) - loss_at(-step)) / (2 * step), slope, 5e-3 * std::abs(slope) + kLossRounding / step);
  }

 private:
  std::minstd_rand random_;
};

// The emulator moves all parameters at once, and is held to the CPU's gradients one by one.
TEST_P(WithDropout, GradientsMatchFiniteDifferences) {
  for (const TinyModel& tiny :
       {tiny_model("tiny-bert", Head::kSequenceClassification), tiny_model("tiny-distilbert", Head::kQuestionAnswering),
        tiny_model("tiny-gpt2", Head::kCausalLm), tiny_model("tiny-bart", Head::kSequenceClassification)}) {
    SCOPED_TRACE(tiny.folder);
    const TensorMap gradients = train_once(tiny.load(device), tiny.inputs(), kOptions);
    EXPECT_GT(std::abs(gradients.at("loss").real(0) - autograds(tiny).at("loss").real(0)), 1e-3)
        << "nothing was dropped";
    TensorMap directions;
    for (const auto& [name, gradient] : gradients) {
      if (name == "loss") continue;
      SCOPED_TRACE(name);
      const auto& direction = *directions.emplace(name, direction_for(gradient)).first;
      if (GetParam() == DeviceKind::kCpu) expect_slope(tiny, {direction}, gradients, 4e-3F);
    }
    expect_slope(tiny, directions, gradients, 5e-4F);
    expect_gradients_near(gradients, train_once(tiny.load(open_cpu(1), {.fuse = false}), tiny.inputs(), kOptions),
                          kGradientBound);
  }
}

TEST(Dropout, FollowsItsSeed) {
  const TinyModel tiny = tiny_model("tiny-gpt2", Head::kCausalLm);
  const auto model = tiny.load(open_cpu(1));
  const auto loss_with = [&](uint32_t seed) {
    return run_once(model, tiny.inputs(), {.plan = {.dropout_seed = seed}}).at("loss").real(0);
  };
  EXPECT_EQ(loss_with(1), loss_with(1));
  EXPECT_NE(loss_with(1), loss_with(2));
}

TEST(ABackwardPass, GivesZerosWhenEveryLabelIsIgnored) {
  const TinyModel tiny = tiny_model("tiny-bert", Head::kSequenceClassification);
  Batch batch = tiny.inputs();
  batch["labels"] = integers({3}, {-100, -100, -100});
  for (const auto& [name, tensor] : train_once(tiny.load(open_cpu(1)), batch))
    EXPECT_TRUE(name == "loss" ? std::isnan(tensor.real(0)) : norm_of(tensor.to_floats()) == 0) << name;
}

TEST(ABackwardPass, CountsTwiceTheForwardFlopsAndKeepsNoScores) {
  const auto model = tiny_model("tiny-bert", Head::kMaskedLm).load(open_cpu(1));
  const auto plan_for = [&](int sequences, int length, bool gradients) {
    return model->plan({.capacity = {sequences, sequences * length, length},
                        .has_loss = true,
                        .options = {.backward = gradients, .dropout_seed = 0}});
  };
  EXPECT_EQ(count_cost(*plan_for(2, 8, true), {128}).whole.flops,
            3 * count_cost(*plan_for(2, 8, false), {128}).whole.flops);
  EXPECT_EQ(plan_for(1, 40, true)->placement.arena_bytes, plan_for(10, 4, true)->placement.arena_bytes);
}

INSTANTIATE_TEST_SUITE_P(, Backward, kBothDevices, device_name);
INSTANTIATE_TEST_SUITE_P(, WithDropout, kBothDevices, device_name);

}  // namespace
}  // namespace floorline::test
