#pragma once

#include "tokenizer/stages.h"

namespace floorline {

// GPT-2's vocabulary spells each of the 256 bytes with a printable character: a space is "Ġ".
char32_t character_for_byte(uint8_t byte);

// GPT-2's pre-tokenizer: a word is a run of letters, of digits or of other signs, with the one space before it.
struct ByteLevelSplitter {
  bool adds_space = false;  // To a text that does not start with one.
  bool splits = true;

  std::vector<Word> operator()(std::string_view text, bool is_start) const;
};

// The bytes that pieces spell, in whole characters. An added token may have other letters, and then stands for itself.
class ByteLevelDecoder {
 public:
  void operator()(std::vector<std::string>& pieces, bool are_last);

 private:
  std::string bytes_;
};

}  // namespace floorline
