#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/answer/texts.h"
#include "engine/runtime/executor.h"

namespace floorline {

// What each head has to say about one input, read off its outputs as transformers' pipelines do.

struct Classification {
  int index = 0;
  std::string label;
  float score = 0;  // As Network::score says.
  std::vector<float> logits;
};

// A run of tokens. For a text it has the words too, and where they are in characters.
struct TextSpan {
  int first_token = 0;
  int last_token = 0;
  float score = 0;
  std::optional<std::string> text;
  int64_t start = 0;
  int64_t end = 0;
};

struct Entity {
  std::string label;
  TextSpan span;
};

struct Entities {
  std::vector<Entity> found;
};

struct Extract {
  TextSpan span;
  int windows = 1;  // That the context was read in.
};

struct Guess {
  int32_t id = 0;
  std::optional<std::string> text;
  float score = 0;
};

struct Blank {
  int position = 0;
  std::vector<Guess> guesses;
};

struct Blanks {
  std::vector<Blank> filled;  // Each mask token of a text, or every position where there is only ids.
};

struct NextToken {
  std::vector<Guess> guesses;
};

struct Features {
  std::vector<float> embedding;
  bool is_plain_mean = false;  // Of the real tokens' last states, where the model has no pooling of its own.
  std::vector<float> pooled;   // Empty if the model has no pooler.
};

using Answer = std::variant<Classification, Entities, Extract, Blanks, NextToken, Features>;

struct Reply {
  Answer answer;
  std::shared_ptr<const EncodedText> text;  // Null for ids or an image.

  const Cut* cut() const { return text ? text->cut.get() : nullptr; }
};

// Reads a run's batches in order.
class AnswerReader {
 public:
  // One for each input that ends in this batch, whose outputs `executor` has fetched.
  std::vector<Reply> read(const Executor& executor, const Batch& batch, const Texts& texts);

 private:
  std::optional<Extract> best_so_far_;  // In the earlier windows on an input.
};

}  // namespace floorline
