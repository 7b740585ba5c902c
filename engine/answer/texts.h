#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "engine/answer/encoded_text.h"
#include "engine/runtime/batch.h"

namespace floorline {

inline constexpr size_t kTextsPerBatch = 32;

// One sequence of a batch: an input, or one window on it.
struct TextRow {
  std::shared_ptr<const EncodedText> text;
  Window window;

  bool is_last_of_text() const { return window.skipped_after == 0; }
  Encoding tokens() const;
};

// The texts that a batch is made from.
struct Texts {
  const Tokenizer* tokenizer = nullptr;
  std::vector<TextRow> rows;  // Empty for a batch of ids.
  int prompt_length = 0;      // In tokens, if pooling leaves the prompt out.

  const Cut* cut_of(size_t row) const { return rows.empty() ? nullptr : rows[row].text->cut.get(); }
  Batch batch(const Network& network) const;
};

// Makes batches of texts as they come. The windows on one long input may go into several.
class TextQueue {
 public:
  TextQueue(const Tokenizer& tokenizer, const Network& network, TextOptions options);

  void add(TextInput input);  // Throws if the network cannot take it.
  size_t waiting_rows() const { return waiting_.size(); }
  Texts take(size_t most_rows);

 private:
  const Tokenizer& tokenizer_;
  const Network& network_;
  TextOptions options_;
  int prompt_length_ = 0;
  std::deque<TextRow> waiting_;
};

}  // namespace floorline
