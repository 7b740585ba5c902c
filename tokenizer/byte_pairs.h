#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "tokenizer/byte_tokens.h"
#include "tokenizer/flat_map.h"
#include "tokenizer/stages.h"

namespace floorline {

class Setting;

// What a word starts as, and how the vocabulary spells it.
enum class Spelling {
  kBytes,         // Each as a printable character.
  kCharacters,    // As they are.
  kMarkedSpaces,  // Characters, with SentencePiece's mark for a space.
};

struct BytePairOptions {
  Spelling spelling = Spelling::kBytes;
  bool falls_back_to_bytes = false;   // A character that the vocabulary lacks becomes byte tokens.
  std::optional<int32_t> unknown_id;  // Failing that, this. Without it, it is left out, as in transformers.
  bool fuses_unknown = false;
  bool keeps_known_words = false;  // A word that is in the vocabulary stays whole, whatever the merges say.
};

// Byte-pair encoding: a word starts as one piece a byte or a character, and of all neighbours the pair that is first in
// the list of merges is joined, until none is in the list.
class BytePairs {
 public:
  BytePairs(const Vocabulary& vocabulary, const BytePairOptions& options);  // With no merges yet.
  BytePairs(const Vocabulary& vocabulary, const Setting& merges, const BytePairOptions& options = {});
  BytePairs(const Vocabulary& vocabulary, const std::filesystem::path& merges_file);

  // After the earlier ones, or level with the last, so that the pair further left goes first.
  void add_merge(int32_t left_id, int32_t right_id, int32_t merged_id, bool ties_with_last = false);

  void operator()(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const;

 private:
  struct Merge {
    uint32_t rank = 0;  // From 1.
    int32_t merged_id = 0;
  };

  // False if the vocabulary lacks either piece, or the two joined.
  bool add_spelled_merge(const Vocabulary& vocabulary, std::string_view left, std::string_view right);
  std::string spelled(std::string_view text) const;
  void append_letters(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const;
  void merge(std::vector<Piece>& pieces) const;

  BytePairOptions options_;
  std::array<std::optional<int32_t>, 256> letter_ids_;  // Of the letters that are one byte of a word.
  ByteTokens byte_tokens_;
  FlatMap merge_numbers_;  // By the ids of a pair, from 1.
  std::vector<Merge> merges_{{}};
};

}  // namespace floorline
