#pragma once

#include <memory>

#include "tokenizer/byte_tokens.h"
#include "tokenizer/sentence_piece_file.h"
#include "tokenizer/stages.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace floorline {

// Has the SentencePiece library cut a word into the pieces whose scores have the greatest sum. A run of characters
// that the vocabulary lacks becomes one unknown token, or byte tokens if the file says so.
class Unigram {
 public:
  // `vocabulary` holds the file's entries.
  Unigram(const Vocabulary& vocabulary, const SentencePieceFile& file, int32_t unknown_id);

  void operator()(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const;

 private:
  void append_pieces(std::string_view word, ByteRange part, std::vector<Piece>& pieces) const;

  std::shared_ptr<const sentencepiece::SentencePieceProcessor> library_;
  std::vector<int32_t> ids_;  // By the library's id.
  int32_t unknown_id_;
  std::optional<ByteTokens> byte_tokens_;
};

}  // namespace floorline
