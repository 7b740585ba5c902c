#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <thread>

#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using testing::HasSubstr;

Batch counting_ids(int sequences, int length) {
  std::vector<int64_t> ids(size_t{1} * sequences * length);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<int64_t>(i * 7 % 31);
  return {{"input_ids", integers({sequences, length}, ids)}};
}

class Executors : public DeviceTest {
 protected:
  std::shared_ptr<const Model> classifier() {
    return tiny_model("tiny-bert", Head::kSequenceClassification).load(device);
  }
};

TEST_P(Executors, StayRightAsShapesComeAndGo) {
  const auto model = classifier();
  Executor executor(model);
  // The arena grows, and then there are more shapes than an executor keeps.
  std::vector<std::pair<int, int>> shapes{{1, 3}, {5, 40}, {1, 3}};
  for (int sequences = 1; sequences <= 34; ++sequences) shapes.emplace_back(sequences, 1);
  shapes.emplace_back(1, 3);
  for (const auto& [sequences, length] : shapes) {
    const Batch batch = counting_ids(sequences, length);
    executor.run(batch);
    const TensorMap fresh = run_once(model, batch, {.launch = Launch::kStream, .round_capacity = false});
    EXPECT_LE(relative_error(*executor.output("logits"), fresh.at("logits"), batch), 1e-5)
        << sequences << "x" << length;
  }
}

TEST_P(Executors, ShareOneModelBetweenThreads) {
  const auto model = classifier();
  const Batch batch = counting_ids(2, 9);
  std::array<TensorMap, 3> outputs;
  {
    std::vector<std::jthread> threads;
    threads.reserve(outputs.size());
    for (TensorMap& output : outputs) threads.emplace_back([&] { output = run_once(model, batch); });
  }
  const size_t weight_bytes = model->weight_bytes();
  const TensorMap expected = run_once(model, batch);
  for (const TensorMap& output : outputs)
    EXPECT_EQ(relative_error(output.at("logits"), expected.at("logits"), batch), 0);

  run_once(model, counting_ids(3, 20));
  EXPECT_EQ(model->weight_bytes(), weight_bytes) << "a new plan packed the weights again";
}

TEST_P(Executors, TimeEveryStepWithoutChangingTheAnswer) {
  const auto model = classifier();
  const Batch batch = counting_ids(2, 9);
  for (const Launch launch : {Launch::kGraph, Launch::kStream}) {
    Executor executor(model, {.launch = launch});
    executor.load(batch);
    const Phase& phase = executor.phases().front();
    executor.compute(phase, 1, {Probe::kEvents});
    for (int step = 0; step < std::ssize(executor.plan().steps); ++step) EXPECT_GE(phase.bound->step_us(step), 0);
    EXPECT_GE(executor.compute_timed_on_device(phase), 0);
    executor.fetch();
    EXPECT_EQ(relative_error(*executor.output("logits"), run_once(model, batch).at("logits"), batch), 0);
  }
}

TEST_P(Executors, GiveProbabilitiesThatAreTheSoftmaxOfTheLogits) {
  const TensorMap outputs = run_once(classifier(), counting_ids(1, 6), {.plan = {.probabilities = true}});
  const std::vector<float> logits = outputs.at("logits").to_floats();
  const double sum = std::exp(logits[0]) + std::exp(logits[1]) + std::exp(logits[2]);
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(outputs.at("probabilities").real(i), std::exp(logits[i]) / sum, 1e-6);
}

INSTANTIATE_TEST_SUITE_P(, Executors, kBothDevices, device_name);

TEST(Batches, BadOnesAreRefusedAndLeaveTheExecutorUsable) {
  Executor executor(tiny_model("tiny-bert", Head::kSequenceClassification).load(open_cpu(1)));
  const Tensor ids = integers({1, 2}, {2, 3});
  const std::vector<float> halves{0.5, 0.5};
  const std::pair<Batch, const char*> cases[] = {
      {{}, "input_ids is missing"},
      {{{"input_ids", ids}, {"position_ids", ids}}, "position_ids is not an input"},
      {{{"input_ids", integers({2}, {2, 3})}}, "expected shape [sequences, length]"},
      {{{"input_ids", integers({1, 0}, {})}}, "at least one token"},
      {{{"input_ids", Tensor({1, 2}, halves)}}, "expected integers, found F32"},
      {{{"input_ids", integers({1, 2}, {2, 35})}}, "input_ids[0, 1]: expected 0 to 34 (vocab_size in"},
      {{{"input_ids", integers({1, 2}, {-1, 3})}}, "found -1"},
      {counting_ids(1, 41), "at most 40 tokens (max_position_embeddings in"},
      {{{"input_ids", ids}, {"attention_mask", integers({1, 1}, {1})}}, "attention_mask: expected shape [1, 2]"},
      {{{"input_ids", ids}, {"attention_mask", integers({1, 2}, {0, 0})}}, "row 0 is all zeros"},
      {{{"input_ids", ids}, {"attention_mask", Tensor({1, 2}, halves)}}, "expected 0 or 1, found 0.5"},
      {{{"input_ids", ids}, {"token_type_ids", integers({1, 2}, {0, 2})}}, "type_vocab_size"},
      {{{"input_ids", ids}, {"labels", integers({1}, {3})}}, "labels: expected 0 to 2"},
      {{{"input_ids", ids}, {"labels", integers({2}, {0, 0})}}, "expected 1 for each of 1 sequences"},
      {{{"input_ids", ids}, {"labels", Tensor({1, 2}, halves)}}, "problem_type"},
  };
  for (const auto& refused : cases)
    EXPECT_THAT(error_of([&] { executor.run(refused.first); }), HasSubstr(refused.second));

  executor.run(counting_ids(1, 40));
  EXPECT_EQ(executor.output("logits")->shape(), (Shape{1, 3}));
}

}  // namespace
}  // namespace floorline::test
