// The public API, through the public header alone.

#include <floorline/floorline.h>
#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "weights/safetensors.h"

namespace floorline::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

Model load(const char* name, LoadOptions options = {}) {
  options.device = "cpu";
  options.threads = 2;
  return Model(fixture(name), std::move(options));
}

Array stored(const char* file, const char* name) {
  const Tensor tensor = read_safetensors(fixture(file)).at(name);
  Array array{.shape = tensor.shape()};
  for (int64_t i = 0; i < tensor.size(); ++i)
    is_integer(tensor.dtype()) ? array.integers.push_back(tensor.integer(i)) : array.floats.push_back(tensor.real(i));
  return array;
}

Arrays bert_inputs() {
  Arrays inputs;
  for (const char* name : {"input_ids", "attention_mask", "token_type_ids"})
    inputs[name] = stored("tiny-bert/inputs.safetensors", name);
  return inputs;
}

auto has_pytorchs_logits() {
  return Pointwise(FloatNear(1e-4), stored("tiny-bert/sequence-classification.safetensors", "logits").floats);
}

Arrays prompts() {
  return {{"input_ids", stored("tiny-gpt2/prompts.safetensors", "input_ids")},
          {"attention_mask", stored("tiny-gpt2/prompts.safetensors", "attention_mask")}};
}

// The first of transformers' greedy tokens for the first prompt.
std::vector<int32_t> greedy_ids(int count) {
  const std::vector<int64_t> all = stored("tiny-gpt2/greedy.safetensors", "new_tokens").integers;
  return {all.begin(), all.begin() + count};
}

TEST(Api, ForwardGivesPytorchsOutputsAlone) {
  const Arrays outputs = load("tiny-bert").forward(bert_inputs());
  EXPECT_EQ(outputs.size(), 1);
  EXPECT_THAT(outputs.at("logits").floats, has_pytorchs_logits());
}

TEST(Api, AnAnswerIsTheSoftmaxOfItsTextsLogitsInAnyBatch) {
  const Model model = load("tiny-bert");
  const std::vector<Text> texts{"the cat sat", {"the cat", "the mat"}, ""};
  const std::vector<Answer> answers = model.run(texts, {.batch = 2});
  ASSERT_EQ(answers.size(), texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    const std::vector<float> logits = model.forward(model.tokenize({texts[i]})).at("logits").floats;
    const auto best = std::ranges::max_element(logits);
    EXPECT_EQ(answers[i].label, model.info().labels.at(best - logits.begin()));
    EXPECT_NEAR(answers[i].score, std::exp(*best) / (std::exp(logits[0]) + std::exp(logits[1]) + std::exp(logits[2])),
                1e-5);
    EXPECT_THAT(answers[i].json, HasSubstr(answers[i].label));
  }
}

TEST(Api, TwoTextsInBracesAreTwoInputs) { EXPECT_EQ(load("tiny-bert").run({"the cat", "the mat"}).size(), 2); }

TEST(Api, GeneratesTransformersTokensAndRepeatsASeedsDraws) {
  const Model model = load("tiny-gpt2");
  EXPECT_EQ(model.generate(prompts(), {.max_new_tokens = 3}).front(), greedy_ids(3));
  const auto draw = [&](int32_t seed) {
    return model.generate(prompts(), {.max_new_tokens = 8, .temperature = 100, .seed = seed});
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(100));
}

TEST(Api, ThreadsShareOneModelFromItsFirstCall) {
  const Model bert = load("tiny-bert"), gpt2 = load("tiny-gpt2");
  const Arrays inputs = bert_inputs(), ids = prompts();
  const std::vector<int32_t> expected_ids = greedy_ids(3);
  const float score = load("tiny-bert").run({"the cat"}).front().score;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&, has_logits = has_pytorchs_logits()] {
      for (int texts = 1; texts <= 6; ++texts) {
        EXPECT_NEAR(bert.run(std::vector<Text>(texts, "the cat")).back().score, score, 1e-5);
        EXPECT_THAT(bert.forward(inputs).at("logits").floats, has_logits);
        EXPECT_EQ(gpt2.generate(ids, {.max_new_tokens = 3}).front(), expected_ids);
      }
    });
}

TEST(Api, ACallThatIsStoppedAtAnyPollLeavesTheModelWhole) {
  struct Stop {};
  int polls_left = -1;
  const LoadOptions stopping{.poll = [&] {
    if (polls_left-- == 0) throw Stop();
  }};
  const Model bert = load("tiny-bert", stopping), gpt2 = load("tiny-gpt2", stopping);
  for (int polls = 0; polls < 8; ++polls) {
    polls_left = polls;
    EXPECT_THROW(bert.forward(bert_inputs()), Stop);
    EXPECT_THAT(bert.forward(bert_inputs()).at("logits").floats, has_pytorchs_logits());
    polls_left = 3 * polls;
    EXPECT_THROW(gpt2.generate(prompts(), {.max_new_tokens = 3}), Stop);
    EXPECT_EQ(gpt2.generate(prompts(), {.max_new_tokens = 3}).front(), greedy_ids(3));
  }
}

TEST(Api, NamesWhatItRefuses) {
  const Model bert = load("tiny-bert"), gpt2 = load("tiny-gpt2");
  const auto forward = [&](const Array& ids) { return error_of([&] { bert.forward({{"input_ids", ids}}); }); };
  EXPECT_THAT(forward({.shape = {1, 3}, .integers = {2, 3}}), HasSubstr("fill the shape [1, 3], found 2 integers"));
  EXPECT_THAT(forward({.shape = {-1, -2}, .integers = {2, 3}}), HasSubstr("fill the shape"));
  EXPECT_THAT(forward({.shape = {1L << 32, 1L << 32}}), HasSubstr("fill the shape"));
  EXPECT_THAT(forward({.shape = {1, 2}, .integers = {2}, .floats = {3}}), HasSubstr("either integers or floats"));
  EXPECT_THAT(forward({.shape = {1, 1}, .integers = {35}}), HasSubstr("expected 0 to 34"));
  EXPECT_THAT(error_of([&] { bert.run({"cat", "caf\xE9"}); }), HasSubstr("text 2"));
  EXPECT_THAT(error_of([&] { bert.run({"cat"}, {.batch = 0}); }), HasSubstr("batch: expected 1 to"));
  EXPECT_THAT(error_of([&] { bert.run({"cat"}, {.max_new_tokens = 2}); }), HasSubstr("only the heads"));
  EXPECT_THAT(error_of([&] { gpt2.run({"cat"}, {.top_p = NAN}); }), HasSubstr("top_p: expected 0 to 1"));
  EXPECT_THAT(error_of([] { load("tiny-bert", {.dtype = "fp61"}); }), HasSubstr("Did you mean fp16?"));
  EXPECT_THAT(error_of([] { Model("preset:mnist", {.device = "tpu"}); }), HasSubstr("cuda:N"));
  EXPECT_THAT(bert.forward(bert_inputs()).at("logits").shape, ElementsAre(bert_inputs().at("input_ids").shape[0], 3));
}

}  // namespace
}  // namespace floorline::test
