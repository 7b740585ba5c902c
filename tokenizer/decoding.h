#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "tokenizer/pattern.h"

namespace floorline {

// Closes up the spaces before punctuation and inside contractions, in a text that comes in parts.
class SpaceCloser {
 public:
  // Holds back what the next part could change, unless this one is the last.
  std::string pass(std::string text, bool is_last);

  void operator()(std::vector<std::string>& pieces, bool are_last);

 private:
  static constexpr std::array<std::string_view, 10> kPhrases{" .",   " ?",  " !",  " ,",   " ' ",
                                                             " n't", " 'm", " 's", " 've", " 're"};

  std::array<std::string, kPhrases.size()> held_;
};

// Puts a space before each piece that starts a word.
struct WordJoiner {
  std::optional<std::string> continuation_prefix;
  bool closes_spaces = false;

  std::string operator()(std::string_view piece, bool is_first) const;
};

// Rewrites each piece by itself.
Decoder decode_each(std::function<std::string(std::string_view piece, bool is_first)> rewrite);

Decoder replace_in_each(Pattern pattern, std::string replacement);

// Takes up to so many of one character from each end of each piece, or if they are fused, of the whole text.
struct Stripper {
  std::string character;
  size_t from_start = 0;
  size_t from_end = 0;
  bool is_fused = false;
  std::string held;  // What would go if the text ended here.

  void operator()(std::vector<std::string>& pieces, bool are_last);
};

}  // namespace floorline
