#pragma once

#include "tokenizer/stages.h"

namespace floorline {

struct BertNormalizer {
  bool clean = false;  // Drops control characters, and makes every kind of space a plain one.
  bool isolate_han = false;
  bool strip_accents = false;
  bool lowercase = false;

  NormalizedText operator()(std::string_view text) const;
};

// BERT's pre-tokenizer: words end at spaces, and each punctuation mark is a word.
std::vector<Word> split_bert_words(std::string_view text, bool is_start);

}  // namespace floorline
