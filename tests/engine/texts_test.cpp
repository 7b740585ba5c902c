// Long texts into batches, and an embedding model's files into a graph. tests/python has the reference libraries'
// answers.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "engine/answer/answer.h"
#include "engine/models/loaded_network.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"

namespace floorline::test {
namespace {

constexpr int kTinyPositions = 40;

std::string repeated_words(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += i % 2 ? " cat" : " dog";
  return text;
}

struct TinyReader {
  explicit TinyReader(Head head) : network(load_network(source, {.head = head}).network) {}

  ModelSource source{fixture("tiny-bert")};
  Network network;
  std::unique_ptr<Tokenizer> tokenizer = load_tokenizer(source, network.text);
};

RC_GTEST_PROP(LongTexts, WindowsFitKeepTheQuestionAndOverlapFromEndToEnd, ()) {
  static const TinyReader reader(Head::kQuestionAnswering);
  const int asked = *rc::gen::inRange(1, 37), given = *rc::gen::inRange(1, 200), rows = *rc::gen::inRange(1, 5);
  TextQueue queue(*reader.tokenizer, reader.network, {});
  queue.add({.text = repeated_words(asked), .pair = repeated_words(given)});

  int covered = 0;  // Words of the context.
  while (queue.waiting_rows() > 0) {
    for (const TextRow& row : queue.take(rows).rows) {
      const Encoding tokens = row.tokens();
      RC_ASSERT(std::ssize(tokens) <= kTinyPositions);
      RC_ASSERT(std::ranges::count(tokens, 0, &Token::segment) == asked);
      RC_ASSERT(std::ranges::count(tokens, -1, &Token::segment) == 3);
      const int first = tokens[asked + 2].word, end = tokens[tokens.size() - 2].word + 1;
      RC_ASSERT(first <= (covered > 0 ? covered - (kTinyPositions - asked - 3) / 2 : 0));
      RC_ASSERT(end > covered);
      covered = end;
      RC_ASSERT(row.is_last_of_text() == (covered == given));
    }
  }
  RC_ASSERT(covered == given);
}

RC_GTEST_PROP(LongTexts, WhatACutShowsGivesTheTokensThatAreKept, ()) {
  static const TinyReader reader(Head::kSequenceClassification);
  const TextInput input{repeated_words(*rc::gen::inRange(0, 60)), repeated_words(*rc::gen::inRange(0, 60))};
  const EncodedText text = encode_for(reader.network, *reader.tokenizer, input, {.truncate = true});
  const int64_t whole = std::ssize(encode(*reader.tokenizer, input));
  RC_ASSERT((text.cut != nullptr) == (whole > kTinyPositions));
  if (!text.cut) return;
  RC_ASSERT(text.cut->tokens == whole);
  RC_ASSERT(text.cut->kept_tokens == kTinyPositions);
  RC_ASSERT(std::ranges::equal(encode(*reader.tokenizer, {text.cut->text, text.cut->pair}), text.tokens, {}, &Token::id,
                               &Token::id));
}

class SentenceModules : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(, SentenceModules, kBothDevices, device_name);

TEST_P(SentenceModules, PoolPyTorchsStatesAfterThePromptThenNormalizeAndTruncate) {
  constexpr int kPrompt = 1, kKept = 5;
  const ScratchFolder folder;
  for (const char* file : {"config.json", "model.safetensors"})
    std::filesystem::copy(fixture("tiny-bert") / file, folder.path());
  std::filesystem::create_directory(folder.path() / "p");
  folder.write("p/config.json", R"({"include_prompt": false})");
  folder.write("config_sentence_transformers.json", R"({"truncate_dim": 5})");
  folder.write("modules.json", R"([{"type": "sentence_transformers.models.Transformer"},
                                   {"type": "sentence_transformers.models.Pooling", "path": "p"},
                                   {"type": "sentence_transformers.models.Normalize", "path": "n"}])");
  const TinyModel tiny = tiny_model("tiny-bert", Head::kNone);
  Batch batch = tiny.inputs();
  batch.emplace("prompt_length", integers({1}, {kPrompt}));

  const Tensor states = tiny.expected().at("last_hidden_state");
  const int64_t rows = states.shape()[0], length = states.shape()[1], width = states.shape()[2];
  std::vector<float> expected;
  for (int64_t row = 0; row < rows; ++row) {
    std::vector<double> sums(width);
    for (int64_t place = row * length, seen = 0; place < (row + 1) * length; ++place)
      if (batch.at("attention_mask").real(place) != 0 && ++seen > kPrompt)
        for (int64_t i = 0; i < width; ++i) sums[i] += states.real(place * width + i);
    const double norm = std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0));
    for (int i = 0; i < kKept; ++i) expected.push_back(static_cast<float>(sums[i] / norm));
  }

  LoadedNetwork loaded = load_network(ModelSource(folder.path()), {});
  const auto model =
      std::make_shared<Model>(std::move(loaded.network), std::move(loaded.weights), device, ModelOptions{});
  EXPECT_LE(relative_error(run_once(model, batch).at("sentence_embedding"), Tensor({rows, kKept}, expected), batch),
            1e-4);
}

}  // namespace
}  // namespace floorline::test
