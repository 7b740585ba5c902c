#pragma once

#include "tokenizer/stages.h"

namespace floorline {

// SentencePiece's vocabularies spell the space before a word with this mark.
inline constexpr std::string_view kSpaceMark = "\u2581";

std::string with_spaces_marked(std::string_view text);

// Where a text that does not start with a space gains one.
enum class SpaceScheme {
  kNever,
  kFirst,   // At the start of the whole text.
  kAlways,  // After each added token too.
};

struct MetaspaceSplitter {
  bool drops_whitespace = true;  // Any kind of it then ends a word, and is no part of the next.
  SpaceScheme scheme = SpaceScheme::kAlways;
  bool splits = true;  // A word starts at each space or mark.

  std::vector<Word> operator()(std::string_view text, bool is_start) const;
};

struct MetaspaceDecoder {
  bool drops_first_space = true;

  std::string operator()(std::string_view piece, bool is_first) const;
};

}  // namespace floorline
