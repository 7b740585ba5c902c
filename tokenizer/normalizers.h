// The normalizers that edit a text without regard to Unicode, and how normalizers follow one another.
#pragma once

#include "tokenizer/pattern.h"

namespace floorline {

// Puts a prefix before a text that is not empty.
struct Prepender {
  std::string prefix;

  NormalizedText operator()(std::string_view text) const;
};

// A replacement has the origin of the last character that it replaces.
struct Replacer {
  Pattern pattern;
  std::string replacement;

  NormalizedText operator()(std::string_view text) const;
};

Normalizer normalize_in_turn(Normalizer first, Normalizer second);

}  // namespace floorline
