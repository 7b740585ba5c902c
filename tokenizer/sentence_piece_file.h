#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tokenizer/tokenizer.h"
#include "tokenizer/vocabulary.h"

namespace floorline {

// What a tokenizer needs of SentencePiece's ModelProto. The library takes one, but installs no header for it.
struct SentencePieceFile {
  enum class Kind { kNormal = 1, kUnknown, kControl, kUserDefined };

  struct Entry {
    std::string text;
    float score = 0;
    Kind kind = Kind::kNormal;
  };

  std::string source;          // For messages.
  std::vector<Entry> entries;  // By id.
  std::string character_map;
  bool is_unigram = true;  // Or else BPE.
  bool falls_back_to_bytes = false;
  bool adds_space = true;       // To the start of a text.
  bool squeezes_spaces = true;  // Drops those at its ends, and all but one of a run.
  bool ends_words_with_space = false;
  TokenRoles roles{{"unk_token", "<unk>"}, {"bos_token", "<s>"}, {"eos_token", "</s>"}};

  // A .model file of the unigram or BPE type.
  static SentencePieceFile read(const std::filesystem::path& path);

  Vocabulary vocabulary() const;
  int32_t unknown_id() const;  // Throws if no entry is of that kind.
};

// A model that has these entries, and leaves a text as it is but for marking its spaces.
std::string serialize_unigram_model(const std::vector<SentencePieceFile::Entry>& entries);

}  // namespace floorline
