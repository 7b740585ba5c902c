#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace floorline {

class Vocabulary;

// Bytes [begin, end) of the text that a stage was given.
struct ByteRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};

inline ByteRange byte_range(size_t begin, size_t end) {
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
}

struct NormalizedText {
  std::string text;
  std::vector<ByteRange> origins;  // For each byte of `text`, the character that it came from.
};

NormalizedText leave_unchanged(std::string_view text);  // Stands in where a tokenizer has no normalizer.

struct Word {
  ByteRange range;
  bool gains_space = false;  // The model gets it with a space in front that the text does not have.
};

struct Piece {
  int32_t id = 0;
  ByteRange range;
};

// The stages that differ from one kind of tokenizer to the next, in the order in which they run.
using Normalizer = std::function<NormalizedText(std::string_view text)>;
// `is_start`: nothing comes before this text in the whole one, not even an added token.
using PreTokenizer = std::function<std::vector<Word>(std::string_view text, bool is_start)>;
using SubwordModel =
    std::function<void(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces)>;
// One step on the way back: rewrites the next pieces of a text, and may hold some back unless they are the last. It
// keeps state, so each text takes a copy.
using Decoder = std::function<void(std::vector<std::string>& pieces, bool are_last)>;

}  // namespace floorline
