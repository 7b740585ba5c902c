#pragma once

#include <span>
#include <vector>

#include "engine/answer/answer.h"

namespace floorline {

// One sequence of a batch, for the heads that answer in tokens.
struct Sequence {
  std::vector<int> positions;        // Of its real tokens.
  const TextInput* input = nullptr;  // This and the next are null for a batch of ids.
  const Encoding* encoding = nullptr;

  // Whether the token continues the word of the one before it. Punctuation ends a word whatever the tokenizer, and in a
  // script with no spaces each token is one. No word ends inside a character.
  bool continues_word(int position) const;

  // Whether it starts in the same character as the one before it, as after a space marker or a character's first byte.
  bool shares_start(int position) const;

  // Widened to whole words and without spaces around it, for a text.
  TextSpan span(int first, int last, float score) const;
};

// `probabilities` is [length, labels]. A word takes its first token's tag, and words are grouped by IO, BIO, BIOES,
// BILOU or BMES tags.
Entities group_entities(const Sequence& sequence, std::span<const float> probabilities,
                        const std::vector<std::string>& labels);

}  // namespace floorline
