#pragma once

#include "tokenizer/pattern.h"

namespace floorline {

// What becomes of a match, under the tokenizers library's names.
enum class SplitBehavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

// Cuts a text at the matches of a pattern.
struct PatternSplitter {
  Pattern pattern;
  SplitBehavior behavior = SplitBehavior::kIsolated;
  bool inverts = false;  // What lies between the matches counts as the matches.

  std::vector<Word> operator()(std::string_view text, bool is_start) const;
};

std::vector<Word> keep_whole(std::string_view text, bool is_start);  // Stands in where there is no pre-tokenizer.

// `second` cuts each word of `first`, whose words must gain no space.
PreTokenizer split_in_turn(PreTokenizer first, PreTokenizer second);

}  // namespace floorline
