#pragma once

#include <array>
#include <cstdint>

#include "kernels/operand.h"

namespace floorline {

// A row of an operand that has one for each prompt. A text is what the decoder reads: the prompt, or after an encoder
// the start token, and then the new tokens.
struct TextLengths {
  static constexpr int kColumns = 5;

  int32_t prompt = 0;
  int32_t first = 0;  // The text's, before any token is added.
  int32_t least = 0;  // No end token comes while it is shorter.
  int32_t most = 0;   // transformers' max_length.
  int32_t last = 0;   // Where it stops: `most`, unless the model's positions run out first.

  constexpr int new_tokens() const { return last - first; }
  constexpr std::array<int32_t, kColumns> columns() const { return {prompt, first, least, most, last}; }

  static constexpr TextLengths in(const Operand& lengths, int prompt) {
    const int32_t* row = lengths.row<int32_t>(prompt);
    return {row[0], row[1], row[2], row[3], row[4]};
  }
};

}  // namespace floorline
